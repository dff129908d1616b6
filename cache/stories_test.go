package cache_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/store/storetest"
)

var ref = store.Ref{Tenant: "tenant", Conversation: "conversation"}

// marker ends a message's bytes without changing its meaning.
const marker = " +marker"

// message is the operator's if its text begins with "system".
func message(text string) *history.Message {
	m := &history.Message{Raw: []byte(text), Text: strings.TrimSuffix(text, marker), Role: history.User}
	if strings.HasPrefix(text, "system") {
		m.Role = history.Operator
	}
	m.Seal()
	return m
}

func snapshot(texts ...string) store.Snapshot {
	s := store.Snapshot{Format: "chat", Time: time.Now()}
	for _, text := range texts {
		s.Messages = append(s.Messages, message(text))
	}
	return s
}

// eachStore is storetest.EachLocation with a cluster as well.
func eachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Parallel()
	storetest.EachLocation(t, test)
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

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// oddNames could be confused by a store that joins names or matches patterns.
var oddNames = []string{"", "\x00", "\x00\x00", "*", ":", "a", "a\x00", "a:", strings.Repeat("long", 10_000), "{a}", "}{", "\xff\r\n"}
