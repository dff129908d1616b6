package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/wire"
)

// nameConversation groups a request with others. The name picks the arm and
// the place in the store; it never decides what a view holds.
func nameConversation(x *exchange, request *wire.Request) (store.Ref, error) {
	name := x.r.Header.Get(headerConversation)
	if clip(name) != name {
		return store.Ref{}, invalidHeader("%s must be UTF-8 of at most %d bytes", headerConversation, maxName)
	}
	name = cmp.Or(name, x.r.Header.Get(headerSession))
	if name == "" || clip(name) != name {
		h := request.History
		opening := fmt.Appendf(nil, "%q%q", name, request.CacheKey)
		for _, m := range h.Messages[:h.Head] {
			if m.Role == history.User {
				opening = append(opening, m.Sum[:]...)
			}
		}
		name = shortHash(opening)
	}
	return store.Ref{Tenant: x.caller.Tenant, Conversation: name}, nil
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
