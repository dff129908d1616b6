package catalog

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/typo"
	"winnow/internal/history"
	"winnow/internal/history/recall"
)

// The method "unknown" answers a question whose id does not exist. The answer lists the
// most similar ids of evicted messages. It never gives the text of one of those messages,
// because the wrong text would be worse than none.
func (c *Catalog) unknown(digits string) Answer {
	digits = digits[:min(len(digits), 16)]
	type candidate struct {
		id       string
		distance int
	}
	var candidates []candidate
	for _, i := range c.evicted() {
		id := c.History.ID(i)
		candidates = append(candidates, candidate{id, typo.Distance(digits, strings.TrimPrefix(id, history.IDMark))})
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	near := ""
	for _, candidate := range candidates[:min(len(candidates), 3)] {
		near += " " + candidate.id
	}
	return miss("the id %q does not exist; do not retry it. Nearest:%s. %s searches by words", digits, cmp.Or(near, " none"), recall.MetaTool)
}
