package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"winnow/internal/session/lineage"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// deletionsAtOnce is the most conversations in one deletion from the store. A larger
// batch would block other users of the store for too long.
const deletionsAtOnce = 1000

func (p *Proxy) deleteUser(w http.ResponseWriter, r *http.Request) error {
	who := caller.From(r.Context()).For(strings.TrimPrefix(r.URL.Path, "/winnow/users/"))
	known, err := p.ForgetUser(r.Context(), who)
	if err != nil {
		return err
	}
	if !known {
		return apierror.New(http.StatusNotFound, "user_not_found", "this key has no data for the end user %q", clip(who.User))
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// ForgetUser deletes an end user's conversations, and other data about that user, such
// as facts. It reports whether there was anything to delete.
func (p *Proxy) ForgetUser(ctx context.Context, who caller.Caller) (known bool, err error) {
	if who.UserKey() == "" {
		return false, nil
	}
	ctx = store.ForDeletion(ctx)
	ids, err := p.options.Store.VoidUser(ctx, who.Tenant, who.UserKey())
	if err != nil {
		return false, err
	}
	ids = append(ids, slices.DeleteFunc(p.archive.openConversations(who.Tenant), func(id string) bool { return !who.Owns(id) })...)
	slices.Sort(ids)

	known = len(ids) > 0
	for _, erase := range p.options.OnDeleteUser {
		found, err := erase(ctx, who)
		if err != nil {
			return false, err
		}
		known = known || found
	}
	for batch := range slices.Chunk(slices.Compact(ids), deletionsAtOnce) {
		conversations, families := map[store.Ref]bool{}, map[store.Ref]bool{}
		for _, id := range batch {
			name, _ := caller.SplitID(id)
			conversations[store.Ref{Tenant: who.Tenant, Conversation: id}] = true
			families[who.Conversation(lineage.Family(name))] = true
		}
		if err := p.archive.lineage.Forget(ctx, families); err != nil {
			return false, err
		}
		if err := p.erase(ctx, conversations); err != nil {
			return false, err
		}
	}
	return known, nil
}
