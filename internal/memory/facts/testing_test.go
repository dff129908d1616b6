package facts_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/memory/facts"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

const (
	home     = "/winnow/workspaces/home"
	blockTag = "<winnow-facts>"
)

// A site is a winnow with facts on in the workspace "home".
type site struct {
	*proxytest.Winnow
	t        *testing.T
	upstream *proxytest.Upstream
}

func newSite(t *testing.T, changes ...func(*config.Config)) *site {
	t.Helper()
	return siteOn(t, storetest.File(t), changes...)
}

// siteOn starts a replica, or starts again. The upstream says "ok".
func siteOn(t *testing.T, kept store.Store, changes ...func(*config.Config)) *site {
	t.Helper()
	s := &site{t: t, upstream: proxytest.NewUpstream(t, nil)}
	s.Winnow = proxytest.StartOn(t, kept, s.upstream, func(c *config.Config) {
		c.Memory.Deadline, c.Memory.Idle = time.Minute, 10*time.Millisecond
		for _, change := range changes {
			change(c)
		}
	})
	s.must(http.MethodPut, home, `{"facts":true}`)
	return s
}

func neverIdle(c *config.Config) { c.Memory.Idle = time.Hour }

func (s *site) must(method, path, body string, header ...string) []byte {
	s.t.Helper()
	reply := s.Do(method, path, []byte(body), header...)
	if reply.Status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
	return reply.Body
}

func decode[T any](t testing.TB, body []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return value
}

func (s *site) post(texts ...string) []facts.Fact {
	s.t.Helper()
	var posted []facts.Posted
	for _, text := range texts {
		posted = append(posted, facts.Posted{Text: text})
	}
	body, _ := json.Marshal(map[string][]facts.Posted{"facts": posted})
	return decode[facts.List](s.t, s.must(http.MethodPost, home+"/facts", string(body))).Facts
}

func (s *site) get(query string) []facts.Fact {
	s.t.Helper()
	return decode[facts.List](s.t, s.must(http.MethodGet, home+"/facts?"+query, "")).Facts
}

func (s *site) search(question string) []string {
	s.t.Helper()
	return texts(s.get("q=" + url.QueryEscape(question)))
}

// active returns all active facts, oldest first.
func (s *site) active() []string {
	s.t.Helper()
	all := texts(s.get("max_tokens=1000000"))
	slices.Reverse(all)
	return all
}

func texts(found []facts.Fact) []string {
	var texts []string
	for _, fact := range found {
		texts = append(texts, fact.Text)
	}
	return texts
}

func (s *site) delete(text string) {
	s.t.Helper()
	for _, fact := range append(s.get("max_tokens=1000000"), s.get("status=superseded")...) {
		if fact.Text == text {
			s.must(http.MethodDelete, home+"/facts/"+fact.ID, "")
			return
		}
	}
	s.t.Fatalf("there is no fact %q among %q", text, s.active())
}

type workspaceList struct{ Workspaces []struct{ Address string } }

func (s *site) address() string {
	s.t.Helper()
	return decode[workspaceList](s.t, s.must(http.MethodGet, s.AdminURL+"/api/workspaces", "")).Workspaces[0].Address
}

func (s *site) totals() ledger.Totals {
	s.t.Helper()
	return decode[facts.Listing](s.t, s.must(http.MethodGet, s.AdminURL+"/api/facts?workspace="+url.QueryEscape(s.address()), "")).Totals
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.t.Fatalf("never happened: %s\ntotals: %+v\n%.5000s", what, s.totals(), s.Log())
		}
	}
}

// settle waits until the workspace has seen so many turns and has no work left.
func (s *site) settle(turns int) {
	s.t.Helper()
	s.eventually(fmt.Sprint(turns, " turns are written"), func() bool {
		totals := s.totals()
		return totals.Turns >= turns && totals.PendingTurns+totals.Unembedded == 0
	})
}

func (s *site) awaitPending(turns int) {
	s.t.Helper()
	s.eventually(fmt.Sprint(turns, " turns are pending"), func() bool { return s.totals().PendingTurns == turns })
}

func (s *site) wantActive(want ...string) {
	s.t.Helper()
	if got := s.active(); !slices.Equal(got, want) {
		s.t.Errorf("active facts:\n got %q\nwant %q", got, want)
	}
}

// wantNowhere looks through the rows themselves.
func (s *site) wantNowhere(word string) {
	s.t.Helper()
	tables, err := s.Store.TableNames(s.t.Context(), "facts")
	if err != nil {
		s.t.Fatal(err)
	}
	for _, table := range tables {
		all, err := s.Store.Since(s.t.Context(), table, store.Version{})
		if err != nil {
			s.t.Fatal(err)
		}
		for _, row := range all.Rows {
			if strings.Contains(string(row.Value), word) {
				s.t.Errorf("%q is still stored in %s: %s", word, row.Key, row.Value)
			}
		}
	}
}

// dialogue returns a user's and an assistant's messages in turn.
func dialogue(texts ...string) proxytest.Prompt {
	var prompt proxytest.Prompt
	for i, text := range texts {
		prompt.Messages = append(prompt.Messages, proxytest.Message{Role: []string{"user", "assistant"}[i%2], Text: text})
	}
	return prompt
}

func inHome(conversation string, more ...string) []string {
	return append([]string{"X-Winnow-Workspace", "home", "X-Winnow-Conversation", conversation}, more...)
}

// chat sends a dialogue, and returns what the upstream got.
func (s *site) chat(conversation string, texts ...string) *proxytest.Request {
	s.t.Helper()
	s.Ask(proxytest.Chat{}, dialogue(texts...), inHome(conversation)...)
	return s.upstream.Last()
}

func (s *site) reply(text string) { s.upstream.SetModel(proxytest.Script(proxytest.Reply{Text: text})) }
