package proxytest

import (
	"slices"
	"sync"
	"time"
)

// timers are winnow's, on the clock of the upstream's cache.
type timers struct {
	mu      sync.Mutex
	pending []*timer
}

type timer struct {
	due time.Time
	run func()
}

func (u *Upstream) afterFunc(wait time.Duration, run func()) (stop func() bool) {
	added := &timer{u.Cache.Time().Add(wait), run}
	u.timers.mu.Lock()
	defer u.timers.mu.Unlock()
	u.timers.pending = append(u.timers.pending, added)
	return func() bool {
		u.timers.mu.Lock()
		defer u.timers.mu.Unlock()
		u.timers.pending = slices.DeleteFunc(u.timers.pending, func(t *timer) bool { return t == added })
		return true
	}
}

// Pause lets time pass for the cache and for every winnow in front of it. It
// returns once they have sent the pings that fall due meanwhile.
func (u *Upstream) Pause(length time.Duration) {
	end := u.Cache.Time().Add(length)
	for next := u.timers.takeFirst(end); next != nil; next = u.timers.takeFirst(end) {
		u.Cache.Advance(max(next.due.Sub(u.Cache.Time()), 0))
		next.run()
	}
	u.Cache.Advance(max(end.Sub(u.Cache.Time()), 0))
}

func (t *timers) takeFirst(before time.Time) *timer {
	t.mu.Lock()
	defer t.mu.Unlock()
	slices.SortStableFunc(t.pending, func(a, b *timer) int { return a.due.Compare(b.due) })
	if len(t.pending) == 0 || !t.pending[0].due.Before(before) {
		return nil
	}
	first := t.pending[0]
	t.pending = t.pending[1:]
	return first
}
