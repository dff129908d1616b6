package anthropic

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// A joiner implements wire.Joiner.
type joiner struct {
	wire.Joining
	// The field "edited" means that some round had a recall, so the blocks for the client
	// differ from the last round's blocks.
	edited bool

	// These fields are for a reply that is not streamed.
	shown []rawjson.Value // the blocks for the client, from all rounds
	body  rawjson.Value   // the last round's reply

	// These fields are for a streamed reply.
	released int // how many blocks have been sent to the client
	starts   int // how many message_start events have arrived; the client gets only the first
	round    streamRound
}

// Join implements wire.Format.
func (Format) Join(_ *wire.Request, offer plan.Offer) wire.Joiner {
	return &joiner{Joining: wire.Joining{Offer: offer}}
}

func (j *joiner) isRecall(block rawjson.Value) bool {
	return kindOf(block) == "tool_use" && j.IsRecall(block.Get("name").Text())
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// decode reads the blocks of one round. The second return value holds each block as the
// client should get it, or nil for a block that is hidden.
func (j *joiner) decode(blocks []rawjson.Value) (reply wire.Reply, shown []rawjson.Value) {
	shown = slices.Clone(blocks)
	var turn []rawjson.Value
	for i, block := range blocks {
		switch kind := kindOf(block); {
		case j.isRecall(block):
			block, shown[i] = mend(block), nil
			reply.Recalls = append(reply.Recalls, readCall(block))
		case kind == "tool_use":
			reply.Calls = append(reply.Calls, readCall(block))
		case kind == "text":
			text := block.Get("text").Text()
			said, line := wire.CutLine(text)
			reply.Text, reply.Line = reply.Text+said, cmp.Or(reply.Line, line)
			switch {
			case line != "" && isBlank(said):
				shown[i] = nil
			case line != "":
				shown[i] = block.WithText("text", said)
			case isBlank(text):
				continue // a reply may hold a blank text block, but the API refuses one in a request
			}
		}
		turn = append(turn, block)
	}
	j.edited = j.edited || reply.Recalled()
	if len(reply.Recalls)+len(reply.Calls) > 0 {
		reply.Line = ""
	}
	for len(turn) > 0 && isThinking(kindOf(turn[len(turn)-1])) {
		turn = turn[:len(turn)-1]
	}
	if len(turn) > 0 {
		reply.Turn = []rawjson.Value{rawjson.Value(`{"role":"assistant"}`).With("content", rawjson.Array(turn...))}
	}

	// Thinking that led only to a recall is hidden along with the recall.
	for i := len(shown) - 1; i >= 0 && reply.Recalled() && (shown[i] == nil || onlyLeads(shown[i])); i-- {
		shown[i] = nil
	}
	return reply, shown
}

// onlyLeads reports whether a block holds thinking or blank text. Such a block is of no use
// unless another block follows it.
func onlyLeads(block rawjson.Value) bool {
	kind := kindOf(block)
	return isThinking(kind) || kind == "text" && isBlank(block.Get("text").Text())
}

// mend repairs the id and the input of a recall call, so that the provider accepts the call
// in the next round.
func mend(call rawjson.Value) rawjson.Value {
	if call.Get("id").IsEmpty() {
		call = call.WithText("id", wire.NewCallID())
	}
	if input := call.Get("input"); !input.IsObject() || len(input) > wire.MaxRecallBytes {
		call = call.With("input", rawjson.Object())
	}
	return call
}

// Whole implements wire.Joiner.
func (j *joiner) Whole(body rawjson.Value) wire.Reply {
	j.body = body
	if rawjson.Check(body) != nil || !body.Get("content").IsArray() {
		j.edited = false
		return wire.Reply{Unusable: true}
	}
	if j.ReplyID == nil {
		j.ReplyID = body.Get("id")
	}
	reply, shown := j.decode(body.Get("content").Elements())
	j.shown = append(j.shown, slices.DeleteFunc(shown, func(block rawjson.Value) bool { return block == nil })...)
	return reply
}

// Body implements wire.Joiner.
func (j *joiner) Body(report rawjson.Value) []byte {
	body := j.body
	if j.edited {
		body = body.With("content", rawjson.Array(j.shown...))
	}
	if j.edited && j.ReplyID != nil {
		body = body.With("id", j.ReplyID)
	}
	if report != nil {
		body = body.With("winnow", report)
	}
	return body
}
