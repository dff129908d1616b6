package stats

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"winnow/internal/models"
)

const day = 24 * time.Hour

// A grain is one resolution at which figures are kept. A set of counters covers
// a span, and its fields are named BUCKET/MODE/NAME, with the names of [Totals].
type grain struct{ bucket, span, keep time.Duration }

var (
	byMinute = grain{time.Minute, time.Hour, 2 * time.Hour}
	byHour   = grain{time.Hour, day, 8 * day}
	byDay    = grain{day, 30 * day, 370 * day}
)

// totalSeries names the counters of all requests together.
const totalSeries = "series"

// Each replica that sees a client's compaction adds to the same field, so these
// fields are counted and not summed.
const eventPrefix = "event-"

const (
	liveMode     = "live"
	observedMode = "observed"
)

// locate returns the set and the bucket for a time, and when the set's span ends.
func (g grain) locate(series string, unix int64) (set string, bucket int64, end time.Time) {
	size, span := int64(g.bucket.Seconds()), int64(g.span.Seconds())
	return fmt.Sprintf("%s/%s/%d/%d", storedVersion, series, size, unix/span), unix % span / size, time.Unix((unix/span+1)*span, 0)
}

func (p *pendingCounters) addAt(series string, at minute, name string, by int64) {
	mode := liveMode
	if at.observed {
		mode = observedMode
	}
	for _, g := range []grain{byMinute, byHour, byDay} {
		set, bucket, end := g.locate(series, at.unix)
		p.add(set, end.Add(g.keep), fmt.Sprintf("%d/%s/%s", bucket, mode, name), by)
	}
}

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
func (s *Summary) showIn(wanted []string) {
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

// A Summary is the figures of a period, in total and over time.
type Summary struct {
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

func (r *Recorder) summary(ctx context.Context, p period, now time.Time, currency ...string) (Summary, error) {
	s := Summary{
		Bucket:    Bucket{Start: time.Unix(p.start(now), 0).UTC(), Live: &Sum{all: Totals{}}, Observed: &Sum{all: Totals{}}},
		Observing: r.config.Observe, BucketSeconds: int64(p.grain.bucket.Seconds()), Series: make([]Bucket, p.buckets),
		Prices: r.config.Prices.General(), Listen: r.config.Listen,
	}
	for i := range s.Series {
		s.Series[i].Start = s.Start.Add(time.Duration(i) * p.grain.bucket)
	}
	events := map[string]bool{}
	var err error
	s.Warning, err = r.readSeries(ctx, totalSeries, p, now, func(bucket int64, mode, name string, value int64) {
		if strings.HasPrefix(name, eventPrefix) {
			value = oneIf(!events[name])
			events[name] = true
			name = ClientCompactions.String()
		}
		s.add(mode, name, value)
		s.Series[bucket].add(mode, name, value)
	})
	s.showIn(currency)
	return s, err
}

// readSeries visits a period's counts, stored or pending. The warning is set if
// the stored ones could not be read.
func (r *Recorder) readSeries(ctx context.Context, series string, p period, now time.Time,
	visit func(bucket int64, mode, name string, value int64),
) (warning string, err error) {
	size, first := int64(p.grain.bucket.Seconds()), p.start(now)
	err = r.withPending(ctx, func() error {
		for unix := first; unix <= now.Unix(); {
			set, inSet, end := p.grain.locate(series, unix)
			for field, value := range r.counters.overlay(set, r.storedCounts(ctx, set, &warning)) {
				number, rest, _ := strings.Cut(field, "/")
				mode, name, _ := strings.Cut(rest, "/")
				bucket, err := strconv.ParseInt(number, 10, 64) // a writer's marker is no number
				bucket += (unix-first)/size - inSet
				if err == nil && bucket >= 0 && bucket < p.buckets {
					visit(bucket, mode, name, value)
				}
			}
			unix = end.Unix()
		}
		return nil
	})
	return warning, err
}

// storedCounts returns nothing once a read has failed, and says so in warning.
func (r *Recorder) storedCounts(ctx context.Context, set string, warning *string) map[string]int64 {
	if *warning != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	counts, err := r.store.Counts(ctx, set)
	if err != nil {
		*warning = fmt.Sprintf("The store did not answer (%v), so these are only the figures that this replica has yet to write.", err)
	}
	return counts
}

// learnOfCache takes over from other processes that the upstream has a cache, as
// the first request after a restart may be a compaction that reads none.
func (r *Recorder) learnOfCache(ctx context.Context) {
	if len(r.config.Upstreams) > 0 {
		return // the totals do not say which of them it was
	}
	s, err := r.summary(ctx, periods["day"], time.Now())
	if err == nil && s.Live.Figures[CacheHits]+s.Observed.Figures[CacheHits] > 0 {
		r.caches.Store("", true)
	}
}
