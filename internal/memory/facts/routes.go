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

func listOf(facts []*ledger.Fact) List {
	list := List{Facts: make([]Fact, len(facts))}
	for i, fact := range facts {
		list.Facts[i] = Fact{ID: fact.ID, Text: fact.Text, Time: fact.Time, Source: fact.Source}
	}
	return list
}

func (s *Service) routes() []workspace.Route {
	return []workspace.Route{
		{Method: http.MethodGet, Pattern: "/facts", Role: workspace.Viewer, Handle: workspace.Gives(s.getFacts)},
		{Method: http.MethodPost, Pattern: "/facts", Role: workspace.Steward, Creates: true, Cost: workspace.Cost{MaxBody: maxPostBytes}, Handle: workspace.Takes(http.StatusOK, s.postFacts)},
		{Method: http.MethodDelete, Pattern: "/facts/{id}", Role: workspace.Steward, Handle: workspace.Does(s.deleteFact)},
	}
}

func invalid(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_request", format, args...)
}

func storeError(err error) error {
	if errors.Is(err, replica.ErrUnreadable) {
		return apierror.From(err)
	}
	return apierror.Store(err)
}

// getFacts searches for q or, without one, lists the latest facts.
func (s *Service) getFacts(r *http.Request, ws workspace.Workspace) (List, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return List{}, invalid("the query string is not URL-encoded: %v", err)
	}
	question, maxTokens := strings.TrimSpace(query.Get("q")), s.options.Settings.MaxTokens
	if query.Has("max_tokens") {
		if maxTokens, err = strconv.Atoi(query.Get("max_tokens")); err != nil || maxTokens < 1 || maxTokens > maxAnswerTokens {
			return List{}, invalid("max_tokens must be a whole number from 1 to %d", maxAnswerTokens)
		}
	}
	status := ledger.Status(cmp.Or(query.Get("status"), string(ledger.Active)))
	if status != ledger.Active && (status != ledger.Superseded || question != "") {
		return List{}, invalid("status must be active or, without q, superseded")
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return List{}, storeError(err)
	}
	var facts []*ledger.Fact
	if question == "" {
		facts = l.Latest(readerIn(ws), status, maxTokens)
	} else {
		facts = s.find(ctx, l, ws, question, maxTokens)
	}
	return listOf(fill(facts, maxTokens, func(fact *ledger.Fact) int { return fact.Tokens })), nil
}

func (s *Service) deleteFact(r *http.Request, ws workspace.Workspace) error {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return storeError(err)
	}
	id := chi.URLParam(r, "id")
	deleted, err := l.Delete(store.ForDeletion(ctx), readerIn(ws), id)
	if errors.Is(err, store.ErrNotFound) {
		return apierror.New(http.StatusNotFound, "fact_not_found", "workspace %q has no fact %q", ws.Name, id)
	} else if err != nil {
		return storeError(err)
	}
	s.options.Count("deleted", deleted)
	return nil
}
