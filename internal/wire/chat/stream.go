package chat

import (
	"bytes"

	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// A streamRound is the state of one upstream stream.
type streamRound struct {
	message draft
	calls   streamCalls
	usage   turn.Usage
	sample  rawjson.Value // a chunk, as the pattern for those that winnow makes

	// Until the round shows that it answers the client, its signed reasoning
	// may belong to a hidden round.
	answering bool
	heldSigns []rawjson.Value
	gate      wire.LineGate

	// ending holds the chunks from the finish reason on, since the client may
	// have only the last round's.
	ending                 []rawjson.Value
	finished, done, failed bool
}

// Event implements wire.Joiner.
func (j *joiner) Event(out []byte, event sse.Event) ([]byte, bool) {
	round := &j.round
	chunk := rawjson.Value(event.Data)
	switch {
	case round.done || round.failed:
		return out, false
	case isDone(chunk):
		round.done = true
		return out, false
	case len(bytes.TrimSpace(chunk)) == 0:
		return append(out, event.Raw...), false
	case rawjson.Check(chunk) != nil:
		// It may be the torn half of a recall, so it cannot be passed on.
		return out, false
	}

	var id, choices, usage rawjson.Value
	for name, value := range chunk.Members() {
		switch name {
		case "id":
			id = value
		case "choices":
			choices = value
		case "usage":
			usage = value
		case "error":
			round.failed = !value.IsEmpty()
		}
	}
	if round.failed {
		return append(out, event.Raw...), true
	}
	if !usage.IsEmpty() || finishes(choices) || bytes.Contains(choices, []byte(`"prompt_tokens"`)) {
		round.usage.Update(readUsage(chunk))
	}
	if j.id == nil && !id.IsEmpty() {
		j.id = bytes.Clone(id)
	}
	if !id.IsEmpty() && !bytes.Equal(id, j.id) {
		chunk = chunk.With("id", j.id)
	}
	if list := choices.Elements(); len(list) > 0 {
		return j.takeChoice(out, event, chunk, list[0])
	}
	if round.finished || !usage.IsEmpty() {
		round.ending = append(round.ending, bytes.Clone(chunk))
		return out, false
	}
	return appendChunk(out, event, chunk), false
}

func (j *joiner) takeChoice(out []byte, event sse.Event, chunk, choice rawjson.Value) ([]byte, bool) {
	round := &j.round
	if round.sample == nil {
		round.sample = bytes.Clone(chunk.Without("usage"))
	}
	delta := choice.Get("delta")
	shown, substance := j.filter(delta)
	out = j.appendHeldSigns(out)
	edited := !bytes.Equal(shown, delta)
	if edited {
		chunk = withChoice(chunk, choice.With("delta", shown))
	}
	switch round.finished = round.finished || !choice.Get("finish_reason").IsEmpty(); {
	case round.finished && substance:
		// What is said goes out now; only the reason waits.
		said := choice.With("delta", shown).With("finish_reason", rawjson.Null)
		out = sse.Append(out, "", withChoice(chunk.Without("usage"), said))
		chunk = withChoice(chunk, choice.Without("logprobs").With("delta", rawjson.Object()))
		fallthrough
	case round.finished:
		round.ending = append(round.ending, bytes.Clone(chunk))
	case !edited || substance || !shown.Get("role").IsEmpty():
		out = appendChunk(out, event, chunk)
	}
	return out, substance
}

// filter records a delta and returns the part of it that the client may see.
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
			passed = append(passed, round.calls.take(delta, j.offer == plan.ByTool)...)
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

func (j *joiner) appendHeldSigns(out []byte) []byte {
	if j.round.answering {
		for _, details := range j.round.heldSigns {
			out = j.appendDelta(out, signedField, details)
		}
		j.round.heldSigns = nil
	}
	return out
}

// End implements wire.Joiner.
func (j *joiner) End(out []byte) ([]byte, bool, wire.Reply) {
	round := &j.round
	switch {
	case round.failed:
		return out, false, wire.Reply{Outcome: wire.Failed, Usage: round.usage}
	case !round.finished && !round.done:
		return out, false, wire.Reply{Outcome: wire.Broken, Usage: round.usage}
	}
	message := round.message.object()
	if message.Get("content") == nil {
		message = message.With("content", rawjson.Null)
	}
	reply := j.decode(message.With("tool_calls", round.calls.list()))
	reply.Usage = round.usage
	text, _ := round.gate.End()
	round.answering = round.answering || text != "" || !reply.Hidden()
	out = j.appendHeldSigns(out)
	if text != "" {
		out = j.appendDelta(out, "content", rawjson.String(text))
	}
	if reply.Hidden() {
		j.round = streamRound{}
		return out, text != "", reply
	}
	if rest := round.calls.rest(); rest != nil {
		out = j.appendDelta(out, "tool_calls", rawjson.Array(rest...))
	}
	return out, true, reply
}

func (j *joiner) finishStream(report rawjson.Value) []byte {
	ending := j.round.ending
	if report != nil {
		if len(ending) == 0 {
			ending = append(ending, j.chunk(rawjson.Object()))
		}
		ending[len(ending)-1] = ending[len(ending)-1].With("winnow", report)
	}
	var out []byte
	for _, chunk := range ending {
		out = sse.Append(out, "", chunk)
	}
	return sse.Append(out, "", []byte(done))
}

func (j *joiner) appendDelta(out []byte, name string, value rawjson.Value) []byte {
	return sse.Append(out, "", j.chunk(rawjson.Object().With(name, value)))
}

func (j *joiner) chunk(delta rawjson.Value) rawjson.Value {
	return withChoice(j.round.sample, rawjson.Value(`{"index":0,"finish_reason":null}`).With("delta", delta))
}

func withChoice(chunk, choice rawjson.Value) rawjson.Value {
	return chunk.With("choices", rawjson.Array(choice))
}

// appendChunk keeps an event's own bytes if its chunk is unchanged.
func appendChunk(out []byte, event sse.Event, chunk rawjson.Value) []byte {
	if bytes.Equal(chunk, event.Data) {
		return append(out, event.Raw...)
	}
	return sse.Append(out, string(event.Name), chunk)
}
