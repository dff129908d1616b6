package responses

import (
	"cmp"
	"slices"

	"winnow/internal/history/plan"
	"winnow/internal/view/recall"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// A joiner implements wire.Joiner.
type joiner struct {
	offer  plan.Offer
	stored bool // the provider keeps its items, so an id is enough to send one back

	id     rawjson.Value   // as the client knows it
	output []rawjson.Value // the items that the client gets, of all rounds
	edited bool            // output is not the last round's own
	body   rawjson.Value   // the last round, if it was not streamed

	// With a stream.
	started  bool // the client has had response.created
	sequence int
	round    streamRound
}

// Join implements wire.Format.
func (Format) Join(request *wire.Request, offer plan.Offer) wire.Joiner {
	return &joiner{offer: offer, stored: string(request.Envelope.Get("store")) != "false"}
}

// ID implements wire.Joiner.
func (j *joiner) ID() string { return j.id.Text() }

func (j *joiner) isRecall(item rawjson.Value) bool {
	return j.offer == plan.ByTool && kindOf(item) == "function_call" && recall.IsTool(item.Get("name").Text())
}

// decode reads the items of one round, and returns each as the client gets it, or nil.
func (j *joiner) decode(items []rawjson.Value) (reply wire.Reply, _ []rawjson.Value) {
	items = slices.Clone(items)
	shown, lines := slices.Clone(items), make([]string, len(items))
	for i, item := range items {
		if key := item.Get("id").Text(); key != "" {
			reply.Keys = append(reply.Keys, key)
		}
		call, waits := readCall(item)
		switch {
		case j.isRecall(item):
			items[i] = mend(item)
			call, _ = readCall(items[i])
			reply.Recalls = append(reply.Recalls, call)
		case waits:
			reply.Calls = append(reply.Calls, call)
		default:
			shown[i], lines[i] = withoutLine(item)
			reply.Text += itemText(shown[i])
		}
	}
	line := cmp.Or(lines...)
	if len(reply.Calls)+len(reply.Recalls) == 0 {
		reply.Line = line
	}
	reply.Turn = j.returnable(items)
	j.edited = j.edited || reply.Recalled() || line != ""

	// A reasoning item is valid only before an item that it led to.
	leads := !reply.Recalled()
	for i, item := range slices.Backward(shown) {
		switch kind := kindOf(item); {
		case kind == "reasoning" && !leads, j.isRecall(item), kind == "message" && (reply.Hidden() || lines[i] != "") && itemText(item) == "":
			shown[i] = nil
		default:
			leads = true
		}
	}
	return reply, shown
}

// mend makes a recall call fit to be sent back.
func mend(call rawjson.Value) rawjson.Value {
	if call.Get("call_id").IsEmpty() {
		call = call.WithText("call_id", wire.NewCallID())
	}
	if arguments := call.Get("arguments").Text(); len(arguments) > wire.MaxRecallBytes || rawjson.Check([]byte(arguments)) != nil {
		call = call.WithText("arguments", "{}")
	}
	return call
}

// returnable returns a turn as the next request may carry it. Reasoning that the
// provider neither stored nor sent cannot go back, nor can the ids that refer to it.
func (j *joiner) returnable(items []rawjson.Value) []rawjson.Value {
	lost := func(item rawjson.Value) bool {
		return kindOf(item) == "reasoning" && item.Get("encrypted_content").IsEmpty() && item.Get("content").IsEmpty()
	}
	if j.stored || !slices.ContainsFunc(items, lost) {
		return items
	}
	items = slices.DeleteFunc(slices.Clone(items), lost)
	for i, item := range items {
		items[i] = item.Without("id")
	}
	return items
}

// Whole implements wire.Joiner. The client gets the last round's id, under which
// the provider has the whole exchange.
func (j *joiner) Whole(body rawjson.Value) wire.Reply {
	j.body, j.id = body, body.Get("id")
	if rawjson.Check(body) != nil || !body.Get("output").IsArray() {
		j.edited = false
		return wire.Reply{Outcome: wire.Failed}
	}
	reply, shown := j.decode(body.Get("output").Elements())
	j.output = append(j.output, slices.DeleteFunc(shown, rawjson.Value.IsNull)...)
	if reply.Usage = readUsage(body); !body.Get("error").IsEmpty() {
		reply.Outcome = wire.Failed
	}
	return reply
}

// final returns the last round's response object as the client gets it.
func (j *joiner) final(response, report rawjson.Value) rawjson.Value {
	if j.edited {
		response = response.With("output", rawjson.Array(j.output...))
	}
	if j.edited && !j.id.IsEmpty() {
		response = response.With("id", j.id)
	}
	if report != nil {
		response = response.With("winnow", report)
	}
	return response
}

// Finish implements wire.Joiner.
func (j *joiner) Finish(report rawjson.Value) []byte {
	if j.body != nil {
		return j.final(j.body, report)
	}
	out, last := j.start(nil), j.round.terminal
	return j.emit(out, last.With("response", j.final(last.Get("response"), report)))
}

// Fail implements wire.Joiner.
func (j *joiner) Fail(failure rawjson.Value) []byte {
	out := j.start(nil)
	return j.emit(out, errorEvent(failure))
}

// emit appends an event with the next sequence number.
func (j *joiner) emit(out []byte, event rawjson.Value) []byte {
	j.sequence++
	return sse.Append(out, eventName(event), event.With("sequence_number", rawjson.Number(j.sequence-1)))
}

// eventName returns an event's type, unless it could break out of its line.
func eventName(event rawjson.Value) string {
	name := event.Get("type")
	if !name.IsString() || slices.Contains(name, '\\') {
		return ""
	}
	return name.Text()
}
