package responses

import (
	"cmp"
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// A joiner implements wire.Joiner.
type joiner struct {
	wire.Joining
	// The field "stored" means that the provider stores the reply's items, so an item can be
	// sent back by its id alone.
	stored bool

	output []rawjson.Value // the items for the client, from all rounds
	edited bool            // whether those items differ from the last round's items
	body   rawjson.Value   // the last round's reply, if it was not streamed

	// These fields are for a streamed reply.
	started  bool // whether response.created has been sent to the client
	sequence int
	round    streamRound
}

// Join implements wire.Format.
func (Format) Join(request *wire.Request, offer plan.Offer) wire.Joiner {
	return &joiner{Joining: wire.Joining{Offer: offer}, stored: string(request.Envelope.Get("store")) != "false"}
}

func (j *joiner) isRecall(item rawjson.Value) bool {
	return kindOf(item) == "function_call" && j.IsRecall(item.Get("name").Text())
}

// decode reads the items of one round. The second return value holds each item as the client
// should get it, or nil for an item that is hidden.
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

	// The provider accepts a reasoning item only if the item is followed by the message or
	// call that the reasoning led to. So reasoning that led only to a recall is hidden too.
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

// mend repairs the id and the arguments of a recall call, so that the provider accepts the
// call in the next round.
func mend(call rawjson.Value) rawjson.Value {
	if call.Get("call_id").IsEmpty() {
		call = call.WithText("call_id", wire.NewCallID())
	}
	if arguments := call.Get("arguments").Text(); len(arguments) > wire.MaxRecallBytes || rawjson.Check([]byte(arguments)) != nil {
		call = call.WithText("arguments", "{}")
	}
	return call
}

// The method "returnable" returns a turn in the form in which the next request may send it
// back. If the provider neither stored a reasoning item nor sent its content, that item is
// removed. The other items then lose their ids, because the provider refuses an item that
// has an id if the reasoning that led to the item is missing.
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

// Whole implements wire.Joiner. The client gets the last round's id, because the provider
// stores the whole exchange under that id.
func (j *joiner) Whole(body rawjson.Value) wire.Reply {
	j.body, j.ReplyID = body, body.Get("id")
	if rawjson.Check(body) != nil || !body.Get("output").IsArray() {
		j.edited = false
		return wire.Reply{Unusable: true}
	}
	reply, shown := j.decode(body.Get("output").Elements())
	j.output = append(j.output, slices.DeleteFunc(shown, rawjson.Value.IsNull)...)
	reply.Unusable = !body.Get("error").IsEmpty()
	return reply
}

// The method "final" returns the last round's response object as the client gets it.
func (j *joiner) final(response, report rawjson.Value) rawjson.Value {
	if j.edited {
		response = response.With("output", rawjson.Array(j.output...))
	}
	if j.edited && !j.ReplyID.IsEmpty() {
		response = response.With("id", j.ReplyID)
	}
	if report != nil {
		response = response.With("winnow", report)
	}
	return response
}

// Body implements wire.Joiner.
func (j *joiner) Body(report rawjson.Value) []byte { return j.final(j.body, report) }
