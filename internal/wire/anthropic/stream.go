package anthropic

import (
	"bytes"

	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// pingEvery is how many held events make a ping. Clients abort a silent stream,
// and the API sends no pings while it sends thinking.
const pingEvery = 32

var ping = sse.Append(nil, "ping", []byte(`{"type":"ping"}`))

// A streamRound is the state of one upstream stream.
type streamRound struct {
	blocks  []*streamBlock
	byIndex map[int]*streamBlock
	settled int // the blocks before this one are released, or hidden for good

	usage           turn.Usage
	ending          []rawjson.Value // its message_delta events; the client may have only the last round's
	stopped, failed bool
}

// A streamBlock is held back until it is known to be for the client.
type streamBlock struct {
	draft
	kind     string
	gate     wire.LineGate
	held     []rawjson.Value
	position int // in the round
	index    int // as the client sees it

	hidden, released, stopped bool
}

// Event implements wire.Joiner.
func (j *joiner) Event(out []byte, raw sse.Event) ([]byte, bool) {
	round, event := &j.round, rawjson.Value(raw.Data)
	switch {
	case round.failed || round.stopped:
		return out, false
	case len(bytes.TrimSpace(event)) == 0:
		return append(out, raw.Raw...), false
	case rawjson.Check(event) != nil:
		return out, false // it may be the torn half of a recall
	}
	switch kind := kindOf(event); {
	case kind == "error" || event.Get("error").IsObject():
		round.failed = true
		return append(out, raw.Raw...), true
	case kind == "message_start":
		round.usage = mergeUsage(turn.Usage{}, event.Get("message"))
		j.starts++
		if j.starts > 1 {
			return out, false
		}
		j.id = bytes.Clone(event.Get("message", "id"))
	case kind == "message_delta":
		round.usage, round.ending = mergeUsage(round.usage, event), append(round.ending, bytes.Clone(event))
		return out, false
	case kind == "message_stop":
		round.stopped = true
		return out, false
	case event.Get("index") != nil:
		return j.takeBlockEvent(out, kind, event)
	}
	return emit(out, event), false
}

func (j *joiner) takeBlockEvent(out []byte, kind string, event rawjson.Value) ([]byte, bool) {
	round, index := &j.round, event.Get("index").Int()
	if kind == "content_block_start" {
		out = j.begin(out, event)
		return out, round.byIndex[index].released
	}
	block := round.byIndex[index]
	switch {
	case block == nil || block.stopped:
		return out, false
	case kind == "content_block_stop":
		out = j.stop(out, block)
	case kindOf(event.Get("delta")) == "text_delta":
		block.add(event.Get("delta"))
		out = j.say(out, block, block.gate.Add(event.Get("delta", "text").Text()))
	default:
		block.add(event.Get("delta"))
		out = j.pass(out, block, event)
	}
	return out, block.released
}

func (j *joiner) begin(out []byte, event rawjson.Value) []byte {
	round, start := &j.round, rawjson.Value(bytes.Clone(event.Get("content_block")))
	block := &streamBlock{draft: draft{start: start}, kind: kindOf(start), position: len(round.blocks), hidden: j.isRecall(start)}
	if round.byIndex == nil {
		round.byIndex = map[int]*streamBlock{}
	}
	round.blocks, round.byIndex[event.Get("index").Int()] = append(round.blocks, block), block
	switch {
	case block.kind == "text":
		out = j.pass(out, block, event.With("content_block", start.WithText("text", "")))
		return j.say(out, block, block.gate.Add(start.Get("text").Text()))
	case block.hidden || isThinking(block.kind):
		return j.pass(out, block, event)
	}
	return j.release(j.pass(out, block, event), block)
}

// say passes on text that cannot be the one-line form of recall.
func (j *joiner) say(out []byte, block *streamBlock, text string) []byte {
	if text == "" {
		return out
	}
	delta := rawjson.Value(`{"type":"text_delta"}`).WithText("text", text)
	out = j.pass(out, block, rawjson.Value(`{"type":"content_block_delta","index":0}`).With("delta", delta))
	if isBlank(text) {
		return out
	}
	return j.release(out, block)
}

func (j *joiner) stop(out []byte, block *streamBlock) []byte {
	rest, line := block.gate.End()
	out = j.say(out, block, rest)
	block.stopped, block.hidden = true, block.hidden || line != "" && !block.released
	return j.pass(out, block, rawjson.Value(`{"type":"content_block_stop","index":0}`))
}

// pass sends an event of a block, or holds it with the block.
func (j *joiner) pass(out []byte, block *streamBlock, event rawjson.Value) []byte {
	switch {
	case block.released:
		return emit(out, event.With("index", rawjson.Number(block.index)))
	case block.hidden:
		return out
	}
	block.held = append(block.held, bytes.Clone(event))
	if len(block.held)%pingEvery == 0 {
		return append(out, ping...)
	}
	return out
}

// release sends a block so far, after the thinking that waited before it.
func (j *joiner) release(out []byte, last *streamBlock) []byte {
	for round := &j.round; round.settled <= last.position; round.settled++ {
		block := round.blocks[round.settled]
		if block.hidden {
			continue
		}
		block.released, block.index = true, j.released
		j.released++
		for _, event := range block.held {
			out = j.pass(out, block, event)
		}
		block.held = nil
	}
	return out
}

// emit names an event after its type, unless that could break out of its line.
func emit(out []byte, event rawjson.Value) []byte {
	if bytes.IndexByte(event.Get("type"), '\\') >= 0 {
		return sse.Append(out, "", event)
	}
	return sse.Append(out, kindOf(event), event)
}

// End implements wire.Joiner.
func (j *joiner) End(out []byte) ([]byte, bool, wire.Reply) {
	round := &j.round
	switch {
	case round.failed:
		return out, false, wire.Reply{Outcome: wire.Failed, Usage: round.usage}
	case !round.stopped && round.usage.Finish == "":
		return out, false, wire.Reply{Outcome: wire.Broken, Usage: round.usage}
	}
	before := len(out)
	blocks := make([]rawjson.Value, len(round.blocks))
	for i, block := range round.blocks {
		if !block.stopped {
			out = j.stop(out, block)
		}
		blocks[i] = block.value()
	}
	reply, shown := j.decode(blocks)
	reply.Usage = round.usage
	for i, block := range round.blocks {
		if shown[i] != nil {
			out = j.release(out, block)
		}
	}
	if reply.Hidden() {
		j.round = streamRound{}
	}
	return out, len(out) > before, reply
}

func (j *joiner) finishStream(report rawjson.Value) []byte {
	var out []byte
	for i, event := range j.round.ending {
		// The client has had the first round's message_start, and goes by the last round's prompt.
		if u := j.round.usage; j.starts > 1 && u.Reported {
			event = event.With("usage", event.Get("usage").
				With("input_tokens", rawjson.Number(u.Input-u.CacheRead-u.CacheWrite)).
				With("cache_creation_input_tokens", rawjson.Number(u.CacheWrite)).
				With("cache_read_input_tokens", rawjson.Number(u.CacheRead)))
		}
		if report != nil && i == len(j.round.ending)-1 {
			event = event.With("winnow", report)
		}
		out = emit(out, event)
	}
	return emit(out, rawjson.Value(`{"type":"message_stop"}`))
}
