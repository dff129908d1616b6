package provider

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Cache is a provider's prompt cache. In Messages it follows the request's
// markers. In the other formats it keeps every prefix, if it has a TTL.
// Set its fields before the first request.
type Cache struct {
	TTL     time.Duration
	Minimum int              // tokens in the shortest prefix that it keeps; 1,024 if zero
	Now     func() time.Time // time.Now if nil

	mu      sync.Mutex // guards what follows
	ahead   time.Duration
	entries map[[sha256.Size]byte]entry
}

type entry struct {
	used     time.Time
	lifetime time.Duration
}

// Cached is the tokens of a prompt that a cache read and wrote.
type Cached struct {
	Read, Write int
	WriteHour   int // the part of Write that is kept for an hour
}

// details returns the member that OpenAI's usage has for it, if there is any to report.
func (c Cached) details(of string) string {
	if c == (Cached{}) {
		return ""
	}
	return fmt.Sprintf(`,"%s_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}`, of, c.Read, c.Write)
}

// Advance puts the cache's clock forward.
func (c *Cache) Advance(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead += by
}

// Time reads the cache's clock.
func (c *Cache) Time() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Now == nil {
		return time.Now().Add(c.ahead)
	}
	return c.Now().Add(c.ahead)
}

// A prefix is a place in a prompt at which a cache entry can end.
type prefix struct {
	sum      [sha256.Size]byte
	tokens   int
	lifetime time.Duration // zero where nothing is to be written
}

// lookBack is how many places before a marker Anthropic finds an entry.
const lookBack = 20

// use reads the longest prefix that is alive, which renews it, and writes the rest.
func (c *Cache) use(r *Request) (cached Cached) {
	prefixes := r.markedPrefixes()
	if !IsMessages(r.Dialect) && c.TTL > 0 {
		prefixes = r.allPrefixes(c.TTL)
	}
	now := c.Time()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[[sha256.Size]byte]entry{}
	}
	marked := -1
	for i := len(prefixes) - 1; i >= 0; i-- {
		p := prefixes[i]
		if p.lifetime > 0 {
			marked = i
		}
		if e, ok := c.entries[p.sum]; ok && marked >= 0 && marked-i < lookBack && now.Sub(e.used) <= e.lifetime {
			c.entries[p.sum], cached.Read = entry{now, e.lifetime}, max(cached.Read, p.tokens)
		}
	}
	for _, p := range prefixes {
		if p.lifetime == 0 || p.tokens < cmp.Or(c.Minimum, 1024) {
			continue
		}
		c.entries[p.sum], cached.Write = entry{now, p.lifetime}, max(p.tokens-cached.Read, 0)
		if p.lifetime == time.Hour && IsMessages(r.Dialect) {
			cached.WriteHour = cached.Write
		}
	}
	return cached
}

// Extends reports whether a cache would find an earlier request at the start of
// this one: in Messages by meaning, since markers move, and otherwise by bytes.
func (r *Request) Extends(earlier *Request) bool {
	if len(earlier.parts) > 0 {
		isDeferred := func(p part) bool { return p.deferred }
		before, now := slices.DeleteFunc(slices.Clone(earlier.parts), isDeferred), slices.DeleteFunc(slices.Clone(r.parts), isDeferred)
		return len(now) > len(before) && slices.EqualFunc(before, now[:len(before)], func(a, b part) bool { return a.meaning == b.meaning })
	}
	n := len(earlier.Elements)
	return len(r.Elements) > n && slices.Equal(earlier.RawTools, r.RawTools) && slices.EqualFunc(earlier.Elements, r.Elements[:n], slices.Equal)
}

func (r *Request) allPrefixes(lifetime time.Duration) []prefix {
	last := prefix{sha256.Sum256(fmt.Appendf(nil, "%s %s", r.Model, []byte(r.RawTools))), count(string(r.RawTools)), lifetime}
	prefixes := []prefix{last}
	for _, m := range r.Messages {
		last.sum, last.tokens = sha256.Sum256(append(encode(m), last.sum[:]...)), last.tokens+m.tokens()
		prefixes = append(prefixes, last)
	}
	return prefixes
}

func (m marker) lifetime() time.Duration {
	if m.TTL == "1h" {
		return time.Hour
	}
	return 5 * time.Minute
}

func (r *Request) markedPrefixes() (prefixes []prefix) {
	last := prefix{sum: sha256.Sum256([]byte(r.Model))}
	// A change to these voids the messages, but not the tools or the system prompt.
	settings := fmt.Appendf(nil, "%s %s", []byte(r.options.ToolChoice), r.options.Thinking.Type)
	for i, p := range r.parts {
		if p.deferred {
			continue
		}
		text := append(p.meaning[:], last.sum[:]...)
		if p.element >= 0 {
			text = append(text, settings...)
		}
		// A run of calls, or of results, is one place.
		if i > 0 && (p.Type == "tool_use" || p.Type == "tool_result") && r.parts[i-1].Type == p.Type && last.lifetime == 0 {
			prefixes = prefixes[:len(prefixes)-1]
		}
		last = prefix{sum: sha256.Sum256(text), tokens: last.tokens + p.tokens}
		if len(p.markers) > 0 {
			last.lifetime = p.markers[0].lifetime()
		} else if i == len(r.parts)-1 && r.options.Marker != nil {
			last.lifetime = r.options.Marker.lifetime()
		}
		prefixes = append(prefixes, last)
	}
	return prefixes
}
