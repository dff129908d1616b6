// Package bounded holds data within a limit in bytes: a least-recently-used
// cache, and files read whole.
package bounded

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is about what the list and the map spend on an entry.
const entryOverhead = 160

// A Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	// Dropped, if set before the first Put, is told of each value that the cache
	// gives up or does not take. It must not use the cache.
	Dropped func(V)

	limit int

	mu      sync.Mutex // guards the fields below
	used    int
	entries *simplelru.LRU[K, sized[V]]
}

type sized[V any] struct {
	value V
	size  int
}

// New returns a cache that holds at most limit bytes.
func New[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit, Dropped: func(V) {}}
	// The only error is for a count below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone sized[V]) {
		c.used -= gone.size
		c.Dropped(gone.value)
	})
	return c
}

// Get returns the value under key.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// Put stores a value of the given size, unless it would fill half the cache.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if size += entryOverhead; size > c.limit/2 {
		c.Dropped(value)
		return
	}
	c.entries.Add(key, sized[V]{value, size})
	for c.used += size; c.used > c.limit; {
		c.entries.RemoveOldest()
	}
}

// Remove removes the entry under key.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

// RemoveIf removes the entries whose keys match.
func (c *Cache[K, V]) RemoveIf(match func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if match(key) {
			c.entries.Remove(key)
		}
	}
}
