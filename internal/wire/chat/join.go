package chat

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// proseFields are the members of a message that winnow streams to the client as they arrive,
// before it knows whether the round is hidden. So a streaming client also gets this text
// from hidden rounds. For consistency, winnow includes the same text in a reply that is not
// streamed.
var proseFields = []string{"content", "reasoning_content", "reasoning"}

// signedField is the member that holds signed reasoning. That reasoning belongs with the
// text of its own round. So the client gets a hidden round's signed reasoning only if that
// round also had text for the client.
const signedField = "reasoning_details"

// signatureField is the member that holds Gemini's signature, on the first call of a turn.
const signatureField = "extra_content"

// A joiner implements wire.Joiner.
type joiner struct {
	wire.Joining

	// These fields are for a reply that is not streamed.
	shown draft         // the prose of hidden rounds, which the client gets too
	body  rawjson.Value // the reply so far

	// These fields are for a streamed reply.
	roleSent bool
	round    streamRound
}

// Join implements wire.Format.
func (Format) Join(_ *wire.Request, offer plan.Offer) wire.Joiner {
	return &joiner{Joining: wire.Joining{Offer: offer}}
}

// decode reads the model's message of one round.
func (j *joiner) decode(message rawjson.Value) wire.Reply {
	shown, line := wire.CutLine(message.Get("content").Text())
	reply := wire.Reply{Text: shown}
	calls := message.Get("tool_calls").Elements()
	for i, raw := range calls {
		if call := readCall(raw); !j.IsRecall(call.Name) {
			reply.Calls = append(reply.Calls, call)
			continue
		}
		calls[i] = mend(raw)
		reply.Recalls = append(reply.Recalls, readCall(calls[i]))
	}
	if len(calls) > 0 {
		message = message.With("tool_calls", rawjson.Array(calls...))
	} else {
		message = message.Without("tool_calls") // a request may not hold an empty list
		reply.Line = line
	}
	reply.Turn = []rawjson.Value{message.WithText("role", "assistant")}
	return reply
}

// mend repairs a recall call, so that the server accepts the call in the next round. Some
// servers give a call no id, and some refuse incomplete arguments even though their own
// model wrote them.
func mend(call rawjson.Value) rawjson.Value {
	if call.Get("id").IsEmpty() {
		call = call.WithText("id", wire.NewCallID())
	}
	if call.Get("type").IsEmpty() {
		call = call.WithText("type", "function")
	}
	if arguments := readCall(call).Arguments; len(arguments) > wire.MaxRecallBytes || rawjson.Check([]byte(arguments)) != nil {
		call = call.With("function", call.Get("function").WithText("arguments", "{}"))
	}
	return call
}

// Whole implements wire.Joiner.
func (j *joiner) Whole(body rawjson.Value) wire.Reply {
	j.body = body
	choices := body.Get("choices").Elements()
	if rawjson.Check(body) != nil || len(choices) == 0 || !choices[0].Get("message").IsObject() {
		return wire.Reply{Unusable: true}
	}
	message := choices[0].Get("message")
	reply := j.decode(message)
	if j.ReplyID == nil {
		j.ReplyID = body.Get("id")
	}
	said := message
	if reply.Text != message.Get("content").Text() {
		said = message.WithText("content", reply.Text)
	}
	if reply.Hidden() {
		j.keepShown(said, reply)
		return reply
	}
	if visible := j.withShown(j.withoutRecalls(said, reply)); !slices.Equal(visible, message) {
		choices[0] = choices[0].With("message", visible)
		j.body = body.With("choices", rawjson.Array(choices...))
	}
	if j.ReplyID != nil {
		j.body = j.body.With("id", j.ReplyID)
	}
	return reply
}

func (j *joiner) keepShown(message rawjson.Value, reply wire.Reply) {
	spoke := reply.Text != ""
	for name, value := range message.Members() {
		if slices.Contains(proseFields, name) && (spoke || name != "content") || name == signedField && spoke {
			j.shown.add(name, value)
		}
	}
}

func (j *joiner) withShown(message rawjson.Value) rawjson.Value {
	for name, earlier := range j.shown.object().Members() {
		if !earlier.IsEmpty() {
			j.shown.add(name, message.Get(name))
			message = message.With(name, j.shown.object().Get(name))
		}
	}
	return message
}

func (j *joiner) withoutRecalls(message rawjson.Value, reply wire.Reply) rawjson.Value {
	if len(reply.Recalls) == 0 {
		return message
	}
	calls := message.Get("tool_calls").Elements()
	signature := calls[0].Get(signatureField)
	calls = slices.DeleteFunc(calls, func(call rawjson.Value) bool { return j.IsRecall(readCall(call).Name) })
	if !signature.IsEmpty() && calls[0].Get(signatureField).IsEmpty() {
		calls[0] = calls[0].With(signatureField, signature)
	}
	for i, call := range calls {
		if call.Get("index") != nil {
			calls[i] = call.With("index", rawjson.Number(i))
		}
	}
	return message.With("tool_calls", rawjson.Array(calls...))
}

// Body implements wire.Joiner.
func (j *joiner) Body(report rawjson.Value) []byte {
	if report == nil {
		return j.body
	}
	return j.body.With("winnow", report)
}
