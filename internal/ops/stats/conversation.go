package stats

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/web/apierror"
)

const conversationsPerPage = 50

// A Conversation is one conversation's totals, over all replicas.
type Conversation struct {
	Tenant     string    `json:"tenant"`
	ID         string    `json:"id"`
	Updated    time.Time `json:"updated"`
	Model      string    `json:"model"`
	Arm        string    `json:"arm"`
	Observed   bool      `json:"observed"`
	Score      *float64  `json:"score"`
	Totals     Sum       `json:"totals"`
	Currency   string    `json:"currency"` // of the money in Totals
	ByCurrency []Money   `json:"by_currency"`
	Steps      []Step    `json:"steps,omitempty"` // not in lists
}

// A Step is one managed request.
type Step struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Status       int       `json:"status"`
	Policy       string    `json:"policy"`
	Budget       int       `json:"budget"`
	Reason       string    `json:"reason,omitempty"` // why it saved nothing
	plan.Verdict           // why it compacted, or did not
	Figures      Sum       `json:"figures"`
	Currency     string    `json:"currency"`
}

// A Page is a part of a longer list.
type Page[T any] struct {
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	Items  []T `json:"items"`
}

func pageOf[T any](all []T, offset, limit int) Page[T] {
	rest := all[min(offset, len(all)):]
	return Page[T]{Total: len(all), Offset: offset, Limit: limit, Items: append([]T{}, rest[:min(limit, len(rest))]...)}
}

// conversations lists, newest first, those whose id or tenant contains match,
// in any letter case.
func (r *Recorder) conversations(ctx context.Context, q query) (Page[*Conversation], error) {
	tenants, err := r.store.Tenants(ctx)
	if err != nil {
		return Page[*Conversation]{}, apierror.Store(err)
	}
	var all []*Conversation
	match := strings.ToLower(strings.TrimSpace(q.Get("match")))
	for _, tenant := range tenants {
		stored, err := r.store.Conversations(ctx, tenant)
		if err != nil {
			return Page[*Conversation]{}, apierror.Store(err)
		}
		for _, c := range stored {
			if strings.Contains(strings.ToLower(c.ID), match) || strings.Contains(strings.ToLower(tenant), match) {
				all = append(all, &Conversation{Tenant: tenant, ID: c.ID, Updated: c.Updated})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *Conversation) int { return b.Updated.Compare(a.Updated) })
	page := pageOf(all, q.offset, conversationsPerPage)
	for i, listed := range page.Items {
		c, err := r.conversationTotals(ctx, store.Ref{Tenant: listed.Tenant, Conversation: listed.ID})
		if err != nil {
			return page, err
		}
		c.Updated, page.Items[i] = listed.Updated, &c
	}
	return page, nil
}

func (r *Recorder) conversationTotals(ctx context.Context, ref store.Ref) (Conversation, error) {
	c := Conversation{Tenant: ref.Tenant, ID: ref.Conversation}
	tallies, err := readNotes[storedTally](ctx, r, ref, tallyNote)
	if err != nil {
		return c, err
	}
	slices.SortFunc(tallies, func(a, b storedTally) int { return a.Updated.Compare(b.Updated) })
	var events []uint64
	totals := Totals{}
	for _, t := range tallies {
		events = append(events, t.Events...)
		c.Updated, c.Model, c.Arm, c.Observed = t.Updated, t.Model, cmp.Or(t.Arm, c.Arm), t.Observed
		totals.addAll(t.Figures)
	}
	slices.Sort(events)
	c.Totals = totals.sum()
	c.Currency, c.ByCurrency = c.Totals.Currency, totals.money()
	c.Totals.Figures[ClientCompactions] = int64(len(slices.Compact(events)))
	scores, err := readNotes[float64](ctx, r, ref, scoreNote)
	if len(scores) > 0 {
		c.Score = &scores[0]
	}
	return c, err
}

func (r *Recorder) conversation(ctx context.Context, q query) (Conversation, error) {
	ref := q.ref
	c, err := r.conversationTotals(ctx, ref)
	if err != nil {
		return c, err
	}
	records, err := steps.Read(ctx, r.store, ref)
	if err != nil {
		return c, apierror.Store(err)
	}
	if len(records) == 0 && c.Updated.IsZero() {
		if _, err := r.store.Latest(ctx, ref); err != nil {
			return c, archiveError(ref, err)
		}
	}
	events := map[uint64]bool{0: true}
	for _, stored := range records {
		s := Step{ID: stored.ID, Time: stored.Start, Status: stored.Status, Policy: stored.Policy, Budget: stored.Budget, Verdict: stored.Verdict, Figures: totalsOf(stored.Figures).sum()}
		s.Currency = s.Figures.Currency
		if reason, ok := s.Figures.Reason(); ok {
			s.Reason = reason.String()
		}
		if !events[stored.Event] {
			events[stored.Event] = true
			s.Figures.Figures[ClientCompactions] = 1
		}
		c.Steps = append(c.Steps, s)
	}
	return c, nil
}

func readNotes[T any](ctx context.Context, r *Recorder, ref store.Ref, kind string) ([]T, error) {
	rows, err := r.read(ctx, place{ref: ref, kind: kind})
	if err != nil {
		return nil, err
	}
	notes := make([]T, 0, len(rows))
	for key, value := range rows {
		var note T
		if err := json.Unmarshal(value, &note); err != nil {
			return nil, fmt.Errorf("reading note %s %s: %w", kind, key, err)
		}
		notes = append(notes, note)
	}
	return notes, nil
}
