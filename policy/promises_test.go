package policy

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

var seeds = flag.Int("seeds", 60, "how many histories the property test plays")

// TestPromisesHoldAtEveryStep plays generated runs as the proxy would see them.
func TestPromisesHoldAtEveryStep(t *testing.T) {
	compactions, withExcerpts := 0, 0
	for seed := range *seeds {
		g := newGenerator(uint64(seed))
		run := g.history(3 + g.IntN(25))
		terms := plan.Terms{Budget: 150 << g.IntN(6), Offer: plan.Offer(g.IntN(3))}
		terms.Budget += g.IntN(terms.Budget)
		name := append(evicting, "excerpt", "excerpt")[seed%6]
		p := newPolicy(t, name, func(e *config.Eviction) {
			if g.oneIn(2) {
				e.Recent, e.Fill, e.EveryTurn = 1+g.IntN(8), 0.1+0.9*g.Float64(), g.oneIn(5)
			}
			if g.oneIn(3) {
				e.ProtectTools, e.ProtectPatterns = []string{"rules"}, []string{`page_1\d`}
			}
		})

		var before *plan.Plan
		var cutBefore plan.Cut
		for units := 1; units <= len(run.Units); units++ {
			h := run.Prefix(units)
			cut := p.Cut(h, terms)
			made := p.Plan(h, terms, cut)
			err := checkView(h, terms, cut, made)
			switch {
			case cut == cutBefore && !reflect.DeepEqual(made, before):
				err = errors.New("the plan changed without a compaction")
			case cut != cutBefore && cut.Units != units:
				err = errors.New("the compaction is not at the newest unit")
			case cut != cutBefore:
				compactions++
				if made != nil && strings.Contains(notes(made), "\n> ") {
					withExcerpts++
				}
			}
			if err != nil {
				t.Fatalf("seed %d, %s, %+v, step %d, cut %d, plan %s: %v", seed, name, terms, units, cut.Units, shape(h, made), err)
			}
			before, cutBefore = made, cut
		}
	}
	if compactions < *seeds || withExcerpts < *seeds/2 {
		t.Errorf("only %d compactions, %d with excerpts: the generator tests too little", compactions, withExcerpts)
	}
}

func checkView(h *history.History, terms plan.Terms, cut plan.Cut, made *plan.Plan) error {
	if h.Tokens() <= terms.Budget {
		if made != nil {
			return errors.New("a history that fits was changed")
		}
		return nil
	}
	return cmp.Or(checkBudget(h, terms, cut, made), checkShape(h, made), checkStubs(h, made), checkDigest(h, made))
}

func recount(h *history.History, made *plan.Plan) int {
	if made == nil {
		return h.Tokens()
	}
	total := h.Fixed + toolTokens(h, made.Offer)
	for i, m := range h.Messages {
		switch made.Fate(i).Action {
		case plan.Keep:
			total += m.Tokens - m.TextTokens + h.Encoding.Count(shown(h, made, i))
		case plan.Stub:
			total += framing(m) + h.Encoding.Count(shown(h, made, i))
		case plan.Drop:
		}
	}
	return total
}

// least returns the tokens of the pins with their units, and of the newest unit:
// once with its observations as notices, and once whole.
func least(h *history.History, offer plan.Offer) (smallest, withNewest int) {
	d := &draft{h: h, terms: plan.Terms{Offer: offer}}
	needed := map[int]bool{-1: true, len(h.Units) - 1: true}
	for i, pinned := range h.Pins() {
		needed[h.UnitOf(i)] = needed[h.UnitOf(i)] || pinned && h.Messages[i].Role != history.Operator
	}
	smallest, withNewest = h.Fixed, h.Fixed
	for i, m := range h.Messages {
		if !needed[h.UnitOf(i)] && m.Role != history.Operator {
			continue
		}
		size := m.Tokens
		if stubbable(h, i) {
			size = min(size, framing(m)+h.Encoding.Count(d.notice(i, false)))
		}
		if smallest += size; h.UnitOf(i) == len(h.Units)-1 {
			size = m.Tokens
		}
		withNewest += size
	}
	return smallest, withNewest
}

func checkBudget(h *history.History, terms plan.Terms, cut plan.Cut, made *plan.Plan) error {
	size := recount(h, made)
	if made != nil {
		// The plan allows for the digest being sent as a part of its own.
		claimed := made.Tokens + h.Tokens() - h.Prefix(cut.Units).Tokens()
		if claimed < size || claimed > size+2 {
			return fmt.Errorf("the plan claims %d tokens and has %d", claimed, size)
		}
		size = claimed
	}
	if smallest, _ := least(h, plan.NoRecall); size > terms.Budget && smallest <= terms.Budget {
		return fmt.Errorf("the view has %d tokens, though %d would do", size, smallest)
	}
	_, withNewest := least(h, terms.Offer)
	if withNewest+offerTokens(h, terms.Offer) <= terms.Budget && !strings.HasSuffix(shape(h, made), "K") {
		return fmt.Errorf("the newest unit is cut, though it fits in %d tokens", withNewest)
	}
	return nil
}

func checkShape(h *history.History, made *plan.Plan) error {
	for i, pinned := range h.Pins() {
		action, m := made.Fate(i).Action, h.Messages[i]
		switch {
		case pinned && action != plan.Keep:
			return fmt.Errorf("pin %d is changed", i)
		case action == plan.Stub && (!h.Observation(i) || m.Frozen):
			return fmt.Errorf("message %d may not be stubbed", i)
		case i < h.Head || m.Role == history.Operator:
		case (action == plan.Drop) != (made.Fate(h.Units[h.UnitOf(i)].Start).Action == plan.Drop):
			return fmt.Errorf("message %d is parted from its unit", i)
		case action == plan.Drop && h.UnitOf(i) == len(h.Units)-1:
			return errors.New("the newest unit is dropped")
		}
	}
	return nil
}

func checkStubs(h *history.History, made *plan.Plan) error {
	for i, m := range h.Messages {
		fate := made.Fate(i)
		if fate.Action != plan.Stub {
			continue
		}
		notice, preview, _ := strings.Cut(fate.Text, "\n")
		head, tail, _ := strings.Cut(preview, gapMark)
		switch {
		case !strings.HasPrefix(notice, "["+h.ID(i)) || h.Encoding.Count(notice) > maxNoticeTokens:
			return fmt.Errorf("stub %d has the notice %q", i, notice)
		case !strings.HasPrefix(m.Text, head) || !strings.HasSuffix(m.Text[len(head):], tail) || !utf8.ValidString(preview):
			return fmt.Errorf("stub %d is not the head and tail of its message: %q", i, preview)
		case framing(m)+h.Encoding.Count(fate.Text) >= m.Tokens:
			return fmt.Errorf("stub %d is no shorter than its message", i)
		}
	}
	return nil
}

func checkDigest(h *history.History, made *plan.Plan) error {
	if made == nil {
		return nil
	}
	quoted := map[string]bool{}
	source := -1
	for row := range strings.SplitSeq(notes(made), "\n") {
		switch {
		case strings.HasPrefix(row, history.IDMark):
			id, _, _ := strings.Cut(row, " ")
			for i := range h.Messages {
				if h.ID(i) == id {
					source, quoted[id] = i, true
				}
			}
		case strings.HasPrefix(row, "> ") || strings.HasPrefix(row, "| "):
			piece := strings.Trim(row[2:], "…")
			if source < 0 || !strings.Contains(h.Messages[source].Readable(), piece) || !utf8.ValidString(piece) {
				return fmt.Errorf("excerpt %q is no piece of message %d", piece, source)
			}
		}
	}
	for i, fate := range made.Fates {
		if fate.Excerpted && (!quoted[h.ID(i)] || fate.Action == plan.Keep) {
			return fmt.Errorf("message %d is marked as quoted, and is kept or not quoted", i)
		}
	}
	at := slices.IndexFunc(made.Fates, func(f plan.Fate) bool { return f.Note != "" })
	if at < 0 {
		return nil
	}
	switch carrier := h.Messages[at]; {
	case made.Fates[at].Action == plan.Drop || h.Pins()[at] || carrier.Frozen ||
		!slices.Contains([]history.Role{history.User, history.Tool}, carrier.Role):
		return fmt.Errorf("message %d may not carry the digest", at)
	case len(quoted) > 0 && h.HasCalls && carrier.Role != history.Tool:
		return errors.New("excerpts moved into a user message")
	case strings.Count(notes(made), digestEnd) > 1:
		return errors.New("quoted text passes for the end of the digest")
	}
	return nil
}
