package proxy

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// storeTimeout limits how long the routes that read or delete a caller's data wait for
// the store.
const storeTimeout = time.Minute

// withStore wraps a handler that uses the store. It sets a deadline, and reports any
// error that is not an apierror.Error as a failure of the store.
func withStore(handle func(w http.ResponseWriter, r *http.Request) error) http.HandlerFunc {
	return apierror.Handler(func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
		defer cancel()
		err := handle(w, r.WithContext(ctx))
		if _, told := errors.AsType[*apierror.Error](err); told || err == nil {
			return err
		}
		return apierror.Store(err)
	})
}

// conversationOf takes the id from the decoded path, since an id may hold slashes.
func (p *Proxy) conversationOf(r *http.Request) (store.Ref, error) {
	id := strings.TrimPrefix(r.URL.Path, "/winnow/conversations/")
	// winnow stores its own notes under ids that have a line break, and callers must not reach those.
	if strings.Contains(id, "\n") {
		return store.Ref{}, noConversation(id)
	}
	return caller.From(r.Context()).FindConversation(r.Context(), p.options.Store, id)
}

func noConversation(id string) error {
	return apierror.New(http.StatusNotFound, "conversation_not_found", "this key has no conversation %q", clip(id))
}

func (p *Proxy) listConversations(w http.ResponseWriter, r *http.Request) error {
	who := caller.From(r.Context())
	all, err := p.options.Store.Conversations(r.Context(), who.Tenant)
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(all, func(c store.Conversation) bool { return !who.Owns(c.ID) })
	return web.WriteJSON(w, http.StatusOK, map[string][]store.Conversation{"conversations": append([]store.Conversation{}, own...)})
}

func (p *Proxy) getConversation(w http.ResponseWriter, r *http.Request) error {
	ref, err := p.conversationOf(r)
	if err != nil {
		return err
	}
	transcript, err := p.options.Store.Latest(r.Context(), ref)
	if errors.Is(err, store.ErrNotFound) {
		return noConversation(ref.Conversation)
	}
	if err != nil {
		return err
	}
	web.WriteRawJSON(w, http.StatusOK, rawjson.Object().With("messages", rawjson.Array(transcript.Messages...)))
	return nil
}

func (p *Proxy) deleteConversation(w http.ResponseWriter, r *http.Request) error {
	ref, err := p.conversationOf(r)
	if err != nil {
		return err
	}
	// A mistyped id gets a 404, so that nobody thinks that something was deleted. But
	// winnow runs the deletion even for an id that it cannot find, since the history may
	// be unreadable or still being written.
	open := slices.Contains(p.archive.openConversations(ref.Tenant), ref.Conversation)
	_, found := p.options.Store.Latest(r.Context(), ref)
	if err := p.erase(store.ForDeletion(r.Context()), map[store.Ref]bool{ref: true}); err != nil {
		return err
	}
	if errors.Is(found, store.ErrNotFound) && !open {
		return noConversation(ref.Conversation)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// erase deletes conversations. It first deletes the data that was derived from them,
// such as facts, and deletes the histories last. After an error the conversations can
// therefore still be found, and the caller can try again.
func (p *Proxy) erase(ctx context.Context, conversations map[store.Ref]bool) error {
	refs := slices.Collect(maps.Keys(conversations))
	for _, erase := range p.options.OnDelete {
		for _, ref := range refs {
			if err := erase(ctx, ref); err != nil {
				return err
			}
		}
	}
	p.archive.journal.Forget(conversations)
	p.warmer.waiting.RemoveIf(func(ref store.Ref) bool { return conversations[ref] })
	return p.options.Store.Delete(ctx, refs...)
}
