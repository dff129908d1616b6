package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/wire/rawjson"
)

// readTimeout bounds the store's part in a caller's own routes.
const readTimeout = 15 * time.Second

// conversationOf takes the id from the decoded path, as it may hold slashes.
func conversationOf(r *http.Request) store.Ref {
	return store.Ref{Tenant: caller.From(r.Context()).Tenant, Conversation: strings.TrimPrefix(r.URL.Path, "/winnow/conversations/")}
}

// withStore serves a route that reads or writes the store.
func withStore(handle func(w http.ResponseWriter, r *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
		defer cancel()
		err := handle(w, r.WithContext(ctx))
		if errors.Is(err, store.ErrNotFound) {
			apierror.Write(w, apierror.New(http.StatusNotFound, "conversation_not_found", "this key has no conversation %q", clip(conversationOf(r).Conversation)))
		} else if err != nil {
			apierror.Write(w, apierror.Store(err))
		}
	}
}

func (p *Proxy) listConversations(w http.ResponseWriter, r *http.Request) error {
	found, err := p.options.Store.Conversations(r.Context(), caller.From(r.Context()).Tenant)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, map[string][]store.Conversation{"conversations": append([]store.Conversation{}, found...)})
}

func (p *Proxy) getConversation(w http.ResponseWriter, r *http.Request) error {
	transcript, err := p.options.Store.Latest(r.Context(), conversationOf(r))
	if err != nil {
		return err
	}
	web.WriteRawJSON(w, http.StatusOK, rawjson.Object().With("messages", rawjson.Array(transcript.Messages...)))
	return nil
}

func (p *Proxy) deleteConversation(w http.ResponseWriter, r *http.Request) error {
	ctx, ref := r.Context(), conversationOf(r)
	// What was made of a conversation outlives its archive, so it goes first:
	// a caller who gets an error can then simply try again.
	for _, erase := range p.options.OnDelete {
		if err := erase(ctx, ref); err != nil {
			return err
		}
	}
	p.archive.journal.Forget(ref)
	// A mistyped id must not pass for a deletion, but a history that cannot be
	// read can still be deleted.
	_, found := p.options.Store.Latest(ctx, ref)
	if err := p.options.Store.Delete(ctx, ref); err != nil {
		return err
	}
	if errors.Is(found, store.ErrNotFound) {
		return found
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
