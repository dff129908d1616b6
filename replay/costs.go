package replay

import (
	"math"
	"time"

	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// A cost is what some calls cost, and would have through winnow.
type cost struct {
	Cost            float64 `json:"cost"`
	WithWinnow      float64 `json:"with_winnow"`
	InputCost       float64 `json:"input_cost"`
	InputWithWinnow float64 `json:"input_with_winnow"`

	was, now parts
}

func (c *cost) add(more cost) {
	c.was.add(more.was)
	c.now.add(more.now)
	c.Cost, c.WithWinnow = c.was.total(), c.now.total()
	c.InputCost, c.InputWithWinnow = c.Cost-c.was[output], c.WithWinnow-c.now[output]
}

// bill returns the cost with winnow as a share of that without.
func (c cost) bill() float64 { return orOne(share(c.WithWinnow, c.Cost)) }

// costs is by currency, as different ones are never added.
type costs map[string]cost

// charge adds what a call cost and would have cost. A call that only winnow
// makes, such as a ping, has empty parts for was.
func (c costs) charge(model *models.Model, was, now parts) {
	sum := c[model.Currency]
	sum.add(cost{was: was, now: now})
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

	warmed    bool    // pings have kept the cache through the pause before the next step
	reread    float64 // the tokens that the model has read again, and that its prompts hold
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
func (m *meter) charge(c call, tokens int, reread plan.Reread) turn.Usage {
	if m.warmed {
		c.missed = 0
	}
	size, read := m.size+c.growth, max(m.size-c.missed, min(c.bill.Read, m.opening))
	fresh, rewritten := c.growth, 0.0
	switch {
	case !m.compacted: // the client sees what it saw, and so shrinks its history where it did
		size, read, fresh, m.untouchedAt = c.bill.Input, c.bill.Read, c.fresh, c.time
		if m.warmed {
			read = max(read, size-fresh)
		}
	case m.moved:
		if m.size > 0 { // the view may have cut the new text, and its preamble is not new
			fresh = min(fresh, max(m.next-m.preamble, 0))
		}
		rewritten = min(read, m.next-fresh) - min(read, m.shared) // what the cache would still have held
		size, read = m.next, min(read, m.shared)
	default: // a client that drops old reasoning cannot take it from this view again
		size = max(size, m.unlogged+min(m.ratio, 1)*float64(tokens))
	}
	m.size, m.moved, m.warmed = size, false, false
	m.reread = m.kept * float64(reread.Carried+reread.New)
	bill := c.bill.Resized(size, read)
	if !c.unbilled {
		m.costs.charge(c.model, split(c.model, c.bill, m.preamble, c.fresh, 0), split(c.model, bill, m.preamble, fresh, rewritten))
		m.costs.charge(c.model, parts{}, parts{readingAgain: c.model.PriceAt(size).Cost(reread.Bill(bill, m.kept))})
	}
	return turn.Usage{Reported: true, CacheReported: true, Input: int(math.Round(size)), CacheRead: int(bill.Read), CacheWrite: int(bill.Write)}
}

// chargePings prices pings that repeat the last prompt.
func (m *meter) chargePings(model *models.Model, count int) {
	read := func(tokens float64) float64 {
		return float64(count) * model.PriceAt(m.size).Cost(models.Cached(tokens, tokens))
	}
	m.costs.charge(model, parts{}, parts{pings: read(m.size), readingAgain: read(m.reread)})
}

// chargeSummaries prices the client's own compactions. winnow's call no model,
// and take their place from its first on.
func (m *meter) chargeSummaries() {
	for _, c := range m.summaries {
		var now models.Bill
		if !m.compacted || c.time.Before(m.untouchedAt) {
			now = c.bill
		}
		m.costs.charge(c.model, whole(c.model, otherCalls, c.bill), whole(c.model, otherCalls, now))
	}
}
