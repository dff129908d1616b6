package session

import (
	"time"

	"winnow/internal/models"
	"winnow/internal/turn"
)

// A ping is a request with no output. It renews the prompt in the provider's cache, and
// is billed as a cache read. If the cached prompt expired, the next request would pay
// the higher price of a cache write.
const (
	// pingAt is the share of the cache's lifetime after which a ping is sent.
	pingAt = 0.9
	// mostPings is the most pings that are sent in one pause, unless keep_warm says
	// otherwise.
	mostPings = 4
	// After a reply with no tool calls, a conversation may get one ping, and one more
	// for every stepsPerPing steps that it has had.
	stepsPerPing = 8
	// firstPingChance is about how likely the first ping in a pause is to prevent a cache
	// miss. For the nth ping, the chance is divided by n, because a pause that has already
	// been long is unlikely to end soon.
	firstPingChance = 0.33
)

// A Wait describes a conversation that has just had its reply, and whose next request
// has not come yet.
type Wait struct {
	// Prompt is the usage that the upstream reported for the last round.
	Prompt turn.Usage
	// Calls means that the reply called the client's tools, so their results are due.
	Calls bool
	// AgentLives means that the agent is known to be still running. winnow knows this
	// under "winnow run", where winnow exits as soon as the agent exits.
	AgentLives bool
}

// Pings says how to keep a waiting conversation's cache warm.
type Pings struct {
	Count int
	// The field Every is the time from the start of one request or ping to the start of the
	// next ping.
	Every time.Duration
	// TTL is the cache's lifetime. A ping that comes later than this is of no use.
	TTL time.Duration
}

// Pings returns the pings that are worth sending after this request.
func (v *View) Pings(wait Wait) Pings {
	ttl := v.cacheTTL()
	pings := Pings{Every: time.Duration(pingAt * float64(ttl)), TTL: ttl}
	cached := wait.Prompt.CacheRead + wait.Prompt.CacheWrite
	switch keep := v.settings.KeepWarm; {
	case pings.Every <= 0 || cached == 0 || !v.planner.Policy.Evicts():
	case keep != nil:
		// After the last ping, the prompt stays cached for one more lifetime, so the pings
		// need not cover that part of keep_warm.
		pings.Count = int(max(*keep-ttl+pings.Every-1, 0) / pings.Every)
	case wait.Calls || wait.AgentLives && v.entry.Cache.Paused:
		most := mostPings
		// A reply with no calls may be the conversation's last. Without this cap, pings
		// would add a tenth to the cost of a short conversation that has ended.
		if !wait.Calls {
			most = min(most, 1+len(v.h.Units)/stepsPerPing)
		}
		for pings.Count < most && v.pingPays(pings.Count+1, float64(wait.Prompt.Input), float64(cached)) {
			pings.Count++
		}
	}
	return pings
}

// pingPays reports whether the nth ping of a pause is expected to save more than it costs.
func (v *View) pingPays(n int, prompt, cached float64) bool {
	model := v.settings.Model
	ping := model.Cost(models.Bill{Input: prompt, Read: cached})
	// If the cache expires, automatic mode may compact. Only the smaller view then has to
	// be written to the cache again.
	rewritten := min(cached, v.trigger.AfterExpiry()*prompt/float64(max(v.Tokens, 1)))
	miss := model.Cost(models.Cached(rewritten, 0).Lasting(v.cacheTTL())) - model.Cost(models.Cached(rewritten, rewritten))
	return firstPingChance/float64(n)*miss > ping
}

// Warmed returns the session after a ping that began at the given time.
func (s Session) Warmed(at time.Time) Session {
	s.entry.Cache.Warmed = at.UnixMilli()
	return s
}
