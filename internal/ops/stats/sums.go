package stats

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"winnow/internal/store"
)

// A series is figures over time: those of all requests, or of one way to divide
// the spend. It has a table for each span of each grain. A row is one process's
// sum for one bucket, under the key "ID BUCKET/MODE/" and, in a division, the
// spender and a slash. Its value has the names of [Totals].
const (
	totalSeries = "series"

	liveMode     = "live"
	observedMode = "observed"

	// A compaction by a client has a row of its own, which every replica that
	// sees the compaction writes alike.
	eventPrefix = "event-"
)

const day = 24 * time.Hour

// A grain is one resolution at which figures are kept.
type grain struct{ bucket, span, keep time.Duration }

var (
	byMinute = grain{time.Minute, time.Hour, 2 * time.Hour}
	byHour   = grain{time.Hour, day, 8 * day}
	byDay    = grain{day, 30 * day, 370 * day}
	grains   = []grain{byMinute, byHour, byDay}
)

// locate returns the number of the span that holds a Unix time, and of the bucket within that span.
func (g grain) locate(unix int64) (span, bucket int64) {
	seconds := int64(g.span.Seconds())
	return unix / seconds, unix % seconds / int64(g.bucket.Seconds())
}

// end returns the Unix time at which a span ends.
func (g grain) end(span int64) int64 { return (span + 1) * int64(g.span.Seconds()) }

// table names a span's table. The name ends in the Unix time at which the table expires.
func (g grain) table(series string, span int64) string {
	return fmt.Sprintf("%s%s/%.0f/%d", store.SumTables, series, g.bucket.Seconds(), g.end(span)+int64(g.keep.Seconds()))
}

// A slot is what one sum counts. The zero spender stands for all requests.
type slot struct {
	spender
	grain    grain
	start    int64 // of the bucket, in Unix time
	observed bool
}

func (g grain) slot(of spender, at time.Time, observed bool) slot {
	return slot{of, g, at.Truncate(g.bucket).Unix(), observed}
}

// address returns where a row with the given id is kept for the slot.
func (s slot) address(id string) (table place, key string) {
	series, mode := totalSeries, liveMode
	if s.observed {
		mode = observedMode
	}
	span, bucket := s.grain.locate(s.start)
	key = fmt.Sprintf("%s %d/%s/", id, bucket, mode)
	if s.division != "" {
		series, key = "spend/"+s.division, key+url.PathEscape(s.name)+"/"
	}
	return place{table: s.grain.table(series, span)}, key
}

// A runningSum is this process's row for a slot.
type runningSum struct {
	table  place
	key    string
	totals Totals
}

// addToSeries counts figures at every grain. The caller holds the lock.
func (r *Recorder) addToSeries(of spender, at time.Time, observed bool, currency string, figures *Figures) {
	for _, g := range grains {
		s := g.slot(of, at, observed)
		sum := r.sums[s]
		if sum == nil {
			sum = &runningSum{totals: Totals{}}
			sum.table, sum.key = s.address(r.nextID())
			r.sums[s] = sum
		}
		sum.totals.add(currency, figures)
		r.queue(sum.table, sum.key, at, func() []byte { return encode(sum.totals) })
	}
}

// addEvent counts a compaction by a client. The caller holds the lock.
func (r *Recorder) addEvent(event uint64, at time.Time, observed bool) {
	name := fmt.Sprintf("%s%x", eventPrefix, event)
	for _, g := range grains {
		table, key := g.slot(spender{}, at, observed).address(name)
		r.queue(table, key, at, constant(fmt.Appendf(nil, `{%q:1}`, name)))
	}
}

// retireSums lets go of the sums whose buckets have ended. A request that began
// in such a bucket and is still open starts a new row.
func (r *Recorder) retireSums() {
	r.mu.Lock()
	defer r.mu.Unlock()
	past := time.Now().Add(-time.Minute)
	maps.DeleteFunc(r.sums, func(s slot, _ *runningSum) bool { return time.Unix(s.start, 0).Add(s.grain.bucket).Before(past) })
}

// dropExpiredSums ignores failures, since it runs again within the hour.
func (r *Recorder) dropExpiredSums(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tables, _ := r.store.TableNames(ctx, store.SumTables)
	for _, table := range tables {
		if expires, err := strconv.ParseInt(path.Base(table), 10, 64); err == nil && expires < time.Now().Unix() {
			_ = r.store.Drop(ctx, table)
		}
	}
}

// readSeries visits a period's counts, stored or pending. It returns a warning
// if the stored ones could not be read.
func (r *Recorder) readSeries(ctx context.Context, series string, p period, now time.Time, visit func(bucket int64, mode, name string, value int64)) (warning string) {
	g := p.grain
	firstSpan, firstBucket := g.locate(p.start(now))
	lastSpan, _ := g.locate(now.Unix())
	for span := firstSpan; span <= lastSpan; span++ {
		counts, err := r.spanCounts(ctx, series, g, span, warning == "")
		if err != nil {
			warning = fmt.Sprintf("The store did not answer (%v), so these are only this replica's latest figures.", err)
		}
		for field, value := range counts {
			number, rest, _ := strings.Cut(field, "/")
			mode, name, _ := strings.Cut(rest, "/")
			bucket, err := strconv.ParseInt(number, 10, 64) // the earlier counters have other fields too
			bucket += (span-firstSpan)*int64(g.span/g.bucket) - firstBucket
			if err == nil && bucket >= 0 && bucket < p.buckets {
				visit(bucket, mode, name, value)
			}
		}
	}
	return warning
}

// spanCounts adds up a span's rows under the fields BUCKET/MODE/NAME. Earlier
// releases kept counters with such fields, and those count too. After an error,
// or if askStore is false, only the pending rows count.
func (r *Recorder) spanCounts(ctx context.Context, series string, g grain, span int64, askStore bool) (counts map[string]int64, err error) {
	table := place{table: g.table(series, span)}
	rows, counts := r.unwritten(table), map[string]int64{}
	if askStore {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		var earlier map[string]int64
		earlier, err = r.store.Counts(ctx, fmt.Sprintf("%s/%s/%.0f/%d", storedVersion, series, g.bucket.Seconds(), span))
		if err == nil {
			maps.Copy(counts, earlier)
			rows, err = r.read(ctx, table)
		}
	}
	for key, value := range rows {
		var named map[string]int64
		if damage := json.Unmarshal(value, &named); damage != nil {
			err = fmt.Errorf("row %q: %w", key, damage)
		}
		_, field, _ := strings.Cut(key, " ")
		for name, count := range named {
			counts[field+name] += count
		}
	}
	return counts, err
}
