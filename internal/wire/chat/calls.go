package chat

import (
	"winnow/internal/base/rawjson"
	"winnow/internal/history/recall"
)

// streamCalls tracks the tool calls of one streamed round. It holds back the calls that may
// be recalls, and numbers the other calls from 0 without gaps.
type streamCalls struct {
	all      []*streamCall
	byIndex  map[int]*streamCall
	byID     map[string]*streamCall
	released []*streamCall
	// The field "settled" counts the leading calls that [streamCalls.take] has already
	// considered releasing.
	settled int
	// Gemini puts a signature on the first tool call of a turn. The field "signed" is true
	// once the first call that winnow passes to the client has such a signature.
	signed bool
}

type streamCall struct {
	draft
	released bool
	position int // the call's index in the upstream's reply
	index    int // the call's index in the client's reply
}

func (c *streamCall) name() string {
	return c.get("function", "name").Text() + c.get("custom", "name").Text()
}

// find returns the call that a delta belongs to. Some servers leave out the index, or give
// every call index 0, so a new id starts a new call.
func (s *streamCalls) find(delta rawjson.Value) *streamCall {
	if s.byIndex == nil {
		s.byIndex, s.byID = map[int]*streamCall{}, map[string]*streamCall{}
	}
	id, index := delta.Get("id").Text(), delta.Get("index")
	var call *streamCall
	switch {
	case !index.IsNull():
		call = s.byIndex[index.Int()]
	case s.byID[id] != nil:
		call = s.byID[id]
	case len(s.all) > 0:
		call = s.all[len(s.all)-1]
	}
	if call == nil || call.endedBy(delta, id) {
		call = &streamCall{position: len(s.all)}
		s.all = append(s.all, call)
	}
	if !index.IsNull() {
		s.byIndex[index.Int()] = call
	}
	if id != "" {
		s.byID[id] = call
	}
	return call
}

func (c *streamCall) endedBy(delta rawjson.Value, id string) bool {
	if own := c.get("id").Text(); id != "" && own != "" {
		return id != own
	}
	// Without ids, a delta begins a new call if it has a name and arguments, and this
	// call's arguments are already complete JSON.
	function := delta.Get("function")
	return !function.Get("name").IsEmpty() && !function.Get("arguments").IsEmpty() &&
		rawjson.Check([]byte(c.get("function", "arguments").Text())) == nil
}

// The method "take" records a delta, and returns the deltas to send to the client in its
// place.
func (s *streamCalls) take(delta rawjson.Value, hiding bool) []rawjson.Value {
	call := s.find(delta)
	call.merge(delta.Without("index"), 0)
	switch {
	case call.released:
		s.signed = s.signed || call.index == 0 && !delta.Get(signatureField).IsEmpty()
		return []rawjson.Value{delta.With("index", rawjson.Number(call.index))}
	case hiding && recall.MayBeTool(call.name()):
		return nil
	}
	// An earlier call may have been held back because its partial name looked like the start
	// of a recall tool's name. Once that call has arguments, its name is complete, so the call
	// can be released unless it is a recall.
	var deltas []rawjson.Value
	for ; s.settled < call.position; s.settled++ {
		earlier := s.all[s.settled]
		if !earlier.released && earlier.name() != "" && !recall.IsTool(earlier.name()) && !earlier.get("function", "arguments").IsEmpty() {
			deltas = append(deltas, s.release(earlier))
		}
	}
	return append(deltas, s.release(call))
}

// release returns one delta that holds all the pieces of a call that have arrived so far.
func (s *streamCalls) release(call *streamCall) rawjson.Value {
	call.released, call.index = true, len(s.released)
	s.released = append(s.released, call)
	delta := rawjson.Object().With("index", rawjson.Number(call.index))
	for name, value := range call.object().Members() {
		delta = delta.With(name, value)
	}
	if call.index == 0 {
		s.signed = !delta.Get(signatureField).IsEmpty()
		return s.sign(delta)
	}
	return delta
}

// The method "sign" keeps Gemini's signature from being lost. Gemini signs only the first
// call of a turn. If that call was a hidden recall, the method moves the signature to the
// first call that the client gets.
func (s *streamCalls) sign(delta rawjson.Value) rawjson.Value {
	signature := s.all[0].get(signatureField)
	if s.signed || s.all[0].released || signature.IsEmpty() {
		return delta
	}
	s.signed = true
	return delta.With(signatureField, signature)
}

// rest returns the deltas that the client still lacks when the round has ended.
func (s *streamCalls) rest() []rawjson.Value {
	var deltas []rawjson.Value
	for _, call := range s.all {
		if !call.released && !recall.IsTool(call.name()) {
			deltas = append(deltas, s.release(call))
		}
	}
	if len(s.released) > 0 {
		late := s.sign(rawjson.Value(`{"index":0,"function":{"arguments":""}}`))
		if late.Get(signatureField) != nil {
			deltas = append(deltas, late)
		}
	}
	return deltas
}

func (s *streamCalls) list() rawjson.Value {
	calls := make([]rawjson.Value, len(s.all))
	for i, call := range s.all {
		calls[i] = call.object()
	}
	return rawjson.Array(calls...)
}
