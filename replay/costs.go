package replay

import (
	"math"
	"time"

	"winnow/internal/models"
	"winnow/internal/turn"
)

// A cost is what some calls cost, and would have through winnow.
type cost struct {
	Cost            float64 `json:"cost"`
	WithWinnow      float64 `json:"with_winnow"`
	InputCost       float64 `json:"input_cost"`
	InputWithWinnow float64 `json:"input_with_winnow"`
}

func (c *cost) add(more cost) {
	c.Cost += more.Cost
	c.WithWinnow += more.WithWinnow
	c.InputCost += more.InputCost
	c.InputWithWinnow += more.InputWithWinnow
}

// bill returns the cost with winnow as a share of that without.
func (c cost) bill() float64 { return orOne(share(c.WithWinnow, c.Cost)) }

// costs is by currency, as different ones are never added.
type costs map[string]cost

func (c costs) charge(model *models.Model, was, now models.Bill) {
	sum := c[model.Currency]
	next := cost{Cost: model.Cost(was), WithWinnow: model.Cost(now)}
	was.Output, now.Output = 0, 0
	next.InputCost, next.InputWithWinnow = model.Cost(was), model.Cost(now)
	sum.add(next)
	c[model.Currency] = sum
}

// bill returns the highest of the currencies' bills.
func (c costs) bill() float64 {
	if len(c) == 0 {
		return 1
	}
	highest := 0.0
	for _, one := range c {
		highest = max(highest, one.bill())
	}
	return highest
}

// A meter prices a run's steps through winnow. A view grows as the real prompts
// did, and its cache fails where theirs did, so an untouched run costs exactly
// what it really cost.
type meter struct {
	*actual
	costs costs

	untouchedAt time.Time // of the last step before any compaction

	size      float64 // the upstream's count of the last prompt
	compacted bool    // at some step so far
	moved     bool    // at the next step
	next      float64 // the size of that prompt
	shared    float64 // how much of it began the last one
}

// compact takes the logged tokens of a new view, and those that it shares with
// the one before. With none, the tools have changed, and they lead a prompt.
func (m *meter) compact(tokens, shared int) {
	m.compacted, m.moved, m.next, m.shared = true, true, m.viewSize(tokens), 0
	if shared > 0 {
		m.shared = m.viewSize(shared)
	}
}

func (m *meter) viewSize(tokens int) float64 { return m.unlogged + m.kept*float64(tokens) }

// charge prices a step whose view has so many logged tokens, and returns the
// usage that the upstream would have reported.
func (m *meter) charge(c call, tokens int) turn.Usage {
	size, read := m.size+c.growth, max(m.size-c.missed, min(c.bill.Read, m.opening))
	switch {
	case !m.compacted: // the client sees what it saw, and so shrinks its history where it did
		size, read, m.untouchedAt = c.bill.Input, c.bill.Read, c.time
	case m.moved:
		size, read = m.next, min(read, m.shared)
	default: // a client that drops old reasoning cannot take it from this view again
		size = max(size, m.unlogged+min(m.ratio, 1)*float64(tokens))
	}
	m.size, m.moved = size, false
	bill := c.bill.Resized(size, read)
	if !c.unbilled {
		m.costs.charge(c.model, c.bill, bill)
	}
	return turn.Usage{Reported: true, CacheReported: true, Input: int(math.Round(size)), CacheRead: int(bill.Read)}
}

// chargeSummaries prices the client's own compactions. winnow's call no model,
// and take their place from its first on.
func (m *meter) chargeSummaries() {
	for _, c := range m.summaries {
		var now models.Bill
		if !m.compacted || c.time.Before(m.untouchedAt) {
			now = c.bill
		}
		m.costs.charge(c.model, c.bill, now)
	}
}
