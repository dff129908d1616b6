package proxy

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/session"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
)

const (
	// waitingBytes limits the memory for the prompts that wait for a ping. If the limit is
	// passed, the oldest prompts are dropped, and get no pings.
	waitingBytes = 128 << 20
	pingTimeout  = time.Minute
)

// A warmer keeps the provider's cache alive for conversations that are waiting.
type warmer struct {
	waiting *bounded.Cache[store.Ref, *waiter]
	// unfit lists the cases in which winnow has stopped sending pings. There are two kinds
	// of entry. The first is a combination of tenant, upstream and model (waiter.target)
	// for which a ping went wrong. The second is a conversation whose client sends its own
	// pings.
	unfit   *bounded.Cache[string, bool]
	pinging sync.RWMutex // read-locked by each ping, so that Close can wait for them
	closed  bool
}

func newWarmer() *warmer {
	w := &warmer{waiting: bounded.New[store.Ref, *waiter](waitingBytes), unfit: bounded.New[string, bool](tenantsBytes)}
	w.waiting.Dropped = (*waiter).end
	return w
}

func (w *warmer) close() {
	w.waiting.RemoveIf(func(store.Ref) bool { return true })
	w.pinging.Lock()
	defer w.pinging.Unlock()
	w.closed = true
}

// A waiter is a conversation's last request, ready to be repeated as a ping. It holds
// the caller's key, so it must never be written to the store.
type waiter struct {
	address
	// start is when the request came.
	start time.Time
	used  time.Time // when the cache was last used, by Options.Now
	// pings.Count is the number of pings that are still to be sent.
	pings   session.Pings
	request *wire.Request // as the client sent it
	body    history.Body  // as the upstream got it
	// record is the template for each ping's record.
	record turn.Record
	target string // the tenant, the upstream and the model

	page    session.JournalPage
	session session.Session
	// model names the model whose settings applied to the request.
	model     string
	untouched bool

	// mu guards ended and stopTimer.
	mu        sync.Mutex
	ended     bool
	stopTimer func() bool
}

// awaitReturn arranges the pings that follow a request's answer, if any are worth their
// price.
func (p *Proxy) awaitReturn(d *dialogue) {
	format, canWarm := d.format.(wire.Warmer)
	if !canWarm || !d.adapts || p.options.Subscription || isSubscription(d.r.Header) || warmsOwnCache(d.r.Header) {
		return
	}
	if format.IsPing(d.request.Envelope) {
		p.warmer.unfit.Put(fmt.Sprint(d.ref), true, len(d.ref.Conversation))
	}
	last := d.rounds[len(d.rounds)-1]
	pings := d.view.Pings(session.Wait{Prompt: last.Usage, Calls: d.calls, AgentLives: p.options.AgentLives})
	if pings.Count == 0 || !d.calls && isSubagent(d.r.Header) || session.AsksForSummary(d.request.History) {
		return
	}
	w := &waiter{
		address: d.address(), start: d.start, used: d.sentAt, pings: pings, request: d.request, body: d.lastBody,
		record: turn.Record{
			Caller: d.caller, Conversation: d.ref.Conversation, Format: d.format.Name(), Model: clip(d.request.Model), Upstream: d.upstream.Name,
			Policy: d.choice.Policy, Arm: d.choice.arm, Overridden: d.choice.overridden, TokensSent: last.Sent,
		},
		target: fmt.Sprintln(d.ref.Tenant, d.upstream.Name, clip(d.request.Model)),
		page:   d.page, session: d.session, model: clip(d.choice.model), untouched: d.untouched(),
	}
	p.warmer.waiting.Put(d.ref, w, d.request.Body().Len())
	p.schedulePing(w)
}

// The method "end" stops a waiter's pings. It also stops the timer, which would otherwise
// keep the waiter, and so the caller's key, in memory.
func (w *waiter) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	if w.stopTimer != nil {
		w.stopTimer()
	}
}

func (w *waiter) hasEnded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended
}

func (p *Proxy) schedulePing(w *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended {
		w.stopTimer = p.options.AfterFunc(w.pings.Every-p.options.Now().Sub(w.used), func() { p.keepWarm(w) })
	}
}

// keepWarm sends the ping that is due, and schedules the next.
func (p *Proxy) keepWarm(w *waiter) {
	ctx, now := store.WithStart(context.Background(), w.start), p.options.Now()
	// A ping after the cache has expired would pay to write the prompt to the cache again.
	// Round(0) makes Sub use the wall clock, because the monotonic clock stops while a
	// laptop sleeps.
	inTime := now.Round(0).Sub(w.used) < w.pings.TTL
	if inTime && p.mayPing(ctx, w) && p.ping(ctx, w, now) && w.pings.Count > 1 {
		w.used = now
		w.pings.Count--
		p.schedulePing(w)
	} else if current, _ := p.warmer.waiting.Get(w.record.Ref()); current == w {
		p.warmer.waiting.Remove(w.record.Ref())
	}
}

// mayPing reports whether a waiter's ping may be sent. There is no ping if warmer.unfit
// lists the waiter's target or conversation, or if the format cannot make a ping from
// this request.
//
// The waiter's request must also still be its conversation's latest request. If another
// replica has served the next turn, that replica sends the pings. If the store does not
// answer, there is no ping, as the conversation may have been deleted.
func (p *Proxy) mayPing(ctx context.Context, w *waiter) bool {
	_, failed := p.warmer.unfit.Get(w.target)
	_, warmsItself := p.warmer.unfit.Get(fmt.Sprint(w.record.Ref()))
	if failed || warmsItself || !w.request.Format.(wire.Warmer).CanPing(w.request) {
		return false
	}
	if p.options.Config.Store == config.NoStore {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, session.SignedWait)
	defer cancel()
	latest, err := p.options.Store.Latest(ctx, w.record.Ref())
	own := w.request.History.Elements()
	return err == nil && len(latest.Messages) == len(own) && bytes.Equal(latest.Messages[len(own)-1], own[len(own)-1].Raw)
}

// ping sends one ping and records it. It reports whether the ping succeeded as a pure
// read of the cache, with no cache write and no output.
func (p *Proxy) ping(ctx context.Context, w *waiter, now time.Time) bool {
	p.warmer.pinging.RLock()
	defer p.warmer.pinging.RUnlock()
	body := wire.Ping(w.request.Format, w.request.Format.(wire.Warmer), w.body)
	if body == nil || p.warmer.closed || w.hasEnded() {
		return false
	}
	// A ping that has been sent is billed, so winnow waits for its reply even if the agent
	// sends its next request meanwhile.
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	record := w.record
	record.Start = time.Now()
	round, err := w.ask(ctx, body)
	round.Kind, round.Sent = turn.PingRound, record.TokensSent
	record.Rounds, record.Status, record.Duration = []turn.Round{round}, round.Status, time.Since(record.Start)
	for _, observe := range p.options.Observers {
		observe(ctx, &record)
	}

	pure := err == nil && round.Status == http.StatusOK && round.CacheRead > 0 && round.CacheWrite == 0 && round.Output == 0
	level, message := slog.LevelInfo, "ping"
	// An outage says nothing about whether pings work, so winnow still pings in later
	// pauses. A timeout is not treated as an outage. The ping may have timed out because
	// the model was writing output, which a ping must not cause.
	outage := round.Status == 0 && ctx.Err() == nil || round.Status == http.StatusTooManyRequests || round.Status >= http.StatusInternalServerError
	switch {
	case outage:
		message = "a ping did not get through; this pause gets no more pings"
	case pure:
		w.session = w.session.Warmed(now)
		if notes := w.page.Keep(w.session, w.model, w.untouched).Notes; notes != nil {
			_ = p.options.Store.PutNotes(ctx, notes...) // the store logs its own faults
		}
	default:
		p.warmer.unfit.Put(w.target, true, len(w.target))
		level, message = slog.LevelWarn, "a ping failed, or was not billed purely as a read of the cache; this tenant gets no more pings for this model"
	}
	p.options.Logger.Log(ctx, level, message, "tenant", record.Caller.Tenant, "conversation", record.Conversation, "model", record.Model,
		"status", round.Status, "cache_read", round.CacheRead, "cache_write", round.CacheWrite, "cost", record.Cost, "estimated_saving", record.Saving, "currency", record.Currency)
	return pure
}

// isSubscription reports whether a request carries a person's login and not a key.
func isSubscription(header http.Header) bool {
	return caller.HasClaudeLogin(header) || caller.HasChatGPTLogin(header)
}

// warmsOwnCache reports whether the client is pi, which sends pings of its own.
func warmsOwnCache(header http.Header) bool {
	product, _, _ := strings.Cut(strings.Replace(header.Get("User-Agent"), "/", " ", 1), " ")
	return product == "pi"
}
