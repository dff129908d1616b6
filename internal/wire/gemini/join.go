package gemini

import (
	"bytes"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A joiner implements wire.Joiner. A chunk of a stream has the same shape as a whole reply,
// and holds only complete parts. So [joiner.filter] serves both streamed and whole replies.
type joiner struct {
	wire.Joining
	round round

	// These fields are for a reply that is not streamed.
	recalled bool            // whether any round had a recall
	shown    []rawjson.Value // the parts for the client, from all rounds
	body     rawjson.Value   // the last round's reply

	// ending holds the streamed chunk with the finish reason, and all later chunks. The client
	// gets these chunks only from the last round.
	ending []rawjson.Value
}

// A round is what the model has said in one reply so far.
type round struct {
	reply wire.Reply
	turn  []rawjson.Value // every part of the model's reply, including the recalls
	text  strings.Builder // the text that has been passed on to the client

	gate     wire.LineGate
	withheld rawjson.Value // a signed part whose text the gate is holding back
	// The field "signature" holds a hidden recall's signature, which goes on the first call
	// that the client gets.
	signature rawjson.Value
}

// Join implements wire.Format.
func (Format) Join(_ *wire.Request, offer plan.Offer) wire.Joiner {
	return &joiner{Joining: wire.Joining{Offer: offer}}
}

// The method "filter" records the given parts, and returns the parts that may be sent to the
// client now.
func (j *joiner) filter(parts []rawjson.Value) (shown []rawjson.Value) {
	r := &j.round
	for _, part := range parts {
		switch call, text := part.Get("functionCall"), part.Get("text"); {
		case call != nil && j.IsRecall(call.Get("name").Text()):
			part = r.takeRecall(part, call)
		case call != nil:
			shown = append(append(shown, r.endText()...), r.takeCall(part, call))
		case text.IsString() && !text.IsEmpty() && !isThought(part):
			shown = append(shown, r.takeText(part, text.Text())...)
		case part.IsObject():
			shown = append(shown, part)
		}
		r.turn = append(r.turn, bytes.Clone(part))
	}
	return shown
}

// takeRecall records a recall, and returns its part as the next round must send it to the
// provider.
func (r *round) takeRecall(part, call rawjson.Value) rawjson.Value {
	if len(call.Get("args")) > wire.MaxRecallBytes {
		call = call.With("args", rawjson.Object())
		part = part.With("functionCall", call)
	}
	if len(r.reply.Recalls)+len(r.reply.Calls) == 0 {
		r.signature = bytes.Clone(part.Get(signatureName))
	}
	r.reply.Recalls = append(r.reply.Recalls, readCall(call))
	return part
}

// takeCall records a call for the client, and returns its part as the client gets it. Gemini
// signs only the first call of a turn. If that call was a hidden recall, its signature moves
// to the first call that the client gets, so that the turn is still valid when the client
// sends it back.
func (r *round) takeCall(part, call rawjson.Value) rawjson.Value {
	if len(r.reply.Calls) == 0 && r.signature != nil && part.Get(signatureName).IsEmpty() {
		part = part.With(signatureName, r.signature)
	}
	r.reply.Calls = append(r.reply.Calls, readCall(call))
	return part
}

func (r *round) takeText(part rawjson.Value, text string) []rawjson.Value {
	passed := r.gate.Add(text)
	r.text.WriteString(passed)
	switch {
	case passed == text:
		return []rawjson.Value{part}
	case passed != "":
		return []rawjson.Value{part.WithText("text", passed)}
	case part.Get(signatureName) != nil:
		r.withheld = bytes.Clone(part)
	}
	return nil
}

// endText returns the text that the gate is holding back, unless that text is a recall.
func (r *round) endText() []rawjson.Value {
	rest, line := r.gate.End()
	part := r.withheld.WithText("text", rest)
	r.withheld, r.reply.Line = nil, line
	if rest == "" {
		return nil
	}
	r.text.WriteString(rest)
	return []rawjson.Value{part}
}

// endRound returns the round's reply, and the parts that the client still lacks.
func (j *joiner) endRound() (reply wire.Reply, rest []rawjson.Value) {
	r := &j.round
	rest = r.endText()
	reply, parts := r.reply, r.turn
	if reply.Text = r.text.String(); len(reply.Recalls)+len(reply.Calls) > 0 {
		reply.Line = ""
	}
	if len(reply.Calls) == 0 && !reply.Recalled() {
		// Remove the signatures from winnow's own copy of a turn that has no calls. In such a
		// turn the signature is optional, and Gemini CLI does not send it back. If winnow's copy
		// were signed and the client's copy were not, the session would wrongly conclude that
		// the client removes all thinking. The session would then stop sending the thinking of
		// hidden rounds.
		for i := range parts {
			parts[i] = parts[i].Without(signatureName)
		}
	}
	if parts = slices.DeleteFunc(parts, isBlank); len(parts) > 0 {
		reply.Turn = []rawjson.Value{withParts(fromModel, parts...)}
	}
	j.round = round{}
	return reply, rest
}

// withShown returns the chunk with its parts replaced by the given parts.
func withShown(chunk rawjson.Value, parts []rawjson.Value) rawjson.Value {
	candidate := firstCandidate(chunk)
	content := withParts(candidate.Get("content").WithText("role", "model"), parts...)
	return chunk.With("candidates", rawjson.Array(candidate.With("content", content)))
}

func partsIn(chunk rawjson.Value) []rawjson.Value {
	return partsOf(firstCandidate(chunk).Get("content"))
}

// withFirstID replaces a chunk's responseId with the first id that the joiner saw, so that
// all rounds have the same id.
func (j *joiner) withFirstID(chunk rawjson.Value) rawjson.Value {
	switch id := chunk.Get("responseId"); {
	case id.IsEmpty():
	case j.ReplyID == nil:
		j.ReplyID = bytes.Clone(id)
	case !bytes.Equal(id, j.ReplyID):
		return chunk.With("responseId", j.ReplyID)
	}
	return chunk
}

// Whole implements wire.Joiner.
func (j *joiner) Whole(body rawjson.Value) wire.Reply {
	j.body = body
	if rawjson.Check(body) != nil || firstCandidate(body) == nil && reasonToStop(body) == "" {
		j.recalled = false
		return wire.Reply{Unusable: true}
	}
	j.body = j.withFirstID(body)
	shown := j.filter(partsIn(body))
	reply, rest := j.endRound()
	j.recalled = j.recalled || reply.Recalled()
	for _, part := range append(shown, rest...) {
		// Many programs read only the first part, so neighbouring text parts are joined.
		if last := len(j.shown) - 1; last >= 0 && continuesText(j.shown[last], part) {
			j.shown[last] = part.With("text", j.shown[last].Get("text").Join(part.Get("text")))
		} else {
			j.shown = append(j.shown, part)
		}
	}
	return reply
}

func continuesText(earlier, later rawjson.Value) bool {
	return earlier.Get("text").IsString() && later.Get("text").IsString() && isThought(earlier) == isThought(later)
}

// Body implements wire.Joiner.
func (j *joiner) Body(report rawjson.Value) []byte {
	body := j.body
	if j.recalled && len(j.shown) > 0 {
		body = withShown(body, j.shown)
	}
	if report != nil {
		body = body.With("winnow", report)
	}
	return body
}

// Event implements wire.Joiner.
func (j *joiner) Event(event wire.Event) {
	chunk := j.withFirstID(event.Data)
	parts := partsIn(chunk)
	shown := j.filter(parts)
	if !slices.EqualFunc(shown, parts, slices.Equal) {
		chunk = withShown(chunk, shown)
	}
	switch {
	case j.ending != nil || reasonToStop(event.Data) != "":
		j.ending = append(j.ending, bytes.Clone(chunk))
	case len(shown) > 0 || len(parts) == 0:
		j.send(chunk, len(shown) > 0)
	}
}

func (j *joiner) send(chunk rawjson.Value, answers bool) {
	j.Send(wire.Event{Kind: wire.Ordinary, Data: chunk})
	j.Answers = j.Answers || answers
}

// End implements wire.Joiner.
func (j *joiner) End() wire.Reply {
	reply, rest := j.endRound()
	if j.ending == nil {
		return wire.Reply{Unusable: true}
	}
	said := append(partsIn(j.ending[0]), rest...)
	switch {
	case reply.Hidden():
		// The client gets the rest of a hidden round's parts, but not its finish reason or
		// usage.
		if said = slices.DeleteFunc(said, func(part rawjson.Value) bool { return isBlank(part.Without(signatureName)) }); len(said) > 0 {
			j.send(withShown(j.ending[0].Without("candidates").Without("usageMetadata"), said), true)
		}
		j.ending = nil
	case rest != nil:
		j.ending[0] = withShown(j.ending[0], said)
	}
	return reply
}

// Close implements wire.Joiner.
func (j *joiner) Close(_ turn.Usage, report rawjson.Value) {
	for i, chunk := range j.ending {
		if i == len(j.ending)-1 && report != nil {
			chunk = chunk.With("winnow", report)
		}
		j.send(chunk, true)
	}
}

// Fail implements wire.Joiner.
func (j *joiner) Fail(event wire.Event) { j.Send(event) }
