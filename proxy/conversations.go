package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"winnow/internal/store"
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

func (p *Proxy) listConversations(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	found, err := p.options.Store.Conversations(ctx, caller.From(ctx).Tenant)
	if err != nil {
		apierror.Write(w, apierror.Store(err))
		return
	}
	list, _ := json.Marshal(append([]store.Conversation{}, found...)) // its fields always encode
	writeJSON(w, rawjson.Object().With("conversations", list))
}

func (p *Proxy) getConversation(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	ref := conversationOf(r)
	transcript, err := p.options.Store.Latest(ctx, ref)
	if err != nil {
		apierror.Write(w, storeError(ref, err))
		return
	}
	writeJSON(w, rawjson.Object().With("messages", rawjson.Array(transcript.Messages...)))
}

func (p *Proxy) deleteConversation(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	ref := conversationOf(r)
	// What was made of a conversation outlives its archive, so it goes first:
	// a caller who gets an error can then simply try again.
	for _, erase := range p.options.OnDelete {
		if err := erase(ctx, ref); err != nil {
			apierror.Write(w, apierror.Store(err))
			return
		}
	}
	p.journal.Forget(ref)
	// A mistyped id must not pass for a deletion, but a history that cannot be
	// read can still be deleted.
	_, found := p.options.Store.Latest(ctx, ref)
	err := p.options.Store.Delete(ctx, ref)
	if err == nil && errors.Is(found, store.ErrNotFound) {
		err = found
	}
	if err != nil {
		apierror.Write(w, storeError(ref, err))
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func storeError(ref store.Ref, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return apierror.New(http.StatusNotFound, "conversation_not_found", "this key has no conversation %q", clip(ref.Conversation))
	}
	return apierror.Store(err)
}

func writeJSON(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(body) // a caller who left needs no answer
}
