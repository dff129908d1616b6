package facts_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/tokens"
)

func TestFactsAreStoredAsGiven(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		s := siteOn(t, kept)
		s.must(http.MethodPost, home+"/facts", `{"facts":[
			{"text":"  Zoë's <b>gate</b>\nis green. ","time":"2024-05-08T23:56:00.5-07:00","source":"D1:3"},
			{"text":"The shed is red."}]}`)
		body := s.must(http.MethodGet, home+"/facts?q=zoe", "")
		id := s.get("q=zoe")[0].ID
		if want := `{"facts":[{"id":"` + id + `","text":"  Zoë's <b>gate</b>\nis green. ","time":"2024-05-08T23:56:00.5-07:00","source":"D1:3"}]}`; strings.TrimSpace(string(body)) != want {
			t.Errorf("got  %swant %s", body, want)
		}
		s.must(http.MethodDelete, home+"/facts/"+id, "")
		if body := s.must(http.MethodGet, home+"/facts?q=zoe", ""); strings.TrimSpace(string(body)) != `{"facts":[]}` {
			t.Errorf("after deleting, got %s", body)
		}
		if got := s.Do(http.MethodDelete, home+"/facts/"+id, nil); got.Status != http.StatusNotFound {
			t.Errorf("deleting again gave %d", got.Status)
		}
		s.wantActive("The shed is red.")
	})
}

func TestAnAnswerKeepsToMaxTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post(manyGates(300)...)
	for query, limit := range map[string]int{"q=gate": 531, "q=gate&max_tokens=40": 40, "q=gate&max_tokens=4000": 4000, "max_tokens=100": 100} {
		size := 0
		for _, fact := range s.get(query) {
			size += tokens.O200k().Count(fact.Text)
		}
		if size > limit || size < limit-15 {
			t.Errorf("%s gave %d tokens, want just up to %d", query, size, limit)
		}
	}
}

func TestBadRequestsNameTheirCauseAndStoreNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, tt := range []struct{ query, body, want string }{
		{"", `{}`, `{"facts"`},
		{"", `{"facts":[{"text":"a"},{"text":" "}]}`, "facts[1].text"},
		{"", `{"facts":[{"text":"a"},null]}`, "facts[1].text"},
		{"", `{"facts":["a"]}`, "must be an object"},
		{"", `{"facts":[{"txt":"a"}]}`, "txt"},
		{"", `{"facts":[{"text":"a","time":"8 May 2023"}]}`, "RFC 3339"},
		{"", `{"facts":[{"text":"a","time":"2023-05-08T10:00:00+24:00"}]}`, "RFC 3339"},
		{"", `{"facts":[{"text":"` + strings.Repeat("a", 17<<10) + `"}]}`, "split it"},
		{"max_tokens=many", "", "max_tokens"},
		{"max_tokens=-1", "", "max_tokens"},
		{"q=100%", "", "URL-encoded"},
		{"status=deleted", "", "status"},
	} {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[tt.body == ""]
		got := s.Do(method, home+"/facts?"+tt.query, []byte(tt.body))
		if got.Status != http.StatusBadRequest || !strings.Contains(got.Failure().Message, tt.want) {
			t.Errorf("%s%.60s gave %d %s, want 400 and %q", tt.query, tt.body, got.Status, got.Body, tt.want)
		}
	}
	s.wantActive()
}

func TestRoles(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(c *config.Config) {
		c.Clients = []config.Client{{Name: "olga", Keys: []string{proxytest.Key}}}
		for _, name := range []string{"stan", "vera", "nick"} {
			c.Clients = append(c.Clients, config.Client{Name: name, Keys: []string{"key-of-" + name}})
		}
	})
	s.must(http.MethodPut, home, `{"members":{"stan":"steward","vera":"viewer"}}`)
	as := func(name string) []string { return []string{"Authorization", "Bearer key-of-" + name} }
	for name, want := range map[string][]int{"stan": {200, 200, 204}, "vera": {200, 403, 403}, "nick": {404, 404, 404}} {
		got := []int{
			s.Do(http.MethodGet, home+"/facts?q=gate", nil, as(name)...).Status,
			s.Do(http.MethodPost, home+"/facts", []byte(`{"facts":[]}`), as(name)...).Status,
			s.Do(http.MethodDelete, home+"/facts/"+s.post("The gate is green.")[0].ID, nil, as(name)...).Status,
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: GET, POST and DELETE gave %v, want %v", name, got, want)
		}
	}
	for _, name := range []string{"vera", "stan"} {
		s.Ask(proxytest.Chat{}, dialogue("I painted the gate, says "+name), inHome(name, as(name)...)...)
		if sent := s.upstream.Last().Text(); !strings.Contains(sent, "green") {
			t.Errorf("%s got no facts:\n%s", name, sent)
		}
	}
	s.settle(2)
	s.wantActive("The gate is green.", "The gate is green.")
	if got := s.totals().Active; got != 4 {
		t.Errorf("%d facts, want two more from the steward's chat and none from the viewer's", got)
	}
}

func TestTenantsWithOneWorkspaceNameShareNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("The gate is green.")
	other := []string{"Authorization", "Bearer another"}
	s.must(http.MethodPut, home, `{"facts":true}`, other...)
	s.Ask(proxytest.Chat{}, dialogue("The gate?"), inHome("a", other...)...)
	if sent := s.upstream.Last().Text(); strings.Contains(sent, "green") {
		t.Errorf("another tenant got:\n%s", sent)
	}
}

func TestARowOfALaterFormatIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("The gate is green.")
	tables, err := s.Store.TableNames(t.Context(), ledger.TablePrefix)
	if err == nil {
		_, err = s.Store.Write(t.Context(), tables[0], nil, store.Row{Key: "f/x", Value: []byte("2...")})
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Do(http.MethodGet, home+"/facts", nil); !strings.Contains(got.Failure().Message, "a newer winnow") {
		t.Errorf("got %d %s", got.Status, got.Body)
	}
	s.chat("a", "Chats still work.")
	s.must(http.MethodDelete, home, "")
}
