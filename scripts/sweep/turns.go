package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"winnow/internal/testkit/provider"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
)

// maxChunks leaves a probe well within the rounds that a request may take.
const maxChunks = 6

// sendSteps sends each step of a run. The model answers as the recorded one
// did, but at some steps it first recalls an evicted message.
func (p *play) sendSteps(ctx context.Context, whole provider.Prompt) error {
	ids, err := idsByText(p.dialect, whole)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(uint64(len(whole.Messages)), uint64(p.budget)))
	whole.Messages = slices.Clone(whole.Messages)
	prompt, restarted := whole, !p.restarts
	for i, m := range whole.Messages {
		if m.Role != "assistant" || i == 0 || ctx.Err() != nil {
			continue
		}
		if !restarted && i >= len(whole.Messages)/2 {
			restarted = true
			if err := p.fleet.restart(ctx); err != nil {
				return err
			}
		}
		recorded := provider.Reply{Text: m.Text, Reasoning: m.Reasoning, Calls: m.Calls}
		model := func(*provider.Request) provider.Reply { return recorded }
		if p.recallEvery > 0 && random.IntN(p.recallEvery) == 0 {
			model = (&probe{play: p, ids: ids, random: random, then: recorded}).answer
		}
		prompt.Messages, prompt.Stream = whole.Messages[:i], !prompt.Stream
		answer := p.send(ctx, prompt, model)
		whole.Messages[i].Reasoning, whole.Messages[i].Signature = answer.Reasoning, answer.Signature
		if p.budget == automatic {
			p.fault(movedPrefix, p.checkPrefix(answer.Response))
		}
		for _, view := range p.views {
			p.fault(unfaithful, provider.CheckStubs(view, prompt, ids))
		}
	}
	return ctx.Err()
}

// idsByText asks winnow's parser, since a view need not show the id of all that it evicts.
func idsByText(dialect provider.Dialect, whole provider.Prompt) (map[string]string, error) {
	format, _ := formats.ByName(dialect.Name())
	request, err := wire.Parser{}.Parse(format, dialect.Encode(whole))
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for i, m := range request.History.Messages {
		ids[m.Recallable()] = request.History.ID(i)
	}
	return ids, nil
}

// recallable returns the lines that a recall of a message must give back.
func recallable(m provider.Message) (lines []string) {
	if m.Text != "" {
		lines = append(lines, m.Text)
	}
	for _, call := range m.Calls {
		lines = append(lines, call.Name+"("+call.Arguments+")")
	}
	return lines
}

// A probe recalls one evicted message, chunk by chunk, and compares it with the
// original. Of a very long one it reads the first chunks.
type probe struct {
	*play
	ids    map[string]string
	random *rand.Rand
	then   provider.Reply

	want, got string
	asked     int
}

func (p *probe) answer(view *provider.Request) provider.Reply {
	if p.asked == 0 {
		return p.begin(view)
	}
	id, chunk := p.ids[p.want], view.Recalled()
	p.got += chunk.Text
	switch {
	case chunk.ID != id || chunk.Number != p.asked:
		p.fault(recallsFailed, fmt.Errorf("asked for chunk %d of %q, and got %.200q", p.asked, id, view.Last().Text))
	case !strings.HasPrefix(p.want, p.got) || chunk.Number == chunk.Of && p.got != p.want:
		p.fault(recallsFailed, fmt.Errorf("the first %d of %d chunks of %s do not join to the original", p.asked, chunk.Of, id))
	case chunk.Number == chunk.Of || p.asked == maxChunks:
		p.count(recalled)
	default:
		p.asked++
		return provider.Recall(view, id, p.asked)
	}
	return p.then
}

func (p *probe) begin(view *provider.Request) provider.Reply {
	evicted := slices.DeleteFunc(missing(view, p.prompt), func(m provider.Message) bool { return recallable(m) == nil })
	if len(evicted) == 0 {
		return p.then
	}
	if !view.OffersRecall() {
		p.count(notOffered)
		return p.then
	}
	lines := recallable(evicted[p.random.IntN(len(evicted))])
	p.want, p.asked = strings.Join(lines, "\n"), 1
	if p.ids[p.want] == "" { // the format gives the text and each call an id of its own
		p.want = lines[p.random.IntN(len(lines))]
	}
	return provider.Recall(view, p.ids[p.want], 1)
}
