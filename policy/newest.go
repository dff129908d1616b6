package policy

import (
	"cmp"
	"slices"

	"winnow/internal/history/plan"
)

// keepNewest keeps the newest unit whole if the budget allows it at all.
// Otherwise its observations share its part of the target.
func (d *draft) keepNewest() {
	newest := d.newest()
	note := offerTokens(d.h, d.terms.Offer) - toolTokens(d.h, d.terms.Offer)
	if d.used+d.cost(newest, whole)+note <= d.target.limit {
		d.apply(newest, whole)
		return
	}
	d.apply(newest, bare)

	var observations []int
	room := d.target.newest
	for i := d.h.Units[newest].Start; i < d.h.Units[newest].End; i++ {
		if d.fates[i].Action == plan.Stub {
			observations = append(observations, i)
		}
		room -= d.fates[i].Tokens
	}
	room = min(room, d.target.total-d.used-note)
	// Smallest first, so that what a short one leaves goes to the longer ones.
	slices.SortStableFunc(observations, func(a, b int) int {
		return cmp.Compare(d.h.Messages[a].Tokens, d.h.Messages[b].Tokens)
	})
	for n, i := range observations {
		before := d.fates[i].Tokens
		d.set(i, d.cutTo(i, before+max(room, 0)/(len(observations)-n)))
		room -= d.fates[i].Tokens - before
	}
	d.forms[newest] = whole // no selector changes it
}
