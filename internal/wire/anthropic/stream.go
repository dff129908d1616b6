package anthropic

import (
	"bytes"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// winnow sends the client a "ping" event each time that it has held back pingEvery events of
// a block. Clients abort a silent stream, and the API sends no "ping" events of its own
// while it streams thinking.
const pingEvery = 32

// A streamRound is the state of one upstream stream.
type streamRound struct {
	blocks  []*streamBlock
	byIndex map[int]*streamBlock
	// The field "settled" counts the leading blocks that have been sent to the client or will
	// never be sent.
	settled int

	// ending holds the round's message_delta events. The client gets only the last round's
	// message_delta events.
	ending []rawjson.Value
	// stop is the round's message_stop event. It is kept because Bedrock adds metrics to it.
	stop rawjson.Value
}

// A streamBlock is a block of a streamed reply. Its events are held back until winnow knows
// that the client should get the block.
type streamBlock struct {
	draft
	gate     wire.LineGate
	held     []rawjson.Value
	position int // the block's index in the upstream's reply
	index    int // the block's index in the client's reply

	hidden, released, stopped bool
}

// Event implements wire.Joiner.
func (j *joiner) Event(event wire.Event) {
	data := event.Data
	switch kind := kindOf(data); {
	case kind == "message_start":
		if j.starts++; j.starts == 1 {
			j.ReplyID = bytes.Clone(data.Get("message", "id"))
			j.SendTyped(data)
		}
	case kind == "message_delta":
		j.round.ending = append(j.round.ending, bytes.Clone(data))
	case kind == "message_stop":
		j.round.stop = bytes.Clone(data)
	case data.Get("index") == nil:
		j.SendTyped(data)
	case kind == "content_block_start":
		j.begin(data)
	default:
		j.continueBlock(kind, data)
	}
}

func (j *joiner) begin(event rawjson.Value) {
	round, start := &j.round, rawjson.Value(bytes.Clone(event.Get("content_block")))
	block := &streamBlock{draft: draft{start: start}, position: len(round.blocks), hidden: j.isRecall(start)}
	if round.byIndex == nil {
		round.byIndex = map[int]*streamBlock{}
	}
	round.blocks, round.byIndex[event.Get("index").Int()] = append(round.blocks, block), block
	if kindOf(start) == "text" {
		j.pass(block, event.With("content_block", start.WithText("text", "")))
		j.say(block, block.gate.Add(start.Get("text").Text()))
		return
	}
	j.pass(block, event)
	if !block.hidden && !isThinking(kindOf(start)) {
		j.release(block)
	}
}

func (j *joiner) continueBlock(kind string, event rawjson.Value) {
	block, delta := j.round.byIndex[event.Get("index").Int()], event.Get("delta")
	switch {
	case block == nil || block.stopped:
	case kind == "content_block_stop":
		j.stop(block)
	case kindOf(delta) == "text_delta":
		block.add(delta)
		j.say(block, block.gate.Add(delta.Get("text").Text()))
	default:
		block.add(delta)
		j.pass(block, event)
	}
}

// say passes on text that the [wire.LineGate] has let through.
func (j *joiner) say(block *streamBlock, text string) {
	if text == "" {
		return
	}
	delta := rawjson.Value(`{"type":"text_delta"}`).WithText("text", text)
	j.pass(block, rawjson.Value(`{"type":"content_block_delta","index":0}`).With("delta", delta))
	if !isBlank(text) {
		j.release(block)
	}
}

func (j *joiner) stop(block *streamBlock) {
	rest, line := block.gate.End()
	j.say(block, rest)
	block.stopped, block.hidden = true, block.hidden || line != "" && !block.released
	j.pass(block, rawjson.Value(`{"type":"content_block_stop","index":0}`))
}

// pass sends an event to the client if its block has been released. Otherwise it holds the
// event back, or discards it if the block is hidden.
func (j *joiner) pass(block *streamBlock, event rawjson.Value) {
	switch {
	case block.released:
		j.Answers = true
		j.SendTyped(event.With("index", rawjson.Number(block.index)))
	case !block.hidden:
		block.held = append(block.held, bytes.Clone(event))
		if len(block.held)%pingEvery == 0 {
			j.SendTyped(rawjson.Value(`{"type":"ping"}`))
		}
	}
}

// release sends a block's held events to the client. It first releases any earlier blocks
// that were waiting, such as thinking.
func (j *joiner) release(last *streamBlock) {
	for round := &j.round; round.settled <= last.position; round.settled++ {
		block := round.blocks[round.settled]
		if block.hidden {
			continue
		}
		block.released, block.index = true, j.released
		j.released++
		for _, event := range block.held {
			j.pass(block, event)
		}
		block.held = nil
	}
}

// End implements wire.Joiner.
func (j *joiner) End() wire.Reply {
	blocks := make([]rawjson.Value, len(j.round.blocks))
	for i, block := range j.round.blocks {
		if !block.stopped {
			j.stop(block)
		}
		blocks[i] = block.value()
	}
	reply, shown := j.decode(blocks)
	for i, block := range j.round.blocks {
		if shown[i] != nil {
			j.release(block)
		}
	}
	if reply.Hidden() {
		j.round = streamRound{}
	}
	return reply
}

// Close implements wire.Joiner.
func (j *joiner) Close(usage turn.Usage, report rawjson.Value) {
	for i, event := range j.round.ending {
		// The client got the first round's message_start, with that round's input tokens. The
		// client needs the last round's input tokens, so Close adds that count to this event.
		if j.starts > 1 && usage.Reported {
			event = event.With("usage", event.Get("usage").
				With("input_tokens", rawjson.Number(usage.Input-usage.CacheRead-usage.CacheWrite)).
				With("cache_creation_input_tokens", rawjson.Number(usage.CacheWrite)).
				With("cache_read_input_tokens", rawjson.Number(usage.CacheRead)))
		}
		if report != nil && i == len(j.round.ending)-1 {
			event = event.With("winnow", report)
		}
		j.SendTyped(event)
	}
	j.SendTyped(j.round.stop.WithText("type", "message_stop"))
}

// Fail implements wire.Joiner.
func (j *joiner) Fail(event wire.Event) {
	if event.Raw == nil {
		event.Name, event.Data = "error", event.Data.WithText("type", "error")
	}
	j.Send(event)
}
