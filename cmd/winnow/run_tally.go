package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"winnow/internal/models"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire/anthropic"
)

// A runTally is what one run sent and saved. It is safe for concurrent use.
type runTally struct {
	mu              sync.Mutex
	requests, steps int
	in, sent        int
	observed        bool
	refusedLogin    bool
	savings         map[string]float64 // by currency
	refs            map[store.Ref]bool
}

func newRunTally() *runTally {
	return &runTally{savings: map[string]float64{}, refs: map[store.Ref]bool{}}
}

func (t *runTally) observe(_ context.Context, r *turn.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests++
	if r.History == nil || r.Status != http.StatusOK {
		return
	}
	t.steps, t.in, t.sent, t.observed = t.steps+1, t.in+r.TokensIn, t.sent+r.TokensSent, r.Observed
	for _, round := range r.Rounds {
		if round.Hidden() {
			t.sent += round.Sent
		}
	}
	t.savings[r.Currency] += r.Saving
	if !r.Aside {
		t.refs[store.Ref{Tenant: r.Caller.Tenant, Conversation: r.Conversation}] = true
	}
}

var errLogin = apierror.New(http.StatusBadRequest, "subscription_login", "winnow needs an API key, and does not carry a subscription's login")

// refuseLogins stops the token of a subscription, to which an agent may turn
// after it has started.
func (t *runTally) refuseLogins(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer sk-ant-oat") && r.Header.Get("Chatgpt-Account-Id") == "" {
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

func (t *runTally) line(agent, verdict, log, dashboard string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.refusedLogin && t.steps == 0:
		return agent + " used a subscription's login, which winnow does not carry. It needs an API key."
	case t.requests == 0:
		return fmt.Sprintf("no request came through. %s asked no model, or used a login or a provider that winnow could not redirect.", agent)
	case t.steps == 0:
		return "requests came, but each failed or could only be passed through. The log says why: " + log
	}
	var money []string
	for _, currency := range slices.Sorted(maps.Keys(t.savings)) {
		switch saving, unit := t.savings[currency], cmp.Or(currency, "at your prices"); {
		case currency == models.Guess:
			money = append(money, "no price is known for a model")
		case saving < 0:
			money = append(money, fmt.Sprintf("lost %.2f %s", math.Abs(saving), unit))
		default:
			money = append(money, fmt.Sprintf("saved %.2f %s", saving, unit))
		}
	}
	verb := "sent"
	if t.observed {
		verb = "would have sent"
	}
	return strings.TrimSpace(fmt.Sprintf("%s %d of %d tokens; %s. %s%s", verb, t.sent, t.in, strings.Join(money, ", "), verdict, dashboard))
}
