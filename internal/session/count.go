package session

import (
	"cmp"
	"math"
	"slices"

	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// The budget is in the upstream's tokens, and each reply's usage shows how the upstream
// counts. If the upstream counts more tokens than winnow does, winnow shrinks the budget
// by that ratio. If the upstream counts fewer, the budget stays the same, and winnow
// lowers its own count of the view's tokens. This reduction is called the discount, and
// applies only to the text that the upstream has already counted. The discount lets the
// present view grow for longer before a compaction. New text and new plans get no
// discount, because the upstream has not counted them yet.

const (
	// A prompt of fewer than minSample tokens is mostly the chat template (the text that
	// the server puts around messages), so winnow learns no ratio from it.
	minSample          = 500
	minRatio, maxRatio = 0.2, 8
	// A ratio between nearOne and 1 is taken as 1, since winnow's estimate of the chat
	// template may be off by that much.
	nearOne = 0.85
	// The ratio is lowered only if it has fallen by more than ratioSlack. Each change of
	// the ratio costs a write to the journal.
	ratioSlack = 0.03
	// minGrowth is the share by which a prompt must grow before winnow checks whether
	// the upstream's count grew with it.
	minGrowth = 0.03
	// If the upstream's count stops growing while the prompt grows, winnow may treat that
	// count as the server's window. winnow does so only if the upstream's count is at
	// least minWindow tokens, and is at least minTruncated times winnow's own count.
	minWindow, minTruncated = 2000, 0.4
)

// budgetAt converts the budget to winnow's tokens, using the given learned ratio of the
// upstream's count to winnow's count.
func (v *View) budgetAt(learned float64) int {
	return max(int(float64(v.settings.Budget)/cmp.Or(v.settings.Ratio, max(learned, 1))), v.least)
}

// leastBudget returns the lowest value that a guessed budget may have. With that budget,
// the newest turn never has to be shortened. The value is the sum of the head (the tools
// and the messages before the model's first turn), the pinned units, the largest pair of
// units, and some room to work. A pair is a unit together with the nearest earlier unit
// that holds a message from the person. The value never falls as a history grows. It rises
// in large jumps so that it changes seldom: each change of the budget alters the view's
// beginning, which the provider must then cache again.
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

// The method "limited" lowers a budget to the size that the upstream is known to accept.
func (v *View) limited(budget int) int { return min(budget, cmp.Or(v.entry.Limit, budget)) }

// budget returns how many tokens a new plan and recalled text may fill.
func (v *View) budget() int { return v.limited(v.budgetAt(v.entry.Seen)) }

// plannedBudget returns the budget under which the present plan was made.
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

// reasoning returns how many tokens of the chosen kind of reasoning the view has. It
// counts only the messages whose index is less than the argument "end".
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

// Learn reads a reply's usage to find out how the upstream counted the present view.
func (v *View) Learn(usage turn.Usage) {
	v.LearnCache(usage, v.Tokens)
	reported := int(models.Reported(usage.Input, usage.CacheRead, usage.CacheWrite, 0, 0).Input)
	if v.settings.Ratio != 0 || !usage.Reported || usage.Hosted || reported == 0 || v.Tokens < minSample {
		return
	}
	if ratio := float64(reported) / float64(v.Tokens); ratio >= nearOne {
		v.entry.Usage = Undercount{Truncates: v.entry.Usage.Truncates}
		v.setRatio(max(ratio, 1))
	} else if v.entry.Usage.Truncates {
		v.entry.Seen = 0
	} else {
		v.learnLess(v.explain(reported))
	}
}

// learnLess handles a reply in which the upstream counted far fewer tokens than winnow
// did. The upstream's count may be true. Or the server may silently drop the text that
// exceeds its window, in which case its counts stop growing while the prompt grows. So a
// low count is trusted in only two cases: the gap is explained by reasoning that the
// upstream does not count, or the count has grown with the prompt.
func (v *View) learnLess(now Undercount) {
	last, ratio := v.entry.Usage, float64(now.Reported)/float64(now.Counted)
	grown := float64(now.Counted - last.Counted)
	switch {
	case last.Counted == 0, last.Ignores != now.Ignores, v.Compacted, grown < 0: // the two counts cannot be compared
		now.Trusted = ratio >= nearOne || last.Trusted && v.Compacted
	case grown < minGrowth*float64(last.Counted):
		return
	case float64(now.Reported-last.Reported) < grown*min(ratio, 1)/2:
		v.entry.Usage, v.entry.Seen = Undercount{Truncates: true}, 0
		// Ollama behind a gateway cannot be asked for its window, but its counts stop
		// growing at the window's size. A count that is tiny, or far below the prompt's
		// size, is more likely a gateway's mistake.
		window := max(last.Reported, now.Reported)
		if v.settings.Automatic && v.request.Format.Name() == "chat" && window >= minWindow && ratio >= minTruncated {
			v.entry.Limit = v.limited(window * 3 / 4)
		}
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

// explain guesses which reasoning the upstream leaves out of its count. It picks the
// guess that brings winnow's count nearest to the reported one.
func (v *View) explain(reported int) (best Undercount) {
	distance := func(u Undercount) float64 { return math.Abs(math.Log(float64(reported) / float64(u.Counted))) }
	for _, ignores := range []Reasoning{NoReasoning, PastReasoning, AllReasoning} {
		guess := Undercount{Ignores: ignores, Counted: max(v.Tokens-v.reasoning(ignores, len(v.h.Messages)), 1), Reported: reported}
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
