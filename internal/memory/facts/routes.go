package facts

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/replica"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

const maxAnswerTokens = 1_000_000

// A Fact is what callers see of one.
type Fact struct {
	ID     string    `json:"id"`
	Text   string    `json:"text"`
	Time   time.Time `json:"time"`
	Source string    `json:"source"`
}

// A List is the answer of the routes.
type List struct {
	Facts []Fact `json:"facts"`
}

func factOf(fact *ledger.Fact) Fact {
	return Fact{ID: fact.ID, Text: fact.Text, Time: fact.Time, Source: fact.Source}
}

func listOf(facts []*ledger.Fact) List {
	list := List{Facts: make([]Fact, len(facts))}
	for i, fact := range facts {
		list.Facts[i] = factOf(fact)
	}
	return list
}

func (s *Service) routes() []workspace.Route {
	routes := []workspace.Route{
		{Method: http.MethodGet, Pattern: "/facts", Role: workspace.Viewer, Handle: workspace.Gives(s.getFacts)},
		{Method: http.MethodPost, Pattern: "/facts", Role: workspace.Steward, Creates: true, Cost: workspace.Cost{MaxBody: maxPostBytes}, Handle: workspace.Takes(http.StatusOK, s.postFacts)},
		{Method: http.MethodDelete, Pattern: "/facts/{id}", Role: workspace.Steward, Handle: workspace.Does(s.deleteFact)},
		{Method: http.MethodGet, Pattern: "/facts", Role: workspace.Operator, Handle: workspace.Gives(s.getOwnedFacts)},
		{Method: http.MethodDelete, Pattern: "/facts/{id}", Role: workspace.Operator, Handle: workspace.Does(s.deleteFact)},
	}
	for i := range routes {
		routes[i].Handle = usingStore(routes[i].Handle)
	}
	return routes
}

// usingStore gives a handler a deadline, and reports its unnamed errors as the store's.
func usingStore(handle workspace.Handler) workspace.Handler {
	return func(w http.ResponseWriter, r *http.Request, ws workspace.Workspace) error {
		ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
		defer cancel()
		err := handle(w, r.WithContext(ctx), ws)
		if _, named := errors.AsType[*apierror.Error](err); err == nil || named || errors.Is(err, replica.ErrUnreadable) {
			return err
		}
		return apierror.Store(err)
	}
}

func invalid(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_request", format, args...)
}

// getFacts searches for q or, without one, lists the latest facts.
func (s *Service) getFacts(r *http.Request, ws workspace.Workspace) (List, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return List{}, invalid("the query string is not URL-encoded: %v", err)
	}
	maxTokens := s.options.Settings.MaxTokens
	if query.Has("max_tokens") {
		if maxTokens, err = strconv.Atoi(query.Get("max_tokens")); err != nil || maxTokens < 1 || maxTokens > maxAnswerTokens {
			return List{}, invalid("max_tokens must be a whole number from 1 to %d", maxAnswerTokens)
		}
	}
	l, err := s.open(r.Context(), ws.ID)
	if err != nil {
		return List{}, err
	}
	facts, err := s.choose(r, l, ws, readerIn(ws), maxTokens)
	return listOf(fill(facts, maxTokens, func(fact *ledger.Fact) int { return fact.Tokens })), err
}

// choose returns the facts that a request's q and status ask for, and at least enough to fill maxTokens.
func (s *Service) choose(r *http.Request, l *ledger.Ledger, ws workspace.Workspace, reader ledger.Reader, maxTokens int) ([]*ledger.Fact, error) {
	question := strings.TrimSpace(r.URL.Query().Get("q"))
	switch status := ledger.Status(cmp.Or(r.URL.Query().Get("status"), string(ledger.Active))); {
	case question == "" && (status == ledger.Active || status == ledger.Superseded):
		return l.Latest(reader, status, maxTokens), nil
	case status == ledger.Active:
		return s.find(r.Context(), l, ws, reader, question, maxTokens), nil
	}
	return nil, invalid("status must be active or, without q, superseded")
}

func (s *Service) deleteFact(r *http.Request, ws workspace.Workspace) error {
	l, err := s.open(r.Context(), ws.ID)
	if err != nil {
		return err
	}
	id := chi.URLParam(r, "id")
	deleted, err := l.Delete(store.ForDeletion(r.Context()), readerIn(ws), id)
	if errors.Is(err, store.ErrNotFound) {
		return apierror.New(http.StatusNotFound, "fact_not_found", "workspace %q has no fact %q", ws.Name, id)
	} else if err != nil {
		return err
	}
	s.options.Count("deleted", deleted)
	return nil
}
