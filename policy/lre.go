package policy

import (
	"cmp"
	"slices"

	"winnow/internal/history/prose"
)

// selectLRE is the policy of the LRE paper (arXiv 2606.20954). It keeps the recent window
// first. It then keeps whole units, best first, and skips any unit that does not fit.
func selectLRE(d *draft) {
	d.keepBasics()
	if prose.IsChat(d.h) {
		// For a chat, the paper ranks units by their chance of being needed, without dividing by
		// their size.
		d.keepBest(d.unitChances(d.policy.weights.ScoreChat(d.scored())))
	} else {
		d.keepBest(d.perToken(d.policy.weights.ScoreUnits(d.scored())))
	}
}

// unitChances returns each unit's chance of being needed, which is the highest chance of any
// message in the unit.
func (d *draft) unitChances(ofMessages []float64) []float64 {
	chances := make([]float64, len(d.h.Units))
	for u, unit := range d.h.Units {
		chances[u] = slices.Max(ofMessages[unit.Start:unit.End])
	}
	return chances
}

func (d *draft) perToken(ofUnits []float64) []float64 {
	for u, unit := range d.h.Units {
		ofUnits[u] /= float64(max(unit.Tokens, 1))
	}
	return ofUnits
}

// keepBest keeps units whole, highest score first. Of two units with the same score, the
// newer goes first.
func (d *draft) keepBest(scores []float64) {
	order := make([]int, len(scores))
	for u := range order {
		order[u] = u
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), b-a) })
	for _, unit := range order {
		d.raise(unit, whole, 0)
	}
}
