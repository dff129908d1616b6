package facts_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/memory/facts"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

func as(user string) []string { return []string{"X-Winnow-User", user} }

// say holds a chat of one message, and returns all that the upstream got.
func (s *site) say(conversation, text string, header ...string) string {
	s.t.Helper()
	s.Ask(proxytest.Chat{}, dialogue(text), inHome(conversation, header...)...)
	return s.upstream.Last().Text()
}

// wantTowns checks which towns a caller gets, in a chat and through the routes.
func (s *site) wantTowns(want string, header ...string) {
	s.t.Helper()
	s.upstream.SetModel(proxytest.Script(proxytest.Reply{Text: "ok"}))
	for way, got := range map[string]string{
		"a chat":   s.say(rand.Text(), "Which town?", header...),
		"a search": string(s.must(http.MethodGet, home+"/facts?q=town", "", header...)),
		"the list": string(s.must(http.MethodGet, home+"/facts?max_tokens=9999", "", header...)),
	} {
		for _, town := range []string{"Lisbon", "Oslo", "Quito", "Rome"} {
			if strings.Contains(got, town) != strings.Contains(want, town) {
				s.t.Errorf("%q got through %s:\n%s\nwant the towns %q", header, way, got, want)
			}
		}
	}
}

func withClients(c *config.Config) {
	c.Clients = []config.Client{{Name: "olga", Keys: []string{proxytest.Key}}, {Name: "stan", Keys: []string{"stan"}}}
}

var stan = []string{"Authorization", "Bearer stan"}

func TestAnEndUsersWordsReachNobodyElse(t *testing.T) {
	t.Parallel()
	for _, embedded := range []bool{false, true} {
		m := newScribe(t, nil)
		m.embed = func(string) []float32 { return []float32{1, 0} } // so everything is near
		s := newSite(t, func(c *config.Config) {
			if embedded {
				m.embeds(c)
			}
		})
		s.post("The shop's town is Rome.")
		s.say("same", "My town is Quito.")
		s.settle(2)
		s.wantTowns("Rome Quito")
		// That check was a nameless chat too. Once an end user is named, its turns would be refused.
		s.settle(4)
		s.say("same", "My town is Lisbon.", as("a")...)
		s.must(http.MethodPost, home+"/facts", `{"facts":[{"text":"Their town is Oslo."}]}`, as("b")...)
		s.settle(6)
		s.wantTowns("Rome Lisbon", as("a")...)
		s.wantTowns("Rome Oslo", as("b")...)
		s.wantTowns("Rome", as("c")...)

		// The key has named end users, so a nameless request may be any of them.
		s.say("nameless", "My town is Paris.")
		s.wantTowns("Rome")
		s.Stop()
		s.wantNowhere("Paris")
	}
}

func TestClientsShareOnlyIfTheOwnerSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, withClients)
	s.must(http.MethodPut, home, `{"members":{"stan":"steward"}}`)
	s.say("a", "My town is Lisbon.")
	s.say("a", "My town is Oslo.", stan...)
	s.settle(4)
	s.wantTowns("Lisbon")
	s.wantTowns("Oslo", stan...)
	for route, body := range map[string]string{"PUT ": `{"share":true}`, "POST /import": "format: 1\nshare: true"} {
		method, path, _ := strings.Cut(route, " ")
		if got := s.Do(method, home+path, []byte(body), stan...); got.Status != http.StatusForbidden {
			t.Errorf("a steward's %s gave %d", route, got.Status)
		}
	}
	s.must(http.MethodPut, home, `{"share":true}`)
	s.wantTowns("Lisbon Oslo", stan...)
	s.say("open", "Which town?", stan...)
	s.must(http.MethodPut, home, `{"share":false}`)
	s.Ask(proxytest.Chat{}, dialogue("Which town?", "ok", "Thanks."), inHome("open", stan...)...)
	if sent := s.upstream.Last().Text(); strings.Contains(sent, "Lisbon") {
		t.Errorf("an open conversation kept what is no longer shared:\n%s", sent)
	}
}

func TestFactsFromBeforeThereWereOwners(t *testing.T) {
	t.Parallel()
	store1 := func(s *site) {
		s.post("The shop's town is Rome.")
		tables, _ := s.Store.TableNames(t.Context(), ledger.TablePrefix)
		for i, text := range []string{"olga: My town is Lisbon.", "stan: My town is Oslo.", "Somebody's town is Quito."} {
			row := fmt.Sprintf(`1{"id":"%d","order":9,"status":"active","text":%q,"tokens":7,"origins":[{"conversation":"c%[1]d","turn":"t"}],"digest":"%[1]d"}`, i, text)
			if _, err := s.Store.Write(t.Context(), tables[0], nil, store.Row{Key: fmt.Sprint("f/", i), Value: []byte(row)}); err != nil {
				t.Fatal(err)
			}
		}
	}
	alone := newSite(t)
	store1(alone)
	alone.wantTowns("Rome Lisbon Oslo Quito")
	alone.wantTowns("Rome", as("a")...)

	team := newSite(t, withClients)
	team.must(http.MethodPut, home, `{"members":{"stan":"viewer"}}`)
	store1(team)
	team.wantTowns("Rome Oslo", stan...)
	team.must(http.MethodPut, home, `{"share":true}`)
	team.wantTowns("Rome Lisbon Oslo Quito", stan...)
	team.wantTowns("Rome", as("a")...)
}

func TestAChatRevisesOnlyItsSpeakersFacts(t *testing.T) {
	t.Parallel()
	m := newScribe(t, revising)
	s := newSite(t, m.chats)
	s.post("The town is Rome")
	for i, said := range [][2]string{{"a", "The town is Lisbon"}, {"b", "The town is Lisbon"}, {"b", "replace: The town is Oslo"}} {
		s.say(fmt.Sprint(i), said[1], as(said[0])...)
		s.settle(2 * (i + 1))
	}
	if seen := m.seen(); len(seen[1].Known) != 0 || len(seen[2].Known) != 1 {
		t.Errorf("the model was shown %+v", seen)
	}
	for user, want := range map[string][]string{"a": {"The town is Lisbon", "The town is Rome"}, "b": {"The town is Oslo", "The town is Rome"}} {
		if got := texts(decode[facts.List](t, s.must(http.MethodGet, home+"/facts", "", as(user)...)).Facts); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", user, got, want)
		}
	}
}

func TestForgettingAnEndUser(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		s := siteOn(t, kept)
		s.say("old", "My town is Lisbon.", as("a")...)
		s.say("old", "My town is Oslo.", as("b")...)
		posted := decode[facts.List](t, s.must(http.MethodPost, home+"/facts", `{"facts":[{"text":"Their town was Quito."}]}`, as("a")...))
		s.settle(4)
		if got := s.Do(http.MethodDelete, home+"/facts/"+posted.Facts[0].ID, nil, as("b")...); got.Status != http.StatusNotFound {
			t.Errorf("deleting another's fact gave %d", got.Status)
		}
		// Facts outlive the archive.
		tenants, _ := kept.Tenants(t.Context())
		conversations, _ := kept.Conversations(t.Context(), tenants[0])
		for _, c := range conversations {
			if err := kept.Delete(t.Context(), store.Ref{Tenant: tenants[0], Conversation: c.ID}); err != nil {
				t.Fatal(err)
			}
		}
		s.must(http.MethodDelete, "/winnow/users/a", "")
		s.wantNowhere("Lisbon")
		s.wantNowhere("Quito")
		s.wantTowns("Oslo", as("b")...)
	})
}

func TestForgettingAnEndUserWhoseTurnsWait(t *testing.T) {
	t.Parallel()
	s := newSite(t, newScribe(t, copying).chats, neverIdle)
	s.say("first", "My town is Lisbon.", as("a")...)
	s.awaitPending(2)
	s.upstream.SetModel(func(*proxytest.Request) proxytest.Reply {
		s.Do(http.MethodDelete, "/winnow/users/a", nil)
		return proxytest.Reply{Text: "ok"}
	})
	s.say("open", "Lisbon, as I said.", as("a")...)
	s.settle(4)
	s.wantNowhere("Lisbon")
}

func TestACardNumberIsNotRemembered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.reply("Charging 4111-1111-1111-1111 now.")
	s.chat("a", "I live at 12 Elm Street and pay with 4111 1111 1111 1111, 04/29, CVV 737.")
	s.settle(2)
	s.wantActive("user: I live at 12 Elm Street and pay with [card number], …, CVV ….", "assistant: Charging [card number] now.")
}

func TestOneEndUserCannotFillTheWorkspace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	body := []byte(`{"facts":[` + strings.Repeat(`{"text":"a"},`, 20_000) + `{"text":"a"}]}`)
	if got := s.Do(http.MethodPost, home+"/facts", body, as("a")...); got.Status != http.StatusRequestEntityTooLarge || !strings.Contains(got.Failure().Message, "20 MiB") {
		t.Errorf("got %d %.200s", got.Status, got.Body)
	}
	if got := s.totals().Active; got != 0 {
		t.Errorf("%d facts were stored", got)
	}
}
