package stats

import (
	"cmp"
	"context"
	"strings"
	"time"

	"winnow/internal/models"
)

// A period is the buckets up to and including the present one.
type period struct {
	grain   grain
	buckets int64
}

var periods = map[string]period{
	"hour": {byMinute, 60}, "day": {byHour, 24}, "week": {byHour, 7 * 24}, "month": {byDay, 30}, "year": {byDay, 365},
}

// start returns the Unix time at which the period's first bucket begins.
func (p period) start(now time.Time) int64 {
	size := int64(p.grain.bucket.Seconds())
	return (now.Unix()/size - p.buckets + 1) * size
}

// A Bucket is the figures of a stretch of time. What observe mode would have
// saved is never added to what was saved.
type Bucket struct {
	Start    time.Time `json:"start"`
	Live     *Sum      `json:"live,omitempty"`
	Observed *Sum      `json:"observed,omitempty"`
}

func (b *Bucket) add(mode, name string, value int64) {
	sum := &b.Live
	if mode == observedMode {
		sum = &b.Observed
	}
	if *sum == nil {
		*sum = &Sum{all: Totals{}}
	}
	(*sum).all.addNamed(name, value)
}

// showIn works out the sums, once all has been added.
func (b *Bucket) showIn(currency string) {
	for _, sum := range []*Sum{b.Live, b.Observed} {
		if sum != nil {
			*sum = sum.all.sumIn(currency)
		}
	}
}

// showIn gives the whole summary one currency: the wanted one if anything was
// priced in it, and otherwise the main one of the mode that is running.
func (s *PeriodSummary) showIn(wanted []string) {
	running, other := s.Live.all, s.Observed.all
	if s.Observing && len(other) > 0 || len(running) == 0 {
		running, other = other, running
	}
	s.Currency = running.mainCurrency()
	if len(wanted) > 0 && cmp.Or(running[wanted[0]], other[wanted[0]]) != (Figures{}) {
		s.Currency = wanted[0]
	}
	s.ByCurrency = map[string][]Money{liveMode: s.Live.all.money(), observedMode: s.Observed.all.money()}
	s.Bucket.showIn(s.Currency)
	for i := range s.Series {
		s.Series[i].showIn(s.Currency)
	}
}

// A PeriodSummary is the figures of a period, in total and over time.
type PeriodSummary struct {
	Bucket
	Currency      string             `json:"currency"`    // of the money in every bucket
	ByCurrency    map[string][]Money `json:"by_currency"` // under live and observed
	Observing     bool               `json:"observing"`
	Listen        string             `json:"listen"` // the main listener
	Prices        models.Price       `json:"prices"` // the general ones
	BucketSeconds int64              `json:"bucket_seconds"`
	Series        []Bucket           `json:"series"`
	// Warning is set when the stored figures could not be read.
	Warning string `json:"warning,omitempty"`
}

func (r *Recorder) summary(ctx context.Context, p period, now time.Time, currency ...string) PeriodSummary {
	s := PeriodSummary{
		Bucket:    Bucket{Start: time.Unix(p.start(now), 0).UTC(), Live: &Sum{all: Totals{}}, Observed: &Sum{all: Totals{}}},
		Observing: r.config.Observe, BucketSeconds: int64(p.grain.bucket.Seconds()), Series: make([]Bucket, p.buckets),
		Prices: r.config.Prices.General(), Listen: r.config.Listen,
	}
	for i := range s.Series {
		s.Series[i].Start = s.Start.Add(time.Duration(i) * p.grain.bucket)
	}
	events := map[string]bool{}
	s.Warning = r.readSeries(ctx, totalSeries, p, now, func(bucket int64, mode, name string, value int64) {
		if strings.HasPrefix(name, eventPrefix) {
			value = oneIf(!events[name])
			events[name] = true
			name = ClientCompactions.String()
		}
		s.add(mode, name, value)
		s.Series[bucket].add(mode, name, value)
	})
	s.showIn(currency)
	return s
}

// learnOfCache takes over from other processes that the upstream has a cache, as
// the first request after a restart may be a compaction that reads none.
func (r *Recorder) learnOfCache(ctx context.Context) {
	if len(r.config.Upstreams) > 0 {
		return // the totals do not say which of them it was
	}
	if s := r.summary(ctx, periods["day"], time.Now()); s.Live.Figures[CacheHits]+s.Observed.Figures[CacheHits] > 0 {
		r.caches.Store("", true)
	}
}
