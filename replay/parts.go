package replay

import "winnow/internal/models"

// A part is one thing that a bill pays for.
type part int

const (
	preamble   part = iota // the system prompt and the tools, at every step
	oldHistory             // the rest of the prompt before, at the price of a cache read
	newText
	expired // what old text cost beyond a cache read, because the cache had lost it
	output
	otherCalls // the client's summaries, abandoned branches, advisors and searches

	// winnow's own costs.
	rewriting    // what old text cost beyond a cache read, because a compaction had moved it
	pings        // requests that keep the cache warm
	readingAgain // what the model fetches again after a compaction

	partCount
)

// partNames has each part's name in the JSON, and its label in a table.
var partNames = [partCount]struct{ name, label string }{
	preamble:     {"system_and_tools", "system prompt and tools"},
	oldHistory:   {"history", "history, at every step"},
	newText:      {"new_text", "new text"},
	expired:      {"expired_caches", "expired caches"},
	output:       {"output", "output"},
	otherCalls:   {"other_calls", "summaries and other calls"},
	rewriting:    {"rewriting", "winnow: rewriting the cache"},
	pings:        {"pings", "winnow: pings"},
	readingAgain: {"reading_again", "winnow: reading again"},
}

// parts is money, by what it paid for.
type parts [partCount]float64

func (p *parts) add(more parts) {
	for i, money := range more {
		p[i] += money
	}
}

func (p *parts) total() (sum float64) {
	for _, money := range p {
		sum += money
	}
	return sum
}

// whole puts all of a call's input in one part. Its output is output, so that
// the input's cost can be told apart.
func whole(model *models.Model, to part, bill models.Bill) (p parts) {
	p[output] = model.PriceAt(bill.Input).Cost(models.Bill{Output: bill.Output})
	p[to] += model.Cost(bill) - p[output]
	return p
}

// split divides the cost of a step. Its prompt begins with head tokens of system
// prompt and tools, and ends with fresh tokens that the prompt before did not
// have. Of the old tokens that were not read from the cache, rewritten are a
// compaction's doing.
func split(model *models.Model, bill models.Bill, head, fresh, rewritten float64) (p parts) {
	price := model.PriceAt(bill.Input)
	p[output], p[otherCalls] = price.Cost(models.Bill{Output: bill.Output}), price.Cost(models.Bill{Searches: bill.Searches})
	bill.Output, bill.Searches = 0, 0

	// What one token costs when it is read from the cache, and when it is not.
	hit, miss := price.Cost(models.Bill{Input: 1, Read: 1}), 0.0
	if bill.Input > bill.Read {
		miss = (price.Cost(bill) - hit*bill.Read) / (bill.Input - bill.Read)
	}
	old := min(max(bill.Input-fresh, bill.Read), bill.Input)
	head, rewritten = min(head, bill.Input), min(max(rewritten, 0), old-bill.Read)
	p[preamble] = hit*min(head, old) + miss*max(head-old, 0)
	p[oldHistory] = hit * max(old-head, 0)
	p[newText] = miss * (bill.Input - max(old, head))
	p[expired] = (miss - hit) * (old - bill.Read - rewritten)
	p[rewriting] = (miss - hit) * rewritten
	return p
}
