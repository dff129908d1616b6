package facts

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/workspace"
	"winnow/internal/web"
)

const (
	factsPerPage = 50
	// searchedTokens makes an operator's search return its 500 best matches.
	searchedTokens = 500 * shortFact
)

// An OwnedFact is what operators see of a fact.
type OwnedFact struct {
	Fact
	// Owner is empty for a fact that was posted for everyone, or said before owners were recorded.
	Owner ledger.Owner `json:"owner"`
	ledger.Person
	Posted bool `json:"posted"`
}

// A Listing is a page of a workspace's facts, for operators.
type Listing struct {
	web.Page[OwnedFact]
	Totals ledger.Totals `json:"totals"`
}

// getOwnedFacts takes q and status as getFacts does, and also person and offset.
func (s *Service) getOwnedFacts(r *http.Request, ws workspace.Workspace) (Listing, error) {
	query := r.URL.Query()
	offset, err := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	if err != nil || offset < 0 {
		return Listing{}, invalid("offset must be a whole number from 0")
	}
	l, err := s.open(r.Context(), ws.ID)
	if err != nil {
		return Listing{}, err
	}
	person := strings.TrimSpace(query.Get("person"))
	reader, names := ledger.Reader{Operator: true}, namesIn(l, ws, person)
	if person != "" {
		reader.Only = map[ledger.Owner]bool{ledger.Owner(person): true}
		for owner, name := range names {
			reader.Only[owner] = reader.Only[owner] || cmp.Or(name.User, name.Tenant) == person
		}
	}
	totals, limit := l.Totals(), searchedTokens
	if strings.TrimSpace(query.Get("q")) == "" {
		limit = totals.Active + totals.Superseded
	}
	facts, err := s.choose(r, l, ws, reader, limit)
	found := web.PageOf(facts, offset, factsPerPage)
	page := web.Page[OwnedFact]{Total: found.Total, Offset: offset, Limit: factsPerPage, Items: []OwnedFact{}}
	for _, fact := range found.Items {
		page.Items = append(page.Items, OwnedFact{factOf(fact), fact.Owner, names[fact.Owner], len(fact.Origins) == 0})
	}
	return Listing{page, totals}, err
}

// namesIn returns the owners whose names are known. Earlier releases stored only
// an owner's hash, so it also works out the hashes of the members, and of the
// person whom the operator has named.
func namesIn(l *ledger.Ledger, ws workspace.Workspace, person string) map[ledger.Owner]ledger.Person {
	names := l.Persons()
	for _, who := range ws.Callers() {
		names[ledger.OwnerOf(who)] = ledger.PersonOf(who)
		names[ledger.OwnerOf(who.For(person))] = ledger.PersonOf(who.For(person))
	}
	return names
}
