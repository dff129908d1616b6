package policy

import (
	"slices"

	"winnow/internal/history/work"
)

// openTurns gives the person's turns their true shape, newest first and within
// some tokens: the request, one small real step whose result takes the record of
// the work, and the model's whole answer. The others stay folded into a note.
func (d *draft) openTurns(log *work.Log, tokens int) {
	spare := max(d.left()-tokens, 0)
	carries := func(unit int) bool {
		_, found := slices.BinarySearch(d.carrying, unit)
		return found
	}
	misleading := map[int]bool{}
	for _, step := range log.Steps {
		if step.Kind == work.Plan && step != log.PlanStep || step.Changes() && (step.Changed || step.ReplacedBy != nil || step.Status == work.Failed) {
			misleading[step.Unit] = true
		}
	}
	for last := d.newest() - 1; last >= 0; last-- {
		if d.kept(last) {
			continue
		}
		first := last
		for !d.kept(first-1) && !carries(first-1) {
			first--
		}
		// One long answer must not keep many short turns folded.
		limit := spare + max(d.left()-spare, 0)/3
		host := -1
		if !d.kept(first-1) || !d.endsInOutput(first-1) {
			host = d.smallStep(first, last, misleading)
		}
		if host >= 0 {
			d.raise(host, bare, limit)
		} else if carries(last) {
			d.raise(last, bare, limit)
		}
		last = first
	}
}

// smallStep returns a unit near the start of a stretch that costs little and can
// take its record, or -1. The first is best, as then all the record follows it.
func (d *draft) smallStep(first, last int, misleading map[int]bool) int {
	const (
		tried      = 12
		lateCost   = 200 // tokens that it is worth to keep the record in order
		staleCost  = 400
		perLateOne = 5
	)
	best, least := -1, 0
	for unit := first; unit <= last && unit < first+tried; unit++ {
		if !d.endsInOutput(unit) {
			continue
		}
		cost := d.cost(unit, bare)
		if unit > first {
			cost += lateCost + perLateOne*(unit-first)
		}
		if misleading[unit] {
			cost += staleCost
		}
		if best < 0 || cost < least {
			best, least = unit, cost
		}
	}
	return best
}
