package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"winnow/cmd/winnow/internal/agent"
	"winnow/internal/models"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire/anthropic"
)

// A runTally is what one run sent, spent and saved. It is safe for concurrent use.
type runTally struct {
	statusFile string // `winnow status` prints it

	mu                   sync.Mutex
	requests, steps      int
	in, sent             int // tokens of all steps, with hidden rounds
	lastIn, lastSent     int // tokens of the latest prompt
	compactions, recalls int
	unpriced             int // billed calls that the money leaves out
	observed, unbilled   bool
	refusedLogin         bool
	money                map[string]money // by currency
	refs                 map[store.Ref]bool
}

type money struct{ spent, saved float64 }

func newRunTally(statusFile string) *runTally {
	t := &runTally{statusFile: statusFile, money: map[string]money{}, refs: map[store.Ref]bool{}}
	t.publish()
	return t
}

func (t *runTally) observe(_ context.Context, r *turn.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.publish()
	t.unpriced += int(r.Unpriced)
	if !r.IsPing() {
		t.requests++
	}
	isStep := r.History != nil && r.Status == http.StatusOK
	if isStep || r.Cost != 0 { // a forwarded request is billed too, as are the hidden rounds of a failed one
		spent := r.Cost
		if r.Observed { // the request went whole, and Cost is what it would have cost trimmed
			spent += r.Saving
		}
		sum := t.money[r.Currency]
		t.money[r.Currency] = money{spent: sum.spent + spent, saved: sum.saved + r.Saving}
	}
	for _, round := range r.Rounds {
		if round.Hidden() {
			t.sent += round.Sent
		}
	}
	if !isStep {
		return
	}
	t.steps, t.in, t.sent, t.recalls = t.steps+1, t.in+r.TokensIn, t.sent+r.TokensSent, t.recalls+r.Recalls
	t.observed, t.unbilled = r.Observed, r.Unbilled
	if r.Compacted {
		t.compactions++
	}
	if !r.Aside {
		t.lastIn, t.lastSent, t.refs[r.Ref()] = r.TokensIn, r.TokensSent, true
	}
}

// publish writes the line for `winnow status`. The caller holds the lock.
func (t *runTally) publish() {
	var line string
	switch {
	case t.steps == 0:
		line = "no reply from the model yet"
	case t.observed:
		line = fmt.Sprintf("only observing, prompt %s tokens (%s if trimmed), %s", roughly(t.lastIn), roughly(t.lastSent), t.savings(true))
	default:
		line = fmt.Sprintf("prompt %s of %s tokens, %s, %s, %s",
			roughly(t.lastSent), roughly(t.lastIn), countOf(t.compactions, "compaction"), countOf(t.recalls, "recall"), t.savings(true))
	}
	_ = writeStatus(t.statusFile, line) // no request fails over the status line
}

// roughly writes 21366 as 21k.
func roughly(tokens int) string {
	if tokens < 1000 {
		return strconv.Itoa(tokens)
	}
	return fmt.Sprintf("%.0fk", float64(tokens)/1000)
}

func countOf(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// savings says what the run has saved, net of hidden rounds, and optionally what it has spent.
func (t *runTally) savings(withSpent bool) string {
	verb := func(saved float64) string {
		word := "saved"
		if saved < 0 {
			word = "lost"
		}
		if t.observed {
			return "would have " + word
		}
		return word
	}
	if t.unbilled {
		saved := t.in - t.sent
		return fmt.Sprintf("%s %s tokens", verb(float64(saved)), roughly(max(saved, -saved)))
	}
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(t.money)) {
		if currency == models.Guess {
			parts = append(parts, "no price is known for a model")
			continue
		}
		sum, unit := t.money[currency], cmp.Or(currency, "at your prices")
		if withSpent {
			parts = append(parts, fmt.Sprintf("spent %.2f %s", sum.spent, unit))
		}
		parts = append(parts, fmt.Sprintf("%s %.2f %s", verb(sum.saved), math.Abs(sum.saved), unit))
	}
	if withSpent && t.unpriced > 0 {
		parts = append(parts, countOf(t.unpriced, "unpriced call"))
	}
	return strings.Join(parts, ", ")
}

var errLogin = apierror.New(http.StatusBadRequest, "subscription_login", "winnow needs an API key, and does not support a subscription's login")

// refuseLogins stops the requests on a subscription that the run does not carry.
func (t *runTally) refuseLogins(launch *agent.Launch, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !launch.UsesForbiddenLogin(r) {
			next.ServeHTTP(w, r)
			return
		}
		t.mu.Lock()
		t.refusedLogin = true
		t.mu.Unlock()
		errLogin.WriteAs(w, anthropic.Format{}.ErrorBody(errLogin))
	})
}

func (t *runTally) conversations() []store.Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.refs))
}

// line is what winnow prints when the run has ended.
func (t *runTally) line(program, verdict, log, dashboard string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.refusedLogin && t.steps == 0:
		return program + " used a subscription's login, which winnow does not support. winnow needs an API key."
	case t.requests == 0:
		return fmt.Sprintf("no request came through. %s called no model, or used a login or a provider that winnow could not redirect.", program)
	case t.steps == 0:
		return "requests came, but each failed or could only be passed through. The log says why: " + log
	}
	verb := "sent"
	if t.observed {
		verb = "would have sent"
	}
	return strings.TrimSpace(fmt.Sprintf("%s %d of %d tokens; %s. %s%s", verb, t.sent, t.in, t.savings(false), verdict, dashboard))
}
