package proxy

import (
	"net/http"
	"slices"
	"strings"

	"winnow/internal/store"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/proxy/internal/lineage"
)

// deleteUser forgets an end user: what features keep of them, and every conversation.
func (p *Proxy) deleteUser(w http.ResponseWriter, r *http.Request) error {
	ctx := store.ForDeletion(r.Context())
	who := caller.From(ctx).For(strings.TrimPrefix(r.URL.Path, "/winnow/users/"))
	unknown := apierror.New(http.StatusNotFound, "user_not_found", "this key has nothing of an end user %q", clip(who.User))
	if who.User == "" {
		return unknown
	}
	// Open requests come first: one that ends meanwhile is then in the store's list.
	ids := p.archive.openConversations(who.Tenant)
	stored, err := p.options.Store.Conversations(ctx, who.Tenant)
	if err != nil {
		return err
	}
	for _, conversation := range stored {
		ids = append(ids, conversation.ID)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !who.Owns(id) })
	slices.Sort(ids)

	known := len(ids) > 0
	for _, erase := range p.options.OnDeleteUser {
		found, err := erase(ctx, who)
		if err != nil {
			return err
		}
		known = known || found
	}
	for _, id := range slices.Compact(ids) {
		name, _ := caller.SplitID(id)
		if err := p.archive.lineage.Forget(ctx, who.Conversation(lineage.Family(name))); err != nil {
			return err
		}
		if err := p.erase(ctx, store.Ref{Tenant: who.Tenant, Conversation: id}); err != nil {
			return err
		}
	}
	if !known {
		return unknown
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
