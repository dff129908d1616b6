package stats

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// A costing prices one request twice: with winnow and without. One of the two
// happened and the other is a model. The model reads nothing but the request's
// own record, so replicas agree, and where that is not enough it leans against
// winnow.
type costing struct {
	record *turn.Record
	model  models.Model // at the prices of the last round
	prices pricing
	caches bool // the upstream is known to have a cache

	// Parts of the history, as shares of its tokens.
	opening float64 // the tools and the head, which no plan changes
	fresh   float64 // what the previous request did not have

	lastReply float64 // the tokens of the model's previous message
}

func newCosting(record *turn.Record, prices pricing, caches bool) costing {
	h := record.History
	c := costing{record: record, model: prices.last, prices: prices, caches: caches, opening: 1, fresh: 1}
	if len(h.Units) == 0 {
		return c
	}
	total, newest := float64(max(h.Tokens(), 1)), h.Units[len(h.Units)-1]
	c.opening, c.fresh = float64(h.Prefix(0).Tokens())/total, float64(newest.Tokens)/total
	for _, m := range h.Messages[newest.Start:newest.End] {
		if m.Role == history.Model {
			c.lastReply += float64(m.Tokens)
		}
	}
	return c
}

func (c costing) addTo(f *Figures) {
	var first, last models.Bill
	var reference *turn.Round // the first round that was answered
	answered := false
	for i, round := range c.record.Rounds {
		if !succeeded(round.Status) {
			continue
		}
		if reported(round) {
			last = round.Usage.Bill()
			f[CacheHits] |= oneIf(last.Read > 0)
			f[CountedByWinnow] += int64(round.Sent)
			f[CountedByUpstream] += int64(last.Input)
		} else {
			last = c.guess(round, last)
			f[EstimatedSteps] = 1
		}
		if reference == nil {
			first, reference = last, &c.record.Rounds[i]
		}
		answered = !round.Hidden()
		model := c.prices.of(round.Usage)
		if model.Currency != c.model.Currency { // such as a round in a tier with no known price
			model, f[EstimatedSteps] = c.model, 1
		}
		extra := c.prices.chargeExtra(f, round.Usage)
		if !round.Hidden() {
			f[BaselineCost] += extra // it would have been billed without winnow too
		} else {
			f[TokensHidden] += int64(round.Sent)
			f[RecallTokens] += int64(last.Input + last.Output)
			f[RecallCost] += costOf(last, model) + extra
		}
		if !c.record.Observed {
			charge(f, last, model)
		}
	}
	// Hidden rounds that led to no answer bought nothing. An answer that the
	// client left unread would have been billed without winnow too.
	if !answered {
		return
	}
	ratio := first.Input / float64(max(reference.Sent, 1))
	if c.record.Observed {
		f[BaselineCost] += costOf(first, c.model)
		view := c.withWinnow(first, ratio)
		charge(f, view, c.model)
		f[RereadCost] = c.rereadCost(view, ratio)
		f[Cost] += f[RereadCost]
		if c.record.TokensSent != c.record.TokensIn {
			f[EstimatedSteps] = 1
		}
		return
	}
	first.Output, first.Searches = last.Output, last.Searches
	whole := c.withoutWinnow(*reference, first, ratio)
	f[RereadCost] = min(c.rereadCost(whole, ratio), costOf(whole, c.model))
	f[BaselineCost] += costOf(whole, c.model) - f[RereadCost]
}

func (c costing) rereadCost(prompt models.Bill, ratio float64) int64 {
	return costOf(c.record.Reread.Bill(prompt, ratio), c.model)
}

func charge(f *Figures, b models.Bill, model models.Model) {
	f[InputTokens] += int64(math.Round(b.Input))
	f[CacheReadTokens] += int64(math.Round(b.Read))
	f[CacheWriteTokens] += int64(math.Round(b.Write))
	f[OutputTokens] += int64(math.Round(b.Output))
	f[Cost] += costOf(b, model)
}

func costOf(b models.Bill, model models.Model) int64 {
	return int64(math.Round(model.Cost(b) * moneyScale))
}

// reported is false for a usage of zero too, which some servers send as a placeholder.
func reported(round turn.Round) bool {
	return round.Usage.Reported && (round.Usage.Input > 0 || round.Usage.CacheRead > 0)
}

func succeeded(status int) bool { return status >= 200 && status < 300 }

// guess bills a round without usage, as on a stream that asked for none: by
// winnow's count, on a cache that never expires, with a reply like the last.
func (c costing) guess(round turn.Round, previous models.Bill) models.Bill {
	sent, full := float64(round.Sent), float64(c.record.TokensIn)
	read := sent - c.fresh*full
	switch {
	case previous.Input > 0:
		read = previous.Input
	case c.record.Compacted && !c.record.Observed:
		read = c.surviving() * full
	}
	bill := models.Cached(sent, read)
	bill.Output = c.lastReply
	return bill
}

// surviving returns the share of the history that stays cached through a
// compaction. The first one adds the recall tools, which precede everything.
func (c costing) surviving() float64 {
	if c.record.Plan != nil && c.record.Plan.Offer == plan.ByTool && c.record.FirstCut {
		return 0
	}
	return c.opening
}

// withoutWinnow models the whole history's bill from the view's.
func (c costing) withoutWinnow(round turn.Round, view models.Bill, ratio float64) models.Bill {
	full := float64(c.record.TokensIn) * ratio
	if c.record.Rescued && view.Read > 0 { // without the pings, the cache would have expired
		cold := models.Cached(full, 0)
		cold.Output, cold.Searches = view.Output, view.Searches
		if view.WriteHour > 0 {
			cold.WriteHour = cold.Write
		}
		return cold
	}
	if round.Sent == c.record.TokensIn && c.record.Plan == nil {
		return view
	}
	read := view.Read
	switch {
	case c.record.Verdict.Cause == plan.CacheExpired: // the whole history would have missed too
	case c.record.Compacted && (c.caches || !reported(round)):
		// The miss is winnow's doing: the whole history would have been warm.
		read = max(read, full*(1-c.fresh))
	case c.warm(view, full):
		read += full - view.Input
	}
	return view.Resized(full, read)
}

// warm reports whether the upstream still had the conversation in its cache,
// and not just an opening that other conversations keep there.
func (c costing) warm(view models.Bill, full float64) bool {
	opening, previous := c.opening*full, view.Input-c.fresh*full
	return view.Read > 0 && view.Read >= min(opening+(previous-opening)/4, 0.9*previous)
}

// withWinnow models the view's bill from the whole history's, for observe mode.
// It cannot know what the model would have recalled.
func (c costing) withWinnow(whole models.Bill, ratio float64) models.Bill {
	if c.record.TokensSent == c.record.TokensIn {
		return whole
	}
	view := float64(c.record.TokensSent) * ratio
	if c.record.Compacted {
		return whole.Resized(view, min(whole.Read, c.surviving()*whole.Input))
	}
	return whole.Resized(view, max(whole.Read-(whole.Input-view), min(whole.Read, c.opening*whole.Input)))
}
