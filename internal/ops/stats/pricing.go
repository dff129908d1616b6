package stats

import (
	"cmp"
	"net/http"

	"winnow/config"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// A pricing finds the prices of one request's calls. A request's figures have
// one currency, which is that of its last round.
type pricing struct {
	config *config.Config
	record *turn.Record
	last   models.Model
}

func newPricing(settings *config.Config, record *turn.Record) pricing {
	p := pricing{config: settings, record: record}
	var usage turn.Usage
	if n := len(record.Rounds); n > 0 {
		usage = record.Rounds[n-1].Usage
	}
	p.last = p.of(usage)
	return p
}

// of returns the model that served a call, at that call's prices.
func (p pricing) of(usage turn.Usage) models.Model {
	model := p.config.Model(cmp.Or(usage.Fallback, p.record.Model))
	if model.Source == models.Guessed && usage.Model != "" { // a deployment's own name says nothing
		model = p.config.Model(usage.Model)
	}
	if p.record.Unbilled { // list prices would show money that nobody paid
		return models.Model{Name: model.Name, CacheTTL: model.CacheTTL, Price: models.Typical(1), Currency: models.Guess, Source: models.Guessed}
	}
	return model.For(usage.Service(p.record.Start))
}

// chargeExtra charges what a call used beyond its own counts, and returns the cost.
func (p pricing) chargeExtra(f *Figures, usage turn.Usage) int64 {
	before := f[Cost]
	for _, extra := range usage.Extra {
		extra.Usage.Fallback, extra.Usage.Model = extra.Model, cmp.Or(extra.Model, usage.Model)
		if model := p.of(extra.Usage); model.Currency == p.last.Currency {
			charge(f, extra.Usage.Bill(), model)
		} else {
			f[UnpricedCalls]++
		}
	}
	return f[Cost] - before
}

// chargeForwarded prices a request that winnow only forwarded, which costs the
// same with winnow as without.
func (p pricing) chargeForwarded(f *Figures) {
	priced := false
	for _, round := range p.record.Rounds {
		if succeeded(round.Status) && reported(round) {
			charge(f, round.Usage.Bill(), p.last)
			p.chargeExtra(f, round.Usage)
			priced = true
		}
	}
	f[BaselineCost] = f[Cost]
	if accepted := succeeded(p.record.Status) || p.record.Status == http.StatusSwitchingProtocols; accepted && p.record.Billed && !priced {
		f[UnpricedCalls]++
	}
}
