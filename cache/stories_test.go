package cache_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

var ref = store.Ref{Tenant: "tenant", Conversation: "conversation"}

// marker ends a message's bytes without changing its meaning.
const marker = " +marker"

// message is the operator's if its text begins with "system".
func message(text string) *history.Element {
	m := &history.Message{Raw: []byte(text), Content: history.Plain(strings.TrimSuffix(text, marker)), Role: history.User}
	if strings.HasPrefix(text, "system") {
		m.Role = history.Operator
	}
	return m.Seal()
}

func snapshot(texts ...string) store.Snapshot {
	s := store.Snapshot{Format: "chat", Time: time.Now()}
	for _, text := range texts {
		s.Messages = append(s.Messages, message(text))
	}
	return s
}

// The tests share one cluster, as it takes seconds to form.
var shared struct {
	once     sync.Once
	cluster  redistest.Cluster
	cleanups []func()
}

// outliving is a test whose clean-ups wait for the end of all tests.
type outliving struct{ testing.TB }

func (outliving) Cleanup(cleanup func()) { shared.cleanups = append(shared.cleanups, cleanup) }

func TestMain(m *testing.M) {
	m.Run()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
}

// eachLocation is storetest.EachLocation with a cluster as well.
func eachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Parallel()
	storetest.EachLocation(t, test)
	t.Run("cluster", func(t *testing.T) {
		testenv.Program(t, "redis-server")
		shared.once.Do(func() { shared.cluster = redistest.StartCluster(outliving{t}, 3, 0) })
		if shared.cluster == nil {
			t.Fatal("the cluster did not form")
		}
		test(t, storetest.Isolate(shared.cluster[0].URL()))
	})
}

func eachStore(t *testing.T, test func(*testing.T, store.Store)) {
	t.Helper()
	eachLocation(t, func(t *testing.T, location string) { test(t, open(t, location)) })
}

func open(t testing.TB, location string) store.Store {
	t.Helper()
	return storetest.Open(t, location, cache.Options{NoSync: true})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, s store.Store, ref store.Ref, texts ...string) {
	t.Helper()
	check(t, s.Save(t.Context(), ref, snapshot(texts...)))
}

func textsOf(transcript store.Transcript) []string {
	texts := make([]string, len(transcript.Messages))
	for i, raw := range transcript.Messages {
		texts[i] = string(raw)
	}
	return texts
}

func wantLatest(t testing.TB, s store.Store, ref store.Ref, want ...string) {
	t.Helper()
	latest, err := s.Latest(t.Context(), ref)
	check(t, err)
	if got := textsOf(latest); !slices.Equal(got, want) {
		t.Fatalf("Latest = %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// wantBranches takes each branch, newest first, as its messages joined by commas.
func wantBranches(t testing.TB, s store.Store, ref store.Ref, want ...string) {
	t.Helper()
	branches, err := s.Branches(t.Context(), ref)
	check(t, err)
	var got []string
	for _, branch := range branches {
		got = append(got, strings.Join(textsOf(branch), ","))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("Branches = %.300q, want %.300q", got, want)
	}
}

func wantListed(t testing.TB, s store.Store, tenant string, want ...string) {
	t.Helper()
	conversations, err := s.Conversations(t.Context(), tenant)
	check(t, err)
	var got []string
	for _, conversation := range conversations {
		got = append(got, conversation.ID)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("Conversations(%.40q) = %.40q, want %.40q", tenant, got, want)
	}
}

func wantTenants(t testing.TB, s store.Store, want ...string) {
	t.Helper()
	got, err := s.Tenants(t.Context())
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("Tenants = %.40q, want %.40q", got, want)
	}
}

func row(key, value string) store.Row { return store.Row{Key: key, Value: []byte(value)} }

// describe writes rows as key=value, and a deletion as -key.
func describe(rows []store.Row) string {
	var parts []string
	for _, row := range rows {
		if row.Value == nil {
			parts = append(parts, "-"+row.Key)
		} else {
			parts = append(parts, row.Key+"="+string(row.Value))
		}
	}
	return strings.Join(parts, " ")
}

var eventually = redistest.Eventually

// A log collects what a store says, at every level.
type log struct{ testenv.Log }

func (l *log) wantOnce(t testing.TB, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if count := strings.Count(l.String(), `msg="`+line); count != 1 {
			t.Errorf("the log says %q %d times, want once:\n%s", line, count, l)
		}
	}
}

func (l *log) options() cache.Options {
	logger := slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return cache.Options{Logger: logger, Retention: time.Hour, NoSync: true}
}

// openLogged returns a working store, and what it says from now on.
func openLogged(t testing.TB, location string) (store.Store, *log) {
	t.Helper()
	l := &log{}
	s := storetest.Open(t, location, l.options())
	l.Reset()
	return s, l
}

// wantRefused opens a store that must not open, and returns the reason. It tries
// again, as a Redis that is slow to refuse passes for one that is down.
func wantRefused(t testing.TB, location string, options cache.Options, want string) string {
	t.Helper()
	var err error
	for range 10 {
		var s store.Store
		if s, err = cache.Open(location, options); err == nil {
			s.Close()
		} else if strings.Contains(err.Error(), want) {
			return err.Error()
		}
	}
	t.Fatalf("Open gave %v, want an error with %q", err, want)
	return ""
}

// oddNames could be confused by a store that joins names or matches patterns.
var oddNames = []string{"", "\x00", "\x00\x00", "*", ":", "a", "a\x00", "a:", strings.Repeat("long", 10_000), "{a}", "}{", "\xff\r\n"}
