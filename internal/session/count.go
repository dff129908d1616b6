package session

import (
	"cmp"
	"math"
	"slices"

	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// The budget is in the upstream's tokens, which its usage reveals. Where it
// counts more than winnow, the budget shrinks by a ratio. Where it counts less,
// what it has already seen gets a discount, which only puts off a compaction:
// new text, and a new plan, are never assumed to be cheap.

const (
	// Smaller prompts are mostly the chat template, which says little about the rest.
	minSample          = 500
	minRatio, maxRatio = 0.2, 8
	// A ratio from here to 1 is within the error of winnow's framing.
	nearOne = 0.85
	// ratioSlack spares the journal a new ratio for every small fall.
	ratioSlack = 0.03
	// minGrowth is how much a prompt must grow to show whether its count follows.
	minGrowth = 0.03
)

// budgetAt returns the budget in winnow's tokens, under a learned ratio.
func (v *View) budgetAt(learned float64) int {
	return max(int(float64(v.settings.Budget)/cmp.Or(v.settings.Ratio, max(learned, 1))), v.least)
}

// leastBudget returns how far a guessed budget must give way so that no turn is
// cut while it is the newest: it holds the head, the pins, that turn, the person's
// request and some room to work. The result never falls as a history grows, and
// rises in large steps, since each change of the budget moves the prefix.
func leastBudget(h *history.History) int {
	const workingRoom, step = 16_000, 8_000
	pinned, asked, largest := 0, 0, 0
	for _, unit := range h.Units {
		messages := h.Messages[unit.Start:unit.End]
		if slices.ContainsFunc(messages, func(m *history.Message) bool { return m.Pinned }) {
			pinned += unit.Tokens
		} else {
			largest = max(largest, asked+unit.Tokens)
		}
		for i := unit.Start; i < unit.End; i++ {
			if h.Person(i) {
				asked = unit.Tokens
			}
		}
	}
	return (h.Prefix(0).Tokens() + pinned + largest + workingRoom + step - 1) / step * step
}

// limited lowers a budget to what the upstream is known to take.
func (v *View) limited(budget int) int { return min(budget, cmp.Or(v.entry.Limit, budget)) }

// budget returns what a new plan and recalled text may fill.
func (v *View) budget() int { return v.limited(v.budgetAt(v.entry.Seen)) }

// plannedBudget returns the budget under which the standing plan was made.
func (v *View) plannedBudget() int { return v.limited(v.budgetAt(v.entry.Ratio)) }

// ceiling returns how large the present view may grow.
func (v *View) ceiling() int { return v.limited(v.budgetAt(v.entry.Seen) + v.discount()) }

// discount returns how many of the view's tokens the upstream will not count.
func (v *View) discount() int {
	if !v.entry.Usage.Trusted || len(v.h.Units) == 0 {
		return 0
	}
	seenUpTo := v.h.Units[len(v.h.Units)-1].Start
	seen := v.h.Fixed
	for i := range seenUpTo {
		seen += v.tokensOf(i)
	}
	ignored := v.reasoning(v.entry.Usage.Ignores, seenUpTo)
	return ignored + int((1-min(cmp.Or(v.entry.Seen, 1), 1))*float64(seen-ignored))
}

func (v *View) tokensOf(i int) int {
	if v.Plan != nil && i < len(v.Plan.Fates) {
		return v.Plan.Fates[i].Tokens
	}
	return v.message(i).Tokens
}

// reasoning returns the view's tokens of some reasoning, in the messages before end.
func (v *View) reasoning(which Reasoning, end int) (total int) {
	included := which == AllReasoning
	for i := range slices.Backward(v.h.Messages) {
		m := v.message(i)
		included = included || which == PastReasoning && m.Role == history.User
		if included && i < end && v.tokensOf(i) >= m.Tokens {
			total += m.ReasoningTokens
		}
	}
	return total
}

// Learn notes how the upstream counted the present view.
func (v *View) Learn(usage turn.Usage) {
	v.LearnCache(usage, v.Tokens)
	reported := int(models.Reported(usage.Input, usage.CacheRead, usage.CacheWrite, 0, 0).Input)
	if v.settings.Ratio != 0 || !usage.Reported || usage.Hosted || reported == 0 || v.Tokens < minSample {
		return
	}
	if ratio := float64(reported) / float64(v.Tokens); ratio >= nearOne {
		v.entry.Usage = Usage{Truncates: v.entry.Usage.Truncates}
		v.setRatio(max(ratio, 1))
	} else if v.entry.Usage.Truncates {
		v.entry.Seen = 0
	} else {
		v.learnLess(v.explain(reported))
	}
}

// learnLess takes a count that is far below winnow's. A server that silently
// drops what passes its window reports such counts too, but they stand still
// while the prompt grows. So a count is trusted if reasoning explains it, or
// once it has grown with the prompt.
func (v *View) learnLess(now Usage) {
	last, ratio := v.entry.Usage, float64(now.Reported)/float64(now.Counted)
	grown := float64(now.Counted - last.Counted)
	switch {
	case last.Counted == 0, last.Ignores != now.Ignores, v.Compacted, grown < 0: // the two do not compare
		now.Trusted = ratio >= nearOne || last.Trusted && v.Compacted
	case grown < minGrowth*float64(last.Counted):
		return
	case float64(now.Reported-last.Reported) < grown*min(ratio, 1)/2:
		v.entry.Usage, v.entry.Seen = Usage{Truncates: true}, 0
		return
	default:
		now.Trusted = true
	}
	v.entry.Usage = now
	if ratio >= nearOne || !now.Trusted {
		ratio = max(ratio, 1)
	}
	v.setRatio(ratio)
}

// explain chooses the reasoning to leave out of winnow's count that brings it
// nearest to the upstream's.
func (v *View) explain(reported int) (best Usage) {
	distance := func(u Usage) float64 { return math.Abs(math.Log(float64(reported) / float64(u.Counted))) }
	for _, ignores := range []Reasoning{NoReasoning, PastReasoning, AllReasoning} {
		guess := Usage{Ignores: ignores, Counted: max(v.Tokens-v.reasoning(ignores, len(v.h.Messages)), 1), Reported: reported}
		if best.Counted == 0 || distance(guess) < distance(best) {
			best = guess
		}
	}
	return best
}

func (v *View) setRatio(ratio float64) {
	ratio = math.Ceil(100*min(max(ratio, minRatio), maxRatio)) / 100
	if known := cmp.Or(v.entry.Seen, 1); ratio > known || ratio < known-ratioSlack {
		v.entry.Seen = ratio
	}
	if v.entry.Seen == 1 {
		v.entry.Seen = 0
	}
}
