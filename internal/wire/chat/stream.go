package chat

import (
	"bytes"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A streamRound is the state of one upstream stream.
type streamRound struct {
	message draft
	calls   streamCalls
	// sample is one of the round's chunks. winnow uses it as a template for the chunks that it
	// makes.
	sample rawjson.Value

	// The field "answering" is true once the round has text or a call for the client. Until
	// then the round may turn out to be hidden, so its signed reasoning waits in heldSigns.
	answering bool
	heldSigns []rawjson.Value
	gate      wire.LineGate

	// ending holds the chunk with the finish reason, and all later chunks. The client gets
	// these chunks only from the last round.
	ending   []rawjson.Value
	finished bool
}

// Event implements wire.Joiner.
func (j *joiner) Event(event wire.Event) {
	var id, choices, usage rawjson.Value
	chunk := event.Data
	for name, value := range chunk.Members() {
		switch name {
		case "id":
			id = value
		case "choices":
			choices = value
		case "usage":
			usage = value
		}
	}
	if j.ReplyID == nil && !id.IsEmpty() {
		j.ReplyID = bytes.Clone(id)
	}
	if !id.IsEmpty() && !bytes.Equal(id, j.ReplyID) {
		chunk = chunk.With("id", j.ReplyID)
	}
	switch list := choices.Elements(); {
	case len(list) > 0:
		j.takeChoice(event.Name, chunk, list[0])
	case j.round.finished || !usage.IsEmpty():
		j.round.ending = append(j.round.ending, bytes.Clone(chunk))
	default:
		j.send(event.Name, chunk)
	}
}

func (j *joiner) takeChoice(name string, chunk, choice rawjson.Value) {
	round := &j.round
	if round.sample == nil {
		round.sample = bytes.Clone(chunk.Without("usage"))
	}
	delta := choice.Get("delta")
	shown, substance := j.filter(delta)
	j.Answers = j.Answers || substance
	j.sendHeldSigns()
	edited := !bytes.Equal(shown, delta)
	if edited {
		chunk = withChoice(chunk, choice.With("delta", shown))
	}
	switch round.finished = round.finished || !choice.Get("finish_reason").IsEmpty(); {
	case round.finished && substance:
		// The chunk's content is sent now. Only its finish reason is held back.
		said := choice.With("delta", shown).With("finish_reason", rawjson.Null)
		j.send("", withChoice(chunk.Without("usage"), said))
		chunk = withChoice(chunk, choice.Without("logprobs").With("delta", rawjson.Object()))
		fallthrough
	case round.finished:
		round.ending = append(round.ending, bytes.Clone(chunk))
	case !edited || substance || !shown.Get("role").IsEmpty():
		j.send(name, chunk)
	}
}

// The method "filter" records a delta and returns the part of it that the client may see.
func (j *joiner) filter(delta rawjson.Value) (shown rawjson.Value, substance bool) {
	round := &j.round
	shown = delta
	for name, value := range delta.Members() {
		if name != "tool_calls" {
			round.message.add(name, value)
		}
		passed := j.filterMember(name, value)
		if passed == nil {
			shown = shown.Without(name)
		} else if !bytes.Equal(passed, value) {
			shown = shown.With(name, passed)
		}
		substance = substance || name != "role" && !passed.IsEmpty()
	}
	return shown, substance
}

func (j *joiner) filterMember(name string, value rawjson.Value) rawjson.Value {
	round := &j.round
	switch {
	case value.IsEmpty():
	case name == "role":
		if j.roleSent {
			return nil
		}
		j.roleSent = true
	case name == "tool_calls":
		var passed []rawjson.Value
		for _, delta := range value.Elements() {
			passed = append(passed, round.calls.take(delta, j.Offer == plan.ByTool)...)
		}
		if passed == nil {
			return nil
		}
		round.answering = true
		return rawjson.Array(passed...)
	case name == "content" && value.IsString():
		text := value.Text()
		passed := round.gate.Add(text)
		if passed == "" {
			return nil
		}
		round.answering = true
		if passed != text {
			return rawjson.String(passed)
		}
	case round.answering:
	case name == signedField:
		round.heldSigns = append(round.heldSigns, bytes.Clone(value))
		return nil
	}
	return value
}

func (j *joiner) sendHeldSigns() {
	if j.round.answering {
		for _, details := range j.round.heldSigns {
			j.sendDelta(signedField, details)
		}
		j.round.heldSigns = nil
	}
}

// End implements wire.Joiner.
func (j *joiner) End() wire.Reply {
	round := &j.round
	message := round.message.object()
	if message.Get("content") == nil {
		message = message.With("content", rawjson.Null)
	}
	reply := j.decode(message.With("tool_calls", round.calls.list()))
	text, _ := round.gate.End()
	j.Answers = text != "" || !reply.Hidden()
	round.answering = round.answering || j.Answers
	j.sendHeldSigns()
	if text != "" {
		j.sendDelta("content", rawjson.String(text))
	}
	if reply.Hidden() {
		j.round = streamRound{}
	} else if rest := round.calls.rest(); rest != nil {
		j.sendDelta("tool_calls", rawjson.Array(rest...))
	}
	return reply
}

// Close implements wire.Joiner.
func (j *joiner) Close(_ turn.Usage, report rawjson.Value) {
	ending := j.round.ending
	if report != nil {
		if len(ending) == 0 {
			ending = append(ending, j.chunk(rawjson.Object()))
		}
		ending[len(ending)-1] = ending[len(ending)-1].With("winnow", report)
	}
	for _, chunk := range ending {
		j.send("", chunk)
	}
	j.send("", rawjson.Value(done))
}

// Fail implements wire.Joiner.
func (j *joiner) Fail(event wire.Event) { j.Send(event) }

func (j *joiner) send(name string, chunk rawjson.Value) {
	j.Send(wire.Event{Kind: wire.Ordinary, Name: name, Data: chunk})
}

func (j *joiner) sendDelta(name string, value rawjson.Value) {
	j.send("", j.chunk(rawjson.Object().With(name, value)))
}

func (j *joiner) chunk(delta rawjson.Value) rawjson.Value {
	return withChoice(j.round.sample, rawjson.Value(`{"index":0,"finish_reason":null}`).With("delta", delta))
}

func withChoice(chunk, choice rawjson.Value) rawjson.Value {
	return chunk.With("choices", rawjson.Array(choice))
}
