package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// maxChunks leaves a probe well within the rounds that a request may take.
const maxChunks = 6

// sweepTurns sends each step of a run. The model answers as the recorded one
// did, but at some steps it first recalls an evicted message.
func (b *bench) sweepTurns(ctx context.Context, s *subject, under setting, recallEvery int) (*tally, error) {
	t := &tally{name: fmt.Sprint(under.policy, " ", under.budget)}
	random := rand.New(rand.NewPCG(uint64(len(s.ids)), uint64(under.budget))) //nolint:gosec // a sample, and the same each time
	for step, unit := range units(s.whole.entries)[1:] {
		if unit[0] == 0 {
			continue // no request has an empty history
		}
		var recorded turn
		for _, i := range unit {
			if e := s.whole.entries[i]; e.role == assistant {
				recorded = turn{recorded.text + e.text, append(recorded.calls, e.calls...)}
			}
		}
		x := &exchange{subject: s, setting: under, conversation: s.conversation(t.name), entries: unit[0], stream: step%2 == 1, tally: t}
		x.model = func(prompt) turn { return recorded }
		if recallEvery > 0 && random.IntN(recallEvery) == 0 {
			x.model = (&probe{exchange: x, random: random, then: recorded}).answer
		}
		if _, err := b.send(ctx, x); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// A probe recalls one evicted message, chunk by chunk, and compares it with the
// original. Of a very long one it reads the first chunks.
type probe struct {
	*exchange
	random *rand.Rand
	then   turn

	way    way
	target int
	asked  int
	got    string
}

func (p *probe) answer(view prompt) turn {
	if p.asked == 0 {
		return p.begin(view)
	}
	id, want := p.ids[p.target], p.original.entries[p.target].recallable()
	_, answer := lastAnswer(view)
	piece, ok := lastChunk(answer)
	p.got += piece.text
	switch {
	case !ok || piece.id != id || piece.number != p.asked:
		p.fault(recallsFailed, fmt.Errorf("asked for chunk %d of %s, and got %.200q", p.asked, id, answer))
	case !strings.HasPrefix(want, p.got) || piece.number == piece.of && p.got != want:
		p.fault(recallsFailed, fmt.Errorf("the first %d of %d chunks of %s do not join to the original", p.asked, piece.of, id))
	case piece.number == piece.of || p.asked == maxChunks:
		p.tally.counts[recalled]++
	default:
		p.asked++
		return p.way.askChunk(view, id, p.asked)
	}
	return p.then
}

func (p *probe) begin(view prompt) turn {
	var evicted []int
	for i, e := range p.original.entries {
		if e.recallable() != "" && !slices.Contains(view.entries, e) {
			evicted = append(evicted, i)
		}
	}
	if len(evicted) == 0 {
		return p.then
	}
	if p.way = offered(view); p.way == noWay {
		p.tally.counts[notOffered]++
		return p.then
	}
	p.target, p.asked = evicted[p.random.IntN(len(evicted))], 1
	return p.way.askChunk(view, p.ids[p.target], 1)
}
