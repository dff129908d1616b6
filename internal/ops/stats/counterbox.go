package stats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"winnow/internal/store"
)

// A counterBox holds increments until the store has taken them.
//
// Adding twice would count twice, and a call that timed out may have been
// applied. So each write to a set also adds 1 to a marker that only this process
// touches, and after a failure the marker tells whether the write arrived.
type counterBox struct {
	marker string
	sets   map[string]*counterSet
}

type counterSet struct {
	expires  time.Time
	waiting  map[string]int64
	doubtful map[string]int64 // sent, with no answer
	writes   int64            // the marker's value, were doubtful not applied
}

func newCounterBox(writer string) counterBox {
	return counterBox{marker: "writer/" + writer, sets: map[string]*counterSet{}}
}

func (b *counterBox) add(name string, expires time.Time, field string, by int64) {
	if b.sets[name] == nil {
		b.sets[name] = &counterSet{expires: expires, waiting: map[string]int64{}}
	}
	b.sets[name].waiting[field] += by
}

// prune forgets the sets that no reader asks for any more.
func (b *counterBox) prune(now time.Time) {
	maps.DeleteFunc(b.sets, func(_ string, set *counterSet) bool { return !set.expires.After(now) })
}

func (b *counterBox) send(ctx context.Context, counters store.Counters) error {
	for name, set := range b.sets {
		if err := b.sendSet(ctx, counters, name, set); err != nil {
			return fmt.Errorf("adding to counters: %w", err)
		}
	}
	return nil
}

func (b *counterBox) sendSet(ctx context.Context, counters store.Counters, name string, set *counterSet) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keep := max(time.Until(set.expires), time.Minute)
	if set.doubtful != nil {
		// The doubtful write may still be queued, as behind a slow disk. Once
		// this empty one is through, it has either arrived or is lost.
		if err := counters.Add(ctx, keep, store.Increment{Set: name, Field: b.marker}); err != nil {
			return err
		}
		stored, err := counters.Counts(ctx, name)
		if err != nil {
			return err
		}
		if !b.arrived(set, stored) {
			addCounts(set.waiting, set.doubtful)
		}
		set.doubtful, set.writes = nil, stored[b.marker]
	}
	if len(set.waiting) == 0 {
		return nil
	}
	increments := []store.Increment{{Set: name, Field: b.marker, By: 1}}
	for field, by := range set.waiting {
		increments = append(increments, store.Increment{Set: name, Field: field, By: by})
	}
	err := counters.Add(ctx, keep, increments...)
	switch {
	case errors.Is(err, store.ErrUnavailable): // not tried
		return err
	case err != nil:
		set.doubtful = set.waiting
	default:
		set.writes++
	}
	set.waiting = map[string]int64{}
	return err
}

func (b *counterBox) arrived(set *counterSet, stored map[string]int64) bool {
	return stored[b.marker] > set.writes
}

// overlay returns a set's stored counts together with those still to be stored.
func (b *counterBox) overlay(name string, stored map[string]int64) map[string]int64 {
	counts := map[string]int64{}
	addCounts(counts, stored)
	if set := b.sets[name]; set != nil {
		addCounts(counts, set.waiting)
		if !b.arrived(set, stored) {
			addCounts(counts, set.doubtful)
		}
	}
	return counts
}

func addCounts(into, from map[string]int64) {
	for field, by := range from {
		into[field] += by
	}
}
