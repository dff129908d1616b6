package proxy

import (
	"context"
	"net/http"
	"strings"
	"time"

	"winnow/internal/store"
	"winnow/internal/wire"
)

// A provider that holds a reply is the only one that can go on from it. With
// several upstreams, a note under the reply's id says which that is.
const (
	originKind    = "upstream1"
	originMark    = "/u/" // so that the general upstream's note is not empty
	originsBytes  = 8 << 20
	originTimeout = time.Second
)

// No conversation's name holds a line break.
func originRef(x *exchange, reply string) store.Ref {
	return store.Ref{Tenant: x.caller.Tenant, Conversation: "\n" + clip(reply)}
}

// origin returns the name of the upstream that gave a reply.
func (s *archive) origin(x *exchange, reply string) (name string, known bool) {
	if reply == "" {
		return "", false
	}
	ref := originRef(x, reply)
	if name, known := s.origins.Get(ref); known {
		return name, true
	}
	ctx, cancel := context.WithTimeout(x.ctx, originTimeout)
	defer cancel()
	values, err := s.store.Notes(ctx, ref, originKind, []string{originKind})
	if err != nil {
		x.faults.noteStore(err)
		return "", false
	}
	return strings.CutPrefix(string(values[0]), originMark)
}

// noteOrigins notes the upstream of each of a request's replies.
func (a *archiver) noteOrigins(format wire.Format) {
	if _, chains := format.(wire.Chainer); !chains || !a.severalUpstreams {
		return
	}
	name := a.x.upstream.name
	for _, round := range a.x.rounds {
		if round.Status != http.StatusOK || round.Usage.ResponseID == "" {
			continue
		}
		ref := originRef(a.x, round.Usage.ResponseID)
		a.origins.Put(ref, name, len(ref.Tenant)+len(ref.Conversation))
		a.note("store origin", func(ctx context.Context) error {
			return a.store.PutNote(ctx, ref, originKind, store.Row{Key: originKind, Value: []byte(originMark + name)})
		})
	}
}
