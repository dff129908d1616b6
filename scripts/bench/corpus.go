package main

import (
	"context"
	"errors"
	"slices"

	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
	"winnow/replay/transcript"
)

// maxUnitBytes keeps a history's size close to the one asked for.
const maxUnitBytes = 64 << 10

// A corpus is runs laid end to end: those without tool calls, and those with.
type corpus [2]tape

type tape struct {
	head  provider.Prompt
	units []unit
}

type unit struct {
	messages []provider.Message
	bytes    int
}

func readCorpus(ctx context.Context, paths []string) (c corpus, err error) {
	if len(paths) == 0 {
		c.add(proxytest.ToolRun(4000, 40))
		c.add(proxytest.TextRun(4000, 40))
		return c, nil
	}
	err = convert.Each(ctx, transcript.Source{Paths: paths}, func(_ string, run *provider.Request) error {
		c.add(run.Alternating())
		return nil
	})
	if err == nil && len(c[0].units)+len(c[1].units) == 0 {
		err = errors.New("the transcripts hold no steps")
	}
	return c, err
}

func (c *corpus) add(run provider.Prompt) {
	t, start := &c[0], 0
	if convert.HasCalls(run) {
		t = &c[1]
	}
	for end := 1; end <= len(run.Messages); end++ {
		if end < len(run.Messages) && run.Messages[end].Role != "assistant" {
			continue
		}
		messages := run.Messages[start:end]
		switch bytes := size(messages); {
		case start == 0 && t.head.Messages == nil:
			t.head = provider.Prompt{Messages: messages, Tools: run.Tools, Definitions: run.Definitions}
		case start > 0 && len(messages) > 1 && bytes <= maxUnitBytes:
			t.units = append(t.units, unit{messages, bytes})
		}
		start = end
	}
}

func size(messages []provider.Message) int {
	return len(provider.Chat{}.Encode(provider.Prompt{Messages: messages})) - len(provider.Chat{}.Encode(provider.Prompt{}))
}

// sample returns the nth history of about the given size. The tapes take turns.
func (c *corpus) sample(n, bytes int) tape {
	t := c[n%2]
	if len(t.units) == 0 {
		t = c[1-n%2]
	}
	s := tape{head: t.head}
	for at, total := n*7919, size(t.head.Messages); total < bytes; at++ {
		next := t.units[at%len(t.units)]
		s.units, total = append(s.units, next), total+next.bytes
	}
	return s
}

// prompt returns the request that lacks the last less units.
func (t tape) prompt(less int) provider.Prompt {
	prompt := t.head
	prompt.Messages = slices.Clone(prompt.Messages)
	for _, u := range t.units[:max(len(t.units)-less, 0)] {
		prompt.Messages = append(prompt.Messages, u.messages...)
	}
	return prompt
}
