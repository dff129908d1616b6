package cache_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

func keys(t *testing.T, server *redistest.Server, pattern string) []string {
	t.Helper()
	found, err := server.Client.Keys(t.Context(), pattern).Result()
	check(t, err)
	return found
}

func evict(t *testing.T, server *redistest.Server, kind string) {
	t.Helper()
	found := keys(t, server, "*}:"+kind+"*")
	if len(found) != 1 {
		t.Fatalf("the keys of kind %s are %q, want one", kind, found)
	}
	server.Do(t, "del", found[0])
}

func TestNextSaveRepairsWhatRedisLost(t *testing.T) {
	t.Parallel()
	losses := map[string]func(*testing.T, *redistest.Server){
		"restarted empty":            func(t *testing.T, r *redistest.Server) { r.Restart(t) },
		"deleted by another replica": func(t *testing.T, r *redistest.Server) { check(t, open(t, r.URL()).Delete(t.Context(), ref)) },
		"deleted and begun again": func(t *testing.T, r *redistest.Server) {
			other := open(t, r.URL())
			check(t, other.Delete(t.Context(), ref))
			save(t, other, ref, "a")
		},
	}
	for _, kind := range []string{"links", "messages", "steps", "conversations", "tenants"} {
		losses[kind+" evicted"] = func(t *testing.T, r *redistest.Server) { evict(t, r, kind) }
	}
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			s := open(t, server.URL())
			save(t, s, ref, "a")
			saveStep(t, s, snapshot("a", "b"), "tools")
			lose(t, server)
			saveStep(t, s, snapshot("a", "b", "c"), "tools", "more")
			if steps := describeSteps(t, s, ref); steps[len(steps)-1] != "a,b,c: tools,more" {
				t.Errorf("the steps are %q", steps)
			}
			wantBranches(t, s, ref, "a,b,c")
			wantListed(t, s, ref.Tenant, ref.Conversation)
			wantTenants(t, s, ref.Tenant)
		})
	}
}

func TestTableSurvivesTheEvictionOfItsLog(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := open(t, server.URL())
	first := write(t, s, "t", row("a", "1"))
	second := write(t, s, "t", row("b", "2"))
	evict(t, server, "log")
	wantSince(t, s, "t", first, "reset:a=1 b=2")
	write(t, s, "t", row("c", "3"))
	wantSince(t, s, "t", first, "reset:a=1 b=2 c=3")
	wantSince(t, s, "t", second, "c=3")
}

func TestSaveSendsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	const turns, size = 100, 1000
	for name, replicas := range map[string]int{"one replica": 1, "two replicas": 2, "a new replica each turn": turns} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			stores := make([]store.Store, replicas)
			for i := range stores {
				stores[i] = open(t, server.URL())
			}
			var texts []string
			var before int
			for turn := range turns {
				texts = append(texts, fmt.Sprint(turn, strings.Repeat("x", size)))
				request := append([]string{fmt.Sprint("system ", turn)}, texts...)
				request[len(texts)] += marker
				before = server.Received(t)
				save(t, stores[turn%replicas], ref, request...)
			}
			// At most: the new message, and the two before it without their markers.
			if sent := server.Received(t) - before; sent > 4*size+500 {
				t.Errorf("the last Save sent %d bytes of a history of %d", sent, turns*size)
			}
			links := server.Client.HGetAll(t.Context(), keys(t, server, "*:links:*")[0]).Val()
			if stored := len(fmt.Sprint(links)); stored > 300*turns {
				t.Errorf("the links of %d turns take %d bytes", turns, stored)
			}
			if branches, err := stores[0].Branches(t.Context(), ref); len(branches) != 1 {
				t.Errorf("Branches gave %d, and %v", len(branches), err)
			}
		})
	}
}

func TestInterleavedBranchesEachCostWhatIsNew(t *testing.T) {
	t.Parallel()
	const agents, turns, size = 40, 12, 1000
	server := redistest.Start(t)
	s := open(t, server.URL())
	histories := make([][]string, agents)
	var before int
	for turn := range turns {
		before = server.Received(t)
		for agent := range histories {
			histories[agent] = append(histories[agent], fmt.Sprint(agent, turn, strings.Repeat("x", size)))
			save(t, s, ref, histories[agent]...)
		}
	}
	if sent := (server.Received(t) - before) / agents; sent > 2*size+200 {
		t.Errorf("a Save of one new message of %d bytes sent %d", size, sent)
	}
}

func TestConversationHasOneExpiryAndOneHashTag(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s, _ := openLogged(t, server.URL())
	save(t, s, ref, "a")
	check(t, putNotes(t.Context(), s, ref, "kind", row("key", "value")))
	saveStep(t, s, snapshot("a", "b"), "tools")
	found := keys(t, server, "winnow:v1:*")
	tags := map[string]bool{}
	var expiries []int64
	for _, key := range found {
		tags[strings.Split(key, ":")[2]] = true
		expiries = append(expiries, server.Do(t, "pexpiretime", key).(int64))
	}
	// A script reads the clock and the time that is left one after the other.
	const drift = 2000 // milliseconds
	if len(found) != 6 || len(tags) != 1 || slices.Min(expiries) < 0 || slices.Max(expiries)-slices.Min(expiries) > drift {
		t.Errorf("keys %q have the tags %v and the expiries %v", found, tags, expiries)
	}

	check(t, s.Delete(t.Context(), ref))
	if left := keys(t, server, "winnow:v1:*"); len(left) != 1 || !strings.Contains(left[0], ":deleted:") {
		t.Errorf("after Delete the keys are %q", left)
	}
}

func TestRedisOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	storetest.Open(t, server.URL(), cache.Options{ReadOnly: true})
	if found := keys(t, server, "*"); len(found) > 0 {
		t.Errorf("a read-only store wrote %q", found)
	}
	open(t, server.URL())
	if format := server.Do(t, "getset", "winnow:format", "2"); format != "1" {
		t.Errorf("the format is %v", format)
	}
	wantRefused(t, server.URL(), cache.Options{}, `it has format "2", and the newest that this winnow reads is format 1: upgrade winnow`)
}

func TestTheManualsACLAllowsEveryCall(t *testing.T) {
	t.Parallel()
	_, rules, _ := strings.Cut(string(contents(t, "../docs/store.md")), "ACL SETUSER ")
	rules, _, _ = strings.Cut(rules, "\n")
	server := redistest.Start(t)
	command := []any{"acl", "setuser"}
	for rule := range strings.FieldsSeq(rules) {
		command = append(command, rule)
	}
	server.Do(t, command...)
	location := "redis://winnow:PASSWORD@" + server.Addr + "/1?client_name=winnow"
	writeFixture(t, location)
	s := storetest.Open(t, location, cache.Options{Retention: time.Hour})
	wantFixture(t, s)
	wantSteps(t, s, ref, fixtureStep)
	wantCounts(t, s, "set", nil)
	check(t, s.Delete(t.Context(), ref))
	check(t, s.Drop(t.Context(), "table"))
	if refused := server.Do(t, "acl", "log").([]any); len(refused) > 0 {
		t.Errorf("Redis refused %v", refused)
	}
}
