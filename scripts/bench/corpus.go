package main

import (
	"context"
	"errors"
	"strings"

	"winnow/internal/history"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/rawjson"
	"winnow/replay/transcript"
)

// maxUnitBytes keeps a history's size close to the one asked for.
const maxUnitBytes = 64 << 10

// A corpus is runs laid end to end: those with tool calls, and those without.
type corpus [2]tape

type tape struct {
	envelope rawjson.Value
	head     []*history.Message
	units    [][]*history.Message
}

func readCorpus(ctx context.Context, paths []string) (corpus, error) {
	var c corpus
	source := transcript.Source{Paths: paths}
	if len(paths) == 0 {
		generated := string(proxytest.Chat{}.Encode(proxytest.ToolRun(4000, 40))) + "\n" + string(proxytest.Chat{}.Encode(proxytest.TextRun(4000, 40)))
		source = transcript.Source{Paths: []string{"-"}, Stdin: strings.NewReader(generated)}
	}
	set, err := transcript.Open(ctx, source)
	if err != nil {
		return c, err
	}
	defer set.Close()
	for run, err := range set.Runs(ctx) {
		if err != nil {
			return c, err
		}
		if run.Format == wire.Format(chat.Format{}) {
			c.add(run)
		}
	}
	if len(c[0].units)+len(c[1].units) == 0 {
		return c, errors.New("the transcripts hold no Chat Completions run")
	}
	return c, nil
}

func (c *corpus) add(run *transcript.Run) {
	h, t := run.History, &c[0]
	if h.HasCalls {
		t = &c[1]
	}
	if t.head == nil {
		t.head, t.envelope = h.Messages[:h.Head], rawjson.Value(`{"model":"gpt-4o","messages":[]}`)
		if tools := run.Envelope.Get("tools"); !tools.IsEmpty() {
			t.envelope = t.envelope.With("tools", tools)
		}
	}
	for _, unit := range h.Units {
		if messages := h.Messages[unit.Start:unit.End]; len(messages) > 1 && size(messages) <= maxUnitBytes {
			t.units = append(t.units, messages)
		}
	}
}

func size(messages []*history.Message) (bytes int) {
	for _, m := range messages {
		bytes += len(m.Raw)
	}
	return bytes
}

// A sample is one history, cut from a tape.
type sample tape

// sample returns the nth history of about the given size. The tapes take turns.
func (c *corpus) sample(n, bytes int) sample {
	t := c[n%2]
	if len(t.units) == 0 {
		t = c[1-n%2]
	}
	s := sample{envelope: t.envelope, head: t.head}
	for at, total := n*7919, size(t.head); total < bytes; at++ {
		unit := t.units[at%len(t.units)]
		s.units, total = append(s.units, unit), total+size(unit)
	}
	return s
}

func (s sample) messages(less int) []*history.Message {
	messages := append([]*history.Message{}, s.head...)
	for _, unit := range s.units[:max(len(s.units)-less, 0)] {
		messages = append(messages, unit...)
	}
	return messages
}

// body returns the request that lacks the last less units.
func (s sample) body(less int) []byte {
	var raw [][]byte
	for _, m := range s.messages(less) {
		raw = append(raw, m.Raw)
	}
	return wire.Render(chat.Format{}, s.envelope, raw)
}

func streaming(body []byte) []byte { return rawjson.Value(body).With("stream", rawjson.Value("true")) }
