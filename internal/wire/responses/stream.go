package responses

import (
	"bytes"
	"cmp"

	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// A streamRound is the state of one upstream stream.
type streamRound struct {
	// opening waits for the first item that the client gets, so that in most
	// cases its id is that of the last round.
	opening  []rawjson.Value
	items    []*streamItem
	byIndex  map[int]*streamItem
	byID     map[string]*streamItem
	settled  int // the items before this one are released, or are calls that stay held
	terminal rawjson.Value
	failed   bool
}

// A streamItem is held back until it is known to be for the client.
type streamItem struct {
	value     rawjson.Value // from its latest added or done event
	done      bool
	spoke     bool // a message has had text for the client
	gate      wire.LineGate
	lastDelta rawjson.Value // the pattern for text that the gate has held back
	held      []rawjson.Value
	released  bool
	position  int // in the round
	index     int // in the client's output
}

// Event implements wire.Joiner.
func (j *joiner) Event(out []byte, raw sse.Event) ([]byte, bool) {
	round, event := &j.round, rawjson.Value(raw.Data)
	switch {
	case round.failed || round.terminal != nil:
		return out, false
	case len(bytes.TrimSpace(event)) == 0:
		return append(out, raw.Raw...), false
	case rawjson.Check(event) != nil:
		return out, false // it may be the torn half of a recall
	}
	switch kind := event.Get("type").Text(); {
	case kind == "error" || kind == "" && event.Get("error").IsObject():
		round.failed = true
		return j.emit(j.start(out), event), true
	case kind == "response.failed":
		round.failed, j.edited = true, true
		out = j.start(out)
		return j.emit(out, event.With("response", j.final(event.Get("response"), nil))), true
	case isTerminal(kind):
		round.terminal = bytes.Clone(event)
	case event.Get("output_index") != nil || event.Get("item_id") != nil || event.Get("item") != nil:
		return j.takeItemEvent(out, kind, event)
	case !j.started:
		round.opening = append(round.opening, bytes.Clone(event))
	case event.Get("response") == nil:
		out = j.emit(out, event)
	}
	return out, false
}

// Resume implements wire.Resumer.
func (j *joiner) Resume() {
	if len(j.round.opening) > 0 {
		j.start(nil)
		j.edited = true // the reply keeps the id that the client has
	}
}

func (j *joiner) start(out []byte) []byte {
	for _, event := range j.round.opening {
		if j.id == nil {
			j.id = event.Get("response", "id")
		}
		out = j.emit(out, event)
	}
	j.started, j.round.opening = true, nil
	return out
}

// find returns an event's item. llama.cpp sends no output_index.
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

func (j *joiner) takeItemEvent(out []byte, kind string, event rawjson.Value) ([]byte, bool) {
	item := j.round.find(kind, event)
	if value := event.Get("item"); value.IsObject() {
		item.value, item.done = bytes.Clone(value), kind == "response.output_item.done"
	}
	item.held = append(item.held, item.screen(kind, event)...)
	if !item.released && j.mustWait(item) {
		return out, false
	}
	// Reasoning and text that waited before it are for the client too.
	for ; j.round.settled < item.position; j.round.settled++ {
		if earlier := j.round.items[j.round.settled]; kindOf(earlier.value) == "reasoning" || earlier.spoke {
			out = j.release(out, earlier)
		}
	}
	return j.release(out, item), true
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

// release gives the client what it has not had of an item.
func (j *joiner) release(out []byte, item *streamItem) []byte {
	if !item.released {
		out = j.start(out)
		item.released, item.index = true, len(j.output)
		j.output, j.edited = append(j.output, item.value), j.edited || item.index != item.position
	}
	if item.done {
		j.output[item.index], _ = withoutLine(item.value)
	}
	for _, event := range item.held {
		out = j.emit(out, event.With("output_index", rawjson.Number(item.index)))
	}
	item.held = nil
	return out
}

// End implements wire.Joiner.
func (j *joiner) End(out []byte) ([]byte, bool, wire.Reply) {
	round := &j.round
	switch {
	case round.failed:
		return out, false, wire.Reply{Outcome: wire.Failed}
	case round.terminal == nil:
		return out, false, wire.Reply{Outcome: wire.Broken}
	}
	// An item's done event is the surest copy; the last event fills what is missing.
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
			return out, false, wire.Reply{Outcome: wire.Broken}
		}
	}
	reply, shown := j.decode(values)
	reply.Usage = readUsage(response)
	before := len(out)
	for i, item := range round.items {
		if shown[i] != nil {
			item.held = append(item.held, item.endText()...)
			out = j.release(out, item)
			j.output[item.index] = shown[i]
		}
	}
	if reply.Hidden() {
		j.round = streamRound{}
	}
	return out, len(out) > before, reply
}
