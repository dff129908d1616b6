package responses

import (
	"bytes"
	"cmp"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A streamRound is the state of one upstream stream.
type streamRound struct {
	// The field "opening" holds the stream's first events, which give the reply's id. They are
	// held back until the round has an item for the client. A hidden round seldom has such an
	// item, so the client usually sees the last round's id.
	opening []rawjson.Value
	items   []*streamItem
	byIndex map[int]*streamItem
	byID    map[string]*streamItem
	// The field "settled" counts the leading items that need no more attention until the round
	// ends. An item is settled once winnow has sent it to the client, or has decided to
	// withhold it for the rest of the round, as it does with a recall.
	settled  int
	terminal rawjson.Value
}

// A streamItem is an item of a streamed reply. Its events are held back until winnow knows
// that the client should get the item.
type streamItem struct {
	// value is the item as given by its latest "added" or "done" event.
	value rawjson.Value
	done  bool
	// The field "spoke" means that the item is a message, and has had text for the client.
	spoke bool
	gate  wire.LineGate
	// lastDelta is the item's latest text event. winnow uses it as a template to send text
	// that the gate held back.
	lastDelta rawjson.Value
	held      []rawjson.Value
	released  bool
	position  int // the item's index in the upstream's reply
	index     int // the item's index in the client's reply
}

// Event implements wire.Joiner.
func (j *joiner) Event(event wire.Event) {
	switch data := event.Data; {
	case event.Kind == wire.Last:
		j.round.terminal = bytes.Clone(data)
	case data.Get("output_index") != nil || data.Get("item_id") != nil || data.Get("item") != nil:
		j.takeItemEvent(data.Get("type").Text(), data)
	case !j.started:
		j.round.opening = append(j.round.opening, bytes.Clone(data))
	case data.Get("response") == nil:
		j.send(data)
	}
}

// Resume implements wire.Resumer.
func (j *joiner) Resume() {
	if len(j.round.opening) > 0 {
		j.start()
		// The client already has an id, so the final response must be given that id.
		j.edited = true
	}
}

// start sends the held opening events, if there are any.
func (j *joiner) start() {
	for _, event := range j.round.opening {
		if j.ReplyID == nil {
			j.ReplyID = event.Get("response", "id")
		}
		j.send(event)
	}
	j.started, j.round.opening = true, nil
}

// send gives an event the next sequence number, and queues it for the client.
func (j *joiner) send(event rawjson.Value) {
	j.SendTyped(event.With("sequence_number", rawjson.Number(j.sequence)))
	j.sequence++
}

// find returns the item that an event belongs to. It cannot rely on output_index, which
// llama.cpp does not send.
func (r *streamRound) find(kind string, event rawjson.Value) *streamItem {
	if r.byIndex == nil {
		r.byIndex, r.byID = map[int]*streamItem{}, map[string]*streamItem{}
	}
	index := event.Get("output_index")
	id := cmp.Or(event.Get("item_id").Text(), event.Get("item", "id").Text(), event.Get("item", "call_id").Text())
	var item *streamItem
	switch {
	case kind == "response.output_item.added":
	case r.byID[id] != nil:
		item = r.byID[id]
	case !index.IsNull():
		item = r.byIndex[index.Int()]
	case len(r.items) > 0 && !r.items[len(r.items)-1].done:
		item = r.items[len(r.items)-1]
	}
	if item == nil {
		item = &streamItem{position: len(r.items)}
		r.items = append(r.items, item)
	}
	if !index.IsNull() {
		r.byIndex[index.Int()] = item
	}
	for _, name := range []string{id, event.Get("item", "call_id").Text()} {
		if name != "" {
			r.byID[name] = item
		}
	}
	return item
}

func (j *joiner) takeItemEvent(kind string, event rawjson.Value) {
	item := j.round.find(kind, event)
	if value := event.Get("item"); value.IsObject() {
		item.value, item.done = bytes.Clone(value), kind == "response.output_item.done"
	}
	item.held = append(item.held, item.screen(kind, event)...)
	if !item.released && j.mustWait(item) {
		return
	}
	// This item goes to the client, so the reasoning and text that were held back before this
	// item are sent too.
	for ; j.round.settled < item.position; j.round.settled++ {
		if earlier := j.round.items[j.round.settled]; kindOf(earlier.value) == "reasoning" || earlier.spoke {
			j.release(earlier)
		}
	}
	j.release(item)
}

func (j *joiner) mustWait(item *streamItem) bool {
	switch kind := kindOf(item.value); {
	case kind == "reasoning":
		return true
	case kind == "message", item.value == nil:
		return !item.spoke
	case kind == "function_call":
		return j.isRecall(item.value) || item.value.Get("name").IsEmpty()
	}
	return false
}

// release sends an item's held events to the client.
func (j *joiner) release(item *streamItem) {
	j.Answers = true
	if !item.released {
		j.start()
		item.released, item.index = true, len(j.output)
		j.output, j.edited = append(j.output, item.value), j.edited || item.index != item.position
	}
	if item.done {
		j.output[item.index], _ = withoutLine(item.value)
	}
	for _, event := range item.held {
		j.send(event.With("output_index", rawjson.Number(item.index)))
	}
	item.held = nil
}

// End implements wire.Joiner.
func (j *joiner) End() wire.Reply {
	round := &j.round
	if round.terminal == nil {
		return wire.Reply{Unusable: true}
	}
	// An item's "done" event has the most reliable copy of the item. If an item had no such
	// event, its copy comes from the stream's last event.
	response := round.terminal.Get("response")
	for i, value := range response.Get("output").Elements() {
		if i == len(round.items) {
			round.items = append(round.items, &streamItem{position: i})
		}
		if !round.items[i].done {
			round.items[i].value = value
		}
	}
	values := make([]rawjson.Value, len(round.items))
	for i, item := range round.items {
		if values[i] = item.value; item.value == nil {
			return wire.Reply{Unusable: true}
		}
	}
	reply, shown := j.decode(values)
	for i, item := range round.items {
		if shown[i] != nil {
			item.held = append(item.held, item.endText()...)
			j.release(item)
			j.output[item.index] = shown[i]
		}
	}
	if reply.Hidden() {
		j.round = streamRound{}
	}
	return reply
}

// Close implements wire.Joiner.
func (j *joiner) Close(_ turn.Usage, report rawjson.Value) {
	j.start()
	j.send(j.round.terminal.With("response", j.final(j.round.terminal.Get("response"), report)))
}

// Fail implements wire.Joiner.
func (j *joiner) Fail(event wire.Event) {
	j.start()
	switch response := event.Data.Get("response"); {
	case event.Raw == nil:
		event.Data = errorEvent(event.Data)
	case response != nil:
		// The failed response's output may hold a recall, which must be removed.
		j.edited = true
		event.Data = event.Data.With("response", j.final(response, nil))
	}
	// If the joiner has sent nothing, the proxy may have forwarded the stream's earlier events
	// directly, with the upstream's sequence numbers. So this event keeps the upstream's
	// number too.
	if j.sequence == 0 {
		j.SendTyped(event.Data)
	} else {
		j.send(event.Data)
	}
}

// errorEvent returns an error as an event of a stream. It has the members that the API
// documents, and also the member "error", which makes the SDKs raise an exception.
func errorEvent(failure rawjson.Value) rawjson.Value {
	event := rawjson.Value(`{"type":"error"}`)
	for _, name := range []string{"code", "message", "param"} {
		if value := failure.Get("error", name); value != nil {
			event = event.With(name, value)
		}
	}
	return event.With("error", failure.Get("error"))
}
