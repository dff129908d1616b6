// Package stats turns finished requests into figures that operators can read:
// savings over time, each conversation's steps, and the arms of an experiment.
//
// A request only adds to sums in memory. Each process writes its own sums to the
// store in the background, and a read adds up those of all processes. The steps
// themselves are the records that the proxy has stored.
package stats

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/ops/experiment"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

const (
	tallyBytes    = 2 << 10
	maxTallyBytes = 4000 * tallyBytes
	parsedBytes   = 64 << 20
	maxName       = 100

	// After this silence a conversation's notes may have expired or been
	// deleted through another replica, so it gets a new tally.
	tallyLife = 30 * time.Minute
)

// A Recorder is safe for concurrent use.
type Recorder struct {
	config config.Config
	store  store.Store
	log    *slog.Logger
	writer string // tells this process's writes from all others
	table  string // the running experiment's; empty without one
	arms   []byte // its row under armsKey

	parsed  *wire.Memo // so that an operator's next step costs only its new messages
	caches  sync.Map   // the names of the upstreams that have reported a cached token
	faults  atomic.Int64
	dropped atomic.Int64
	failing atomic.Bool // the last flush failed

	mu          sync.Mutex // guards the fields of this group; never held across I/O
	sums        map[slot]*runningSum
	tallies     *bounded.Cache[store.Ref, *tally]
	serial      int64
	admitted    admitted
	pending     map[place]map[string]*pendingRow
	pendingRows int

	flushing chan struct{} // a lock that can be waited for under a context
	closed   chan struct{}
	flusher  sync.WaitGroup
}

// New returns a recorder that writes to the store only when it is flushed or
// closed. [Recorder.Start] makes it do so by itself.
func New(c config.Config, s store.Store, log *slog.Logger) *Recorder {
	r := &Recorder{
		config: c, store: s, log: log, writer: rand.Text()[:12], parsed: wire.NewMemo(parsedBytes),
		sums: map[slot]*runningSum{}, tallies: bounded.New[store.Ref, *tally](maxTallyBytes), pending: map[place]map[string]*pendingRow{},
		flushing: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	if arms := experiment.Setups(c.Experiment); len(arms) > 0 {
		r.table, r.arms = tableOf(c, arms), encode(arms)
	}
	return r
}

// Observe counts a finished request, notes its figures in the record, and
// returns them. It does no I/O.
func (r *Recorder) Observe(record *turn.Record) *Sum {
	if slices.ContainsFunc(record.Rounds, func(round turn.Round) bool { return round.Usage.CacheRead+round.Usage.CacheWrite > 0 }) {
		r.caches.Store(record.Upstream, true)
	}
	prices := newPricing(&r.config, record)
	model := prices.last
	figures := &Sum{Figures: measure(record, prices, r.hasCache(record.Upstream)), Currency: model.Currency, Model: model.Name}
	record.Cost, record.Saving, record.Currency = figures.Value(Cost), figures.saving(), figures.Currency
	record.Unpriced = figures.Figures[UnpricedCalls]
	observed := record.Observed || r.config.Observe
	r.count(record.Start, observed, figures, spendersOf(record, model), record.Caller.User)
	record.Figures = Totals{figures.Currency: figures.Figures}.named()
	if (record.History != nil || record.IsPing()) && record.Storable() {
		r.addToConversation(record, observed, figures)
	}
	return figures
}

func (r *Recorder) hasCache(upstream string) bool {
	_, has := r.caches.Load(upstream)
	return has
}

// ModelCall counts a call that winnow made on its own account, and returns its
// figures. It does no I/O.
func (r *Recorder) ModelCall(name string, usage turn.Usage) *Sum {
	b, model := usage.Bill(), r.config.Model(name)
	figures := &Sum{Figures: Figures{OwnCalls: 1, OwnTokens: int64(b.Input + b.Output), OwnCost: costOf(b, model)}, Currency: model.Currency}
	r.count(time.Now(), r.config.Observe, figures,
		[]spender{{byClient, ownCalls}, {byUser, ownCalls}, {byModel, cmp.Or(model.Name, clip(name))}, {byUpstream, ownCalls}}, "")
	return figures
}

func (r *Recorder) count(at time.Time, observed bool, figures *Sum, spenders []spender, user string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addToSeries(spender{}, at, observed, figures.Currency, &figures.Figures)
	if !figures.hasMoney() && figures.Figures[Steps] == 0 {
		return // so a made-up key or model adds no spender
	}
	spent, now := spending(&figures.Figures), time.Now()
	for _, s := range spenders {
		s, first := r.admitted.admit(s, now)
		if first && s.division == byUser {
			r.queue(place{ref: userRef(s.name), kind: userNote}, userKey, at, constant([]byte(clip(user))))
		}
		r.addToSeries(s, at, observed, figures.Currency, spent)
	}
}

// Faults returns how often a write to the store has failed.
func (r *Recorder) Faults() int64 { return r.faults.Load() }

// Dropped returns how many records were given up for lack of room.
func (r *Recorder) Dropped() int64 { return r.dropped.Load() }
