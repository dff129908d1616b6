package stats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"winnow/internal/store"
)

// pendingCounters holds increments until the store has taken them.
//
// Adding twice would count twice, and a call that timed out may have been
// applied. So each write to a set also adds 1 to a marker that only this process
// touches, and after a failure the marker tells whether the write arrived.
type pendingCounters struct {
	marker string
	sets   map[string]*counterSet
}

type counterSet struct {
	expires     time.Time
	waiting     map[string]int64
	unconfirmed map[string]int64 // sent, with no answer
	writes      int64            // the marker's value, were unconfirmed not applied
}

func (p *pendingCounters) add(name string, expires time.Time, field string, by int64) {
	if p.sets[name] == nil {
		p.sets[name] = &counterSet{expires: expires, waiting: map[string]int64{}}
	}
	p.sets[name].waiting[field] += by
}

func (p *pendingCounters) send(ctx context.Context, counters store.Counters) error {
	maps.DeleteFunc(p.sets, func(_ string, set *counterSet) bool { return time.Now().After(set.expires) })
	for name, set := range p.sets {
		if err := p.sendSet(ctx, counters, name, set); err != nil {
			return fmt.Errorf("adding to counters: %w", err)
		}
	}
	return nil
}

func (p *pendingCounters) sendSet(ctx context.Context, counters store.Counters, name string, set *counterSet) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keep := max(time.Until(set.expires), time.Minute)
	if set.unconfirmed != nil {
		// The unconfirmed write may still be queued, as behind a slow disk. Once
		// this empty one is through, it has either arrived or is lost.
		if err := counters.Add(ctx, keep, store.Increment{Set: name, Field: p.marker}); err != nil {
			return err
		}
		stored, err := counters.Counts(ctx, name)
		if err != nil {
			return err
		}
		if stored[p.marker] <= set.writes {
			addCounts(set.waiting, set.unconfirmed)
		}
		set.unconfirmed, set.writes = nil, stored[p.marker]
	}
	if len(set.waiting) == 0 {
		return nil
	}
	increments := []store.Increment{{Set: name, Field: p.marker, By: 1}}
	for field, by := range set.waiting {
		increments = append(increments, store.Increment{Set: name, Field: field, By: by})
	}
	err := counters.Add(ctx, keep, increments...)
	switch {
	case errors.Is(err, store.ErrUnavailable): // not tried
		return err
	case err != nil:
		set.unconfirmed = set.waiting
	default:
		set.writes++
	}
	set.waiting = map[string]int64{}
	return err
}

// overlay returns a set's stored counts together with those still to be stored.
func (p *pendingCounters) overlay(name string, stored map[string]int64) map[string]int64 {
	counts := map[string]int64{}
	addCounts(counts, stored)
	if set := p.sets[name]; set != nil {
		addCounts(counts, set.waiting)
		if stored[p.marker] <= set.writes {
			addCounts(counts, set.unconfirmed)
		}
	}
	return counts
}

func addCounts(into, from map[string]int64) {
	for field, by := range from {
		into[field] += by
	}
}
