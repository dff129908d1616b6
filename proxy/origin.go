package proxy

import (
	"context"
	"net/http"
	"strings"
	"time"

	"winnow/internal/store"
	"winnow/internal/wire"
)

// When a provider stores a reply, winnow keeps a note in its own store, under the tenant
// and the reply's id. The note names the upstream, since a later request that refers to
// the reply must go to the same upstream. The note also proves that the reply is this
// tenant's, which matters when all tenants share a held key. If the setting "upstreams" is
// empty and there is no held key, winnow keeps no such notes.
const (
	originKind = "upstream1"
	// originMark begins the value of each note. Without the mark, the note for the general
	// upstream, whose name is "", would be empty.
	originMark    = "/u/"
	originsBytes  = 8 << 20
	originTimeout = time.Second
)

// originRef returns where the note on a reply is stored. The line break prevents a
// clash with a conversation's name.
func originRef(x *exchange, reply string) store.Ref {
	return store.Ref{Tenant: x.caller.Tenant, Conversation: "\n" + clip(reply)}
}

// itemRef returns where the note on one item of a reply is stored. That note names the
// item's tenant, and is stored only if winnow holds the upstream's key.
func itemRef(item string) store.Ref {
	return store.Ref{Tenant: "held-key", Conversation: "\n" + clip(item)}
}

// origin returns the name that is stored in the note at ref. The note on a reply holds
// an upstream's name, and the note on an item holds a tenant.
func (s *archive) origin(x *exchange, ref store.Ref) (name string, known bool, err error) {
	if name, known := s.origins.Get(ref); known {
		return name, true, nil
	}
	ctx, cancel := context.WithTimeout(x.ctx, originTimeout)
	defer cancel()
	values, err := s.store.Notes(ctx, ref, originKind, []string{originKind})
	if err != nil {
		x.faults.noteStore(err)
		return "", false, err
	}
	name, known = strings.CutPrefix(string(values[0]), originMark)
	return name, known, nil
}

// noteOrigins stores which upstream gave each of a request's replies.
func (a *archiver) noteOrigins(format wire.Format) {
	_, chains := format.(wire.Chainer)
	for _, round := range a.x.rounds {
		if chains && round.Status == http.StatusOK {
			a.noteOrigin(round.ResponseID, round.Usage.Items)
		}
	}
}

func (a *archiver) noteOrigin(reply string, items []string) {
	put := func(ref store.Ref, name string) {
		a.origins.Put(ref, name, len(ref.Tenant)+len(ref.Conversation)+len(name))
		a.note(store.Note{Ref: ref, Kind: originKind, Key: originKind, Value: []byte(originMark + name)})
	}
	if reply != "" && a.notesOrigins.Load() {
		put(originRef(a.x, reply), a.x.upstream.Name)
	}
	for _, item := range items {
		if item != "" && a.x.upstream.HoldsKey() {
			put(itemRef(item), a.x.caller.Tenant)
		}
	}
}
