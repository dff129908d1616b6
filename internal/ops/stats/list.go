package stats

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"winnow/internal/models"
	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const (
	conversationsPerPage = 50
	readsAtOnce          = 16
)

// conversations lists those that a query asks for, newest first or by what they spent.
func (r *Recorder) conversations(ctx context.Context, q query) (page web.Page[*ConversationSummary], err error) {
	order, model := cmp.Or(q.Get("sort"), "newest"), q.Get("model")
	if order != "newest" && order != "cost" {
		return page, badQuery("sort must be newest or cost, not %q", order)
	}
	all, err := r.matching(ctx, q)
	if err != nil {
		return page, apierror.Store(err)
	}
	slices.SortStableFunc(all, func(a, b *ConversationSummary) int { return b.Updated.Compare(a.Updated) })
	if order == "cost" || model != "" {
		if err := forEach(ctx, all, r.addTotals); err != nil {
			return page, err
		}
	}
	if model != "" { // as the spend names it
		all = slices.DeleteFunc(all, func(c *ConversationSummary) bool { return cmp.Or(r.config.Model(c.Model).Name, c.Model) != model })
	}
	if order == "cost" {
		// Amounts in different currencies cannot be compared, and real ones come first.
		unreal := func(c *ConversationSummary) int64 { return oneIf(c.Currency == "" || c.Currency == models.Guess) }
		slices.SortStableFunc(all, func(a, b *ConversationSummary) int {
			return cmp.Or(cmp.Compare(unreal(a), unreal(b)), cmp.Compare(a.Currency, b.Currency), cmp.Compare(b.Spent, a.Spent))
		})
	}
	page = web.PageOf(all, q.offset, conversationsPerPage)
	return page, forEach(ctx, page.Items, r.describe)
}

// matching returns the conversations of the query's tenant and user. Its match is
// a part of an id or a tenant, in any letter case, or an end user's whole id.
func (r *Recorder) matching(ctx context.Context, q query) (all []*ConversationSummary, err error) {
	tenants := []string{q.ref.Tenant}
	if q.ref.Tenant == "" {
		if tenants, err = r.store.Tenants(ctx); err != nil {
			return nil, err
		}
	}
	match, user := strings.ToLower(strings.TrimSpace(q.Get("match"))), q.Get("user")
	for _, tenant := range tenants {
		stored, err := r.store.Conversations(ctx, tenant)
		if err != nil {
			return nil, err
		}
		asUser := caller.Caller{Tenant: tenant}.For(q.Get("match")).UserKey()
		for _, listed := range stored {
			c := newConversation(store.Ref{Tenant: tenant, Conversation: listed.ID})
			c.Updated = listed.Updated
			matches := strings.Contains(strings.ToLower(c.ID), match) || strings.Contains(strings.ToLower(tenant), match) || c.UserKey == asUser
			if matches && (user == "" || c.UserKey == user) {
				all = append(all, c)
			}
		}
	}
	return all, nil
}

func forEach(ctx context.Context, all []*ConversationSummary, read func(context.Context, *ConversationSummary) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(readsAtOnce)
	for _, c := range all {
		readers.Go(func() error { return read(ctx, c) })
	}
	return readers.Wait()
}
