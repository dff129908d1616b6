package stats

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"winnow/internal/models"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/caller"
)

// The ways to divide the spend. Each has a series of its own.
const (
	byClient   = "client"
	byUser     = "user"
	byModel    = "model"
	byUpstream = "upstream"
)

var divisions = []string{byClient, byUser, byModel, byUpstream}

// Two spenders stand for no one caller. With them, each division adds up to the whole.
const (
	ownCalls = "(winnow's own calls)"
	others   = "(others)"
)

const (
	// Callers choose these names, so a process counts only so many of a division in a day.
	maxSpendersADay  = 2000
	maxSpendersShown = 50
)

// A spender is one row of a division. An end user's name is TENANT/KEY, and
// empty for requests that name none.
type spender struct{ division, name string }

// spending is what is counted of a request for its spenders.
func spending(f *Figures) *Figures {
	return &Figures{Steps: f[Steps], Cost: f[Cost], OwnCost: f[OwnCost], BaselineCost: f[BaselineCost]}
}

func spendersOf(record *turn.Record, model models.Model) []spender {
	if record.Stranger { // its names may be made up, and must not be stored
		return []spender{{byClient, others}, {byUser, others}, {byModel, others}, {byUpstream, record.Upstream}}
	}
	user := ""
	if record.Caller.User != "" {
		user = record.Caller.Tenant + "/" + record.Caller.UserKey()
	}
	return []spender{
		{byClient, record.Caller.Tenant}, {byUser, user},
		{byModel, cmp.Or(model.Name, clip(record.Model))}, {byUpstream, record.Upstream},
	}
}

// admitted is the spenders that this process has counted today.
type admitted struct {
	day   int64
	names map[string]map[string]bool // by division
}

// admit returns the spender to count under, and whether it is new today.
func (a *admitted) admit(s spender, now time.Time) (spender, bool) {
	if today := now.Unix() / int64(day.Seconds()); today > a.day {
		*a = admitted{today, map[string]map[string]bool{byClient: {}, byUser: {}, byModel: {}, byUpstream: {}}}
	}
	names := a.names[s.division]
	switch {
	case names[s.name] || s.name == "" || s.name == ownCalls || s.name == others:
		return s, false
	case len(names) >= maxSpendersADay:
		return spender{s.division, others}, false
	default:
		names[s.name] = true
		return s, true
	}
}

// userRef is where an end user's id is noted. The sums have only its hash,
// so the id expires, and is deleted with the user. No conversation's name holds
// a line break.
func userRef(name string) store.Ref {
	slash := strings.LastIndexByte(name, '/')
	return store.Ref{Tenant: name[:slash], Conversation: "\nspender " + name[slash+1:]}
}

// ForgetUser deletes an end user's id. What they spent stays, under a hash.
func (r *Recorder) ForgetUser(ctx context.Context, who caller.Caller) (found bool, err error) {
	name := who.Tenant + "/" + who.UserKey()
	r.mu.Lock()
	delete(r.admitted.names[byUser], name)
	r.mu.Unlock()
	if err := r.Forget(ctx, userRef(name)); err != nil {
		return false, err
	}
	return false, r.store.Delete(ctx, userRef(name))
}

// A Spend is a period's money, divided in one way.
type Spend struct {
	By       string    `json:"by"`
	Live     []Spender `json:"live"`
	Observed []Spender `json:"observed"`
	Warning  string    `json:"warning,omitempty"`
}

// A Spender is what one client, end user, model or upstream spent in one currency.
type Spender struct {
	Name    string `json:"name"`
	Tenant  string `json:"tenant,omitempty"`   // of an end user
	UserKey string `json:"user_key,omitempty"` // likewise; /api/conversations takes it as user
	Money
}

func (r *Recorder) spend(ctx context.Context, q query) (Spend, error) {
	s := Spend{By: cmp.Or(q.Get("by"), byClient)}
	if !slices.Contains(divisions, s.By) {
		return s, badQuery("by must be one of %s, not %q", strings.Join(divisions, ", "), s.By)
	}
	totals := map[string]map[string]Totals{liveMode: {}, observedMode: {}}
	s.Warning = r.readSeries(ctx, "spend/"+s.By, q.period, q.now, func(_ int64, mode, field string, value int64) {
		escaped, figure, _ := strings.Cut(field, "/")
		name, _ := url.PathUnescape(escaped) // as the row's key escapes it
		if totals[mode][name] == nil {
			totals[mode][name] = Totals{}
		}
		totals[mode][name].addNamed(figure, value)
	})
	s.Live, s.Observed = largest(totals[liveMode]), largest(totals[observedMode])
	if s.By == byUser {
		r.nameUsers(ctx, s.Live, s.Warning == "")
		r.nameUsers(ctx, s.Observed, s.Warning == "")
	}
	return s, nil
}

// largest returns, for each currency, those who spent most and the rest as one.
func largest(byName map[string]Totals) []Spender {
	var all []Spender
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, money := range byName[name].money() {
			all = append(all, Spender{Name: name, Money: money})
		}
	}
	slices.SortStableFunc(all, func(a, b Spender) int { return cmp.Compare(b.Cost+b.OwnCost, a.Cost+a.OwnCost) })
	shown, counts, rest := []Spender{}, map[string]int{}, Totals{}
	for _, s := range all {
		if s.Name == others || counts[s.Currency] == maxSpendersShown {
			rest.add(s.Currency, new(byName[s.Name][s.Currency]))
			continue
		}
		counts[s.Currency]++
		shown = append(shown, s)
	}
	for _, money := range rest.money() {
		shown = append(shown, Spender{Name: others, Money: money})
	}
	return shown
}

// nameUsers puts ids in place of hashes. One that is gone, or cannot be read, stays ~HASH.
func (r *Recorder) nameUsers(ctx context.Context, spenders []Spender, readable bool) {
	for i, s := range spenders {
		slash := strings.LastIndexByte(s.Name, '/')
		if slash < 0 {
			continue
		}
		spenders[i].Tenant, spenders[i].UserKey, spenders[i].Name = s.Name[:slash], s.Name[slash+1:], "~"+s.Name[slash+1:]
		if readable {
			id, err := r.userID(ctx, s.Name)
			spenders[i].Name, readable = id, err == nil
		}
	}
}

// userID returns the id of the end user who spends as TENANT/KEY, or else ~KEY.
func (r *Recorder) userID(ctx context.Context, name string) (string, error) {
	notes, err := r.read(ctx, place{ref: userRef(name), kind: userNote})
	return cmp.Or(string(notes[userKey]), "~"+path.Base(name)), err
}
