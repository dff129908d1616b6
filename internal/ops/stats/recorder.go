// Package stats turns finished requests into figures that operators can read:
// savings over time, each conversation's steps, and the arms of an experiment.
//
// A request only adds to memory. The sums go to the store in the background, so
// replicas add up and a restart loses nothing. Reads join what is stored with
// what this process has yet to write.
package stats

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/models"
	"winnow/internal/ops/experiment"
	"winnow/internal/store"
	"winnow/internal/turn"
)

const (
	tallyBytes     = 2 << 10
	maxTallyBytes  = 4000 * tallyBytes
	maxRecentSteps = 20_000 // steps waiting for the next collection
	maxName        = 100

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

	caches  sync.Map // the names of the upstreams that have reported a cached token
	faults  atomic.Int64
	dropped atomic.Int64

	mu       sync.Mutex // guards the next four; never held across I/O
	recent   recent
	tallies  *bounded.Cache[store.Ref, *tally]
	serial   int64
	admitted admitted

	// writing is a lock that can be waited for under a context. It guards the
	// next three, and is held across I/O.
	writing  chan struct{}
	counters pendingCounters
	rows     pendingRows
	failing  bool

	closed  chan struct{}
	flusher sync.WaitGroup
}

// recent is what requests have added since the last collection.
type recent struct {
	minutes   map[minute]Totals
	spend     map[spenderAt]Totals
	users     map[string]endUser // the end users who are new today, by spender
	events    map[uint64]minute  // compactions by clients
	steps     map[*tally][]storedStep
	stepCount int
}

type spenderAt struct {
	spender
	minute
}

// An endUser is an id, and the start of the request that gave it.
type endUser struct {
	id    string
	start time.Time
}

type minute struct {
	unix     int64
	observed bool
}

func newRecent() recent {
	return recent{
		minutes: map[minute]Totals{}, spend: map[spenderAt]Totals{}, users: map[string]endUser{},
		events: map[uint64]minute{}, steps: map[*tally][]storedStep{},
	}
}

// New returns a recorder that writes to the store only when it is flushed or
// closed. [Recorder.Start] makes it do so by itself.
func New(c config.Config, s store.Store, log *slog.Logger) *Recorder {
	r := &Recorder{
		config: c, store: s, log: log, writer: rand.Text()[:12],
		recent: newRecent(), tallies: bounded.New[store.Ref, *tally](maxTallyBytes),
		writing: make(chan struct{}, 1), rows: pendingRows{values: map[rowAddress][]byte{}, starts: map[store.Ref]time.Time{}}, closed: make(chan struct{}),
	}
	r.counters = pendingCounters{marker: "writer/" + r.writer, sets: map[string]*counterSet{}}
	if arms := experiment.Setups(c.Experiment); len(arms) > 0 {
		r.table, r.arms = tableOf(c, arms), encode(arms)
	}
	return r
}

// Observe counts a finished request, and returns its figures. It does no I/O.
func (r *Recorder) Observe(record *turn.Record) *Sum {
	if slices.ContainsFunc(record.Rounds, func(round turn.Round) bool { return round.Usage.CacheRead+round.Usage.CacheWrite > 0 }) {
		r.caches.Store(record.Upstream, true)
	}
	model := r.modelOf(record)
	figures := &Sum{Figures: measure(record, model, r.hasCache(record.Upstream)), Currency: model.Currency, Model: model.Name}
	record.Cost, record.Saving, record.Currency = figures.Value(Cost), figures.saving(), figures.Currency
	at := minute{record.Start.Truncate(time.Minute).Unix(), record.Observed || r.config.Observe}
	r.count(at, figures, spendersOf(record, model), endUser{clip(record.Caller.User), record.Start})
	// A key that the upstream refuses must not fill the store or an experiment.
	if record.History == nil || record.Stranger || record.Status == http.StatusUnauthorized || record.Status == http.StatusForbidden {
		return figures
	}
	next := outlineOf(record.History)
	s := storedStep{
		Time: record.Start, Status: record.Status, Policy: record.Policy, Budget: record.Budget, Verdict: record.Verdict,
		Fingerprint: record.History.Fingerprints()[len(record.History.Messages)], Figures: Totals{figures.Currency: figures.Figures},
		newFates: encodeFates(record.History, record.Plan),
	}
	if s.newFates != "" {
		s.Plan = shortHash(s.newFates)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent.stepCount >= maxRecentSteps {
		r.dropped.Add(1)
		return figures
	}
	t := r.tallyFor(record)
	if event, compacted := t.outline.follow(record.History, next); compacted {
		s.Event = event ^ eventSalt(t.ref)
		r.recent.events[s.Event] = at
		figures.Figures[ClientCompactions] = 1
	}
	s.ID = r.nextID()
	t.add(record, &s)
	r.recent.steps[t] = append(r.recent.steps[t], s)
	r.recent.stepCount++
	return figures
}

func (r *Recorder) hasCache(upstream string) bool {
	_, has := r.caches.Load(upstream)
	return has
}

// modelOf falls back on the name in the reply, as a deployment's own name says nothing.
func (r *Recorder) modelOf(record *turn.Record) models.Model {
	model := r.config.Model(record.Model)
	if model.Source == models.Guessed && len(record.Rounds) > 0 {
		return r.config.Model(record.Rounds[len(record.Rounds)-1].Usage.Model)
	}
	return model
}

// ModelCall counts a call that winnow made on its own account, and returns its
// figures. It does no I/O.
func (r *Recorder) ModelCall(name string, usage turn.Usage) *Sum {
	b, model := billOf(usage), r.config.Model(name)
	figures := &Sum{Figures: Figures{OwnCalls: 1, OwnTokens: int64(b.Input + b.Output), OwnCost: costOf(b, model)}, Currency: model.Currency}
	r.count(minute{time.Now().Truncate(time.Minute).Unix(), r.config.Observe}, figures,
		[]spender{{byClient, ownCalls}, {byUser, ownCalls}, {byModel, cmp.Or(model.Name, clip(name))}, {byUpstream, ownCalls}}, endUser{})
	return figures
}

func (r *Recorder) count(at minute, figures *Sum, spenders []spender, user endUser) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent.minutes[at] == nil {
		r.recent.minutes[at] = Totals{}
	}
	r.recent.minutes[at].add(figures.Currency, &figures.Figures)
	if !figures.hasMoney() && figures.Figures[Steps] == 0 {
		return // so a made-up key or model adds no spender
	}
	for _, s := range spenders {
		s, first := r.admitted.admit(s, time.Now())
		if first && s.division == byUser {
			r.recent.users[s.name] = user
		}
		if r.recent.spend[spenderAt{s, at}] == nil {
			r.recent.spend[spenderAt{s, at}] = Totals{}
		}
		r.recent.spend[spenderAt{s, at}].add(figures.Currency, spending(&figures.Figures))
	}
}

// Faults returns how often a write to the store has failed.
func (r *Recorder) Faults() int64 { return r.faults.Load() }

// Dropped returns how many records were given up for lack of room.
func (r *Recorder) Dropped() int64 { return r.dropped.Load() }
