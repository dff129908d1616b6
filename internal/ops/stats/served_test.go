package stats_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/ops/stats"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// These tests use winnow as its clients and operators do.

var chat = proxytest.Chat{}

type figures map[string]float64

func admin[T any](t *testing.T, w *proxytest.Winnow, path string) T {
	t.Helper()
	var value T
	reply := w.Do(http.MethodGet, w.AdminURL+path, nil)
	if err := json.Unmarshal(reply.Body, &value); err != nil || reply.Status != http.StatusOK {
		t.Fatalf("GET %s = %d %s (%v)", path, reply.Status, reply.Body, err)
	}
	return value
}

func summary(t *testing.T, w *proxytest.Winnow) struct{ Live, Observed figures } {
	t.Helper()
	return admin[struct{ Live, Observed figures }](t, w, "/api/stats")
}

func withArms(control, trimmed float64) func(*config.Config) {
	return func(c *config.Config) {
		c.Budget = 2000
		full, mask := c.Eviction, c.Eviction
		full.Policy, mask.Policy = "full", "mask"
		c.Experiment = config.Experiment{Name: "first", Arms: []config.Arm{
			{Name: "control", Weight: control, Eviction: full}, {Name: "trimmed", Weight: trimmed, Eviction: mask},
		}}
	}
}

// restart returns the next winnow on the same store. It has counted every
// request, even one whose reply the client had before its handler returned.
func restart(t *testing.T, w *proxytest.Winnow) *proxytest.Winnow {
	w.Stop()
	return proxytest.StartOn(t, w.Store, proxytest.NewUpstream(t, nil), nil)
}

// task returns a run that shares its system prompt with all others.
func task(number, steps int) proxytest.Prompt {
	prompt := proxytest.ToolRun(steps, 20)
	prompt.Messages[1].Text = fmt.Sprintf("Fix ticket %d.", number)
	return prompt
}

func TestConversationsSplitByTheirWeights(t *testing.T) {
	t.Parallel()
	const conversations, workers = 600, 4
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), withArms(70, 30))
	arms := make([]string, conversations)
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			for i := worker; i < conversations; i += workers {
				arms[i] = w.Post(chat, task(i, 0)).Header.Get("X-Winnow-Arm")
			}
		})
	}
	all.Wait()
	for _, arm := range admin[stats.Experiments](t, restart(t, w), "/api/experiments").Experiments[0].Arms {
		named := len(slices.DeleteFunc(slices.Clone(arms), func(name string) bool { return name != arm.Name }))
		share := 100 * float64(named) / conversations
		t.Logf("%s: %.1f%% for a weight of %g", arm.Name, share, arm.Weight)
		if math.Abs(share-arm.Weight) > 7 || arm.Conversations != named {
			t.Errorf("%s: %d replies name it and the report counts %d, for a weight of %g", arm.Name, named, arm.Conversations, arm.Weight)
		}
	}
}

// An account is everything about some traffic that must not depend on who served it.
type account struct {
	Arms, Views []string
	Totals      figures
	Experiments stats.Experiments
}

// play runs conversations on replicas that take turns, stops them, and asks a new one.
func play(t *testing.T, location string, replicas int) account {
	upstream := proxytest.NewUpstream(t, cachingModel(func(r *proxytest.Request) proxytest.Reply {
		if len(r.Tools) > 1 && strings.Contains(r.Last().Text, proxytest.Output(9, 20)) {
			return proxytest.Search(r, "step 1")
		}
		return proxytest.Reply{Text: "ok"}
	}))
	start := func() *proxytest.Winnow {
		return proxytest.StartOn(t, storetest.Open(t, location, cache.Options{}), upstream, withArms(50, 50))
	}
	var running []*proxytest.Winnow
	for range replicas {
		running = append(running, start())
	}
	var a account
	for conversation := range 6 {
		var header []string
		if conversation%2 == 0 {
			header = []string{"X-Winnow-Conversation", fmt.Sprint("run-", conversation)}
		}
		var answer proxytest.Answer
		for step := range 14 {
			answer = running[step%replicas].Ask(chat, task(conversation, step), header...)
			a.Arms = append(a.Arms, answer.Header.Get("X-Winnow-Arm"))
		}
		if arms := a.Arms[len(a.Arms)-14:]; len(slices.Compact(slices.Clone(arms))) != 1 {
			t.Errorf("conversation %d changed arm: %v", conversation, arms)
		}
		outcome := fmt.Appendf(nil, `{"conversation": %q, "score": %d}`, answer.Header.Get("X-Winnow-Conversation"), conversation)
		if reply := running[0].Do(http.MethodPost, "/winnow/outcomes", outcome); reply.Status != http.StatusOK {
			t.Fatalf("outcome = %d %s", reply.Status, reply.Body)
		}
	}
	for _, request := range upstream.Take() {
		a.Views = append(a.Views, string(request.Body))
	}
	for _, w := range running {
		w.Stop()
		_ = w.Store.Close()
	}

	restarted := start()
	a.Totals, a.Experiments = summary(t, restarted).Live, admin[stats.Experiments](t, restarted, "/api/experiments")
	// These depend on the machine's speed.
	a.Experiments.Experiments[0].Updated = time.Time{}
	maps.DeleteFunc(a.Totals, func(name string, _ float64) bool {
		return strings.HasSuffix(name, "_us") || name == "archive_misses" || name == "store_faults"
	})
	for i := range a.Experiments.Experiments[0].Arms {
		arm := &a.Experiments.Experiments[0].Arms[i]
		arm.Measures = arm.Measures[:len(arm.Measures)-1]
	}
	return a
}

func TestTwoReplicasOnOneRedisAgreeWithOneAndSurviveARestart(t *testing.T) {
	t.Parallel()
	one, two := play(t, storetest.Path(t), 1), play(t, storetest.Redis(t), 2)
	if one.Totals["steps"] != 6*14 || one.Totals["compactions"] == 0 || one.Totals["recalls"] == 0 || one.Totals["policy_full"] == 0 {
		t.Errorf("want 84 steps in both arms, with compactions and recalls; got %v", one.Totals)
	}
	if !slices.Equal(one.Arms, two.Arms) {
		t.Errorf("arms differ:\n%v\n%v", one.Arms, two.Arms)
	}
	if !slices.Equal(one.Views, two.Views) {
		t.Error("the upstream saw other views")
	}
	if !maps.Equal(one.Totals, two.Totals) {
		t.Errorf("totals differ:\n%v\n%v", one.Totals, two.Totals)
	}
	if !reflect.DeepEqual(one.Experiments, two.Experiments) {
		t.Error("the experiment's results differ")
	}
}

func TestTheOperatorSeesWhyNothingWasSaved(t *testing.T) {
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), proxytest.Budget(5000))
	named := []string{"X-Winnow-Conversation", "run"}
	w.Ask(chat, task(1, 8), named...)
	compacted := task(1, 0)
	compacted.Messages[1].Text = "Here is a summary of the work so far."
	w.Ask(chat, compacted, named...)
	huge := task(2, 0)
	huge.Messages[0].Text = proxytest.Output(0, 600)
	w.Ask(chat, huge)
	w.Ask(chat, task(3, 30), "X-Winnow-Policy", "full")
	w.Do(http.MethodGet, "/v1/models", nil)
	w.Do(http.MethodPost, "/v1/chat/completions", []byte("{"))

	got := summary(t, restart(t, w)).Live
	for name, want := range (figures{
		"requests": 6, "under_budget": 2, "client_compactions": 1, "pins_too_large": 1, "policy_full": 1,
		"other_route": 1, "failed": 1, "tokens_saved": 0, "estimated_saving": 0,
	}) {
		if got[name] != want {
			t.Errorf("%s = %g, want %g", name, got[name], want)
		}
	}
}

func TestADeletedConversationLeavesTheDashboard(t *testing.T) {
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), withArms(1, 1))
	w.Ask(chat, task(1, 12), "X-Winnow-Conversation", "run")
	w = restart(t, w)
	type list struct{ Items []struct{ Tenant string } }
	tenant := admin[list](t, w, "/api/conversations").Items[0].Tenant
	w.Ask(chat, task(1, 13), "X-Winnow-Conversation", "run")
	if reply := w.Do(http.MethodDelete, "/winnow/conversations/run", nil); reply.Status != http.StatusNoContent {
		t.Fatalf("DELETE = %d %s", reply.Status, reply.Body)
	}
	if reply := w.Do(http.MethodGet, w.AdminURL+"/api/conversation?id=run&tenant="+tenant, nil); reply.Status != http.StatusNotFound {
		t.Errorf("the conversation = %d %s", reply.Status, reply.Body)
	}
}

func TestTheGuardsCoverEveryRouteOfARunningWinnow(t *testing.T) {
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), func(c *config.Config) { c.AdminToken = "operators-only" })
	const bearer = "Bearer operators-only"
	for _, path := range []string{"/", "/experiments", "/metrics", "/api/stats", "/api/experiments", "/api/conversations"} {
		got := [...]int{
			w.Do(http.MethodGet, w.AdminURL+path, nil).Status, // with a caller's key
			w.Do(http.MethodGet, w.AdminURL+path, nil, "Authorization", bearer, "Origin", "http://other.example").Status,
			w.Do(http.MethodGet, w.AdminURL+path, nil, "Authorization", bearer).Status,
			w.Do(http.MethodGet, path, nil, "Authorization", bearer).Status, // on the main listener
		}
		if want := [...]int{401, 403, 200, 404}; got != want {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
}
