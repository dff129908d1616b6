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
		if err := forEach(ctx, len(all), func(ctx context.Context, i int) error { return r.addTotals(ctx, all[i]) }); err != nil {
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
	return page, forEach(ctx, len(page.Items), func(ctx context.Context, i int) error { return r.describe(ctx, page.Items[i]) })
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
	stored := make([][]store.Conversation, len(tenants))
	err = forEach(ctx, len(tenants), func(ctx context.Context, i int) (err error) {
		stored[i], err = r.store.Conversations(ctx, tenants[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	match, user := strings.ToLower(strings.TrimSpace(q.Get("match"))), q.Get("user")
	for i, tenant := range tenants {
		asUser := caller.Caller{Tenant: tenant}.For(q.Get("match")).UserKey()
		for _, listed := range stored[i] {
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

// forEach calls read with each number below count, several at a time.
func forEach(ctx context.Context, count int, read func(context.Context, int) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	for first := range min(count, readsAtOnce) {
		readers.Go(func() (err error) {
			for i := first; i < count && err == nil; i += readsAtOnce {
				err = read(ctx, i)
			}
			return err
		})
	}
	return readers.Wait()
}
