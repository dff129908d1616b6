package facts_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"winnow/internal/memory/facts"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/replica"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/web/caller"
)

func TestOperatorsSearchAndDelete(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.post("The gate is green.", "The shed is red.")[0].ID
	api, query := s.AdminURL+"/api/facts", "?workspace="+url.QueryEscape(s.address())
	if body := string(s.must(http.MethodGet, api+query+"&q=gate", "")); !strings.Contains(body, id) || strings.Contains(body, "shed") {
		t.Errorf("the search gave %s", body)
	}
	if got := s.Do(http.MethodDelete, api+"/"+id+"?workspace=shared/other", nil); got.Status != http.StatusNotFound {
		t.Errorf("deleting in another workspace gave %d %s", got.Status, got.Body)
	}
	s.must(http.MethodDelete, api+"/"+id+query, "")
	s.wantActive("The shed is red.")
}

func TestAnOwnersIDIsForOperatorsAndGoesWithTheFact(t *testing.T) {
	t.Parallel()
	const ada = "ada@example.test"
	s := newSite(t)
	for _, user := range []string{ada, "bo"} {
		s.Ask(proxytest.Chat{}, dialogue("I keep bees."), inHome("first", "X-Winnow-User", user)...)
	}
	s.settle(4)
	list := func(query string) facts.Listing {
		return decode[facts.Listing](t, s.must(http.MethodGet, s.AdminURL+"/api/facts?workspace="+url.QueryEscape(s.address())+query, ""))
	}
	if both, hers := list("&q=bees"), list("&q=bees&person="+ada); both.Total != 2*hers.Total || hers.Items[0].User != ada {
		t.Errorf("a search found %+v, and for one person %+v", both, hers)
	}
	s.Ask(proxytest.Chat{}, dialogue("Which bees do I keep?"), inHome("second", "X-Winnow-User", ada)...)
	own := s.must(http.MethodGet, home+"/facts", "", "X-Winnow-User", ada)
	if seen := s.upstream.Last().Text() + string(own); !strings.Contains(seen, blockTag) || strings.Contains(seen, ada) {
		t.Errorf("the model and the caller must get the fact without the id:\n%s", seen)
	}
	s.settle(6)
	for _, name := range []string{"first", "second"} {
		s.must(http.MethodDelete, "/winnow/conversations/"+name, "", "X-Winnow-User", ada)
	}
	s.wantNowhere(ada)
}

func TestAFactStoredWithOnlyAHashIsFoundByItsOwnersID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("For everyone.")
	tenant, _, _ := strings.Cut(s.address(), "/")
	tables, _ := s.Store.TableNames(t.Context(), ledger.TablePrefix)
	old := ledger.Fact{ID: "aa", Order: 9, Status: ledger.Active, Text: "Old.", Owner: ledger.OwnerOf(caller.Caller{Tenant: tenant, User: "ada"})}
	if _, err := s.Store.Write(t.Context(), tables[0], nil, replica.Encode("f/aa", old)); err != nil {
		t.Fatal(err)
	}
	got := decode[facts.Listing](t, s.must(http.MethodGet, s.AdminURL+"/api/facts?person=ada&workspace="+url.QueryEscape(s.address()), ""))
	if got.Total != 1 || got.Items[0].User != "ada" {
		t.Errorf("got %+v", got)
	}
}
