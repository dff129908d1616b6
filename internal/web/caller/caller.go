// Package caller tells whose request this is: the tenant, and the tenant's end user.
package caller

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/web/apierror"
)

const (
	// KeyHeader holds a key that only winnow reads. It outranks all others, so
	// that a caller whose token rotates stays one tenant.
	KeyHeader = "X-Winnow-Key"
	// UserHeader names the end user.
	UserHeader = "X-Winnow-User"
)

// A Caller is the sender of a request.
type Caller struct {
	Tenant string // owns what is stored; never the credential itself
	Name   string // the configured client; empty when none are configured
	// User is the end user on whose behalf it speaks, or empty. It may be an
	// e-mail address, so keys and logs have [Caller.UserKey].
	User string
}

type contextKey struct{}

// From returns the caller that [Identify] found.
func From(ctx context.Context) Caller {
	found, _ := ctx.Value(contextKey{}).(Caller)
	return found
}

type tenantKey struct{}

// WithLocalTenant returns the context of a request whose sender is known by other
// means than its keys, which may change. No key leads to the tenant of that name.
func WithLocalTenant(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, tenantKey{}, "local-"+strings.TrimPrefix(hashedTenant(name), "key-"))
}

// Client returns the caller that a configured client is.
func Client(name string) Caller { return Caller{Tenant: "client-" + name, Name: name} }

type otherUserKey struct{}

// WithOtherUser returns the context of a connection that another user of this machine
// has opened. An empty user means that it is no such connection.
func WithOtherUser(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, otherUserKey{}, user)
}

// tenantOfKeys names a request's tenant where no clients are configured.
func tenantOfKeys(r *http.Request) string {
	keys := keysOf(r)
	// Anyone can send no key or a placeholder, so each user of the machine gets their own tenant for it.
	if user, _ := r.Context().Value(otherUserKey{}).(string); user != "" && !slices.ContainsFunc(keys, isSecret) {
		return hashedTenant(strings.Join(keys, "\n")) + "-user-" + user
	}
	return hashedTenant(strings.Join(keys, "\n"))
}

func keysOf(r *http.Request) []string {
	if own := bare(r.Header.Get(KeyHeader)); own != "" {
		return []string{own}
	}
	// All credentials count: a placeholder in one place must not unite callers
	// whose real keys are in another.
	return appendOtherKeys(usualKeys(r.Header), r)
}

// isSecret tells a real key from a placeholder, such as "ollama" or "sk-xxxxxxxx".
func isSecret(key string) bool { return len(slices.Compact([]byte(key))) >= 20 }

func hashedTenant(keys string) string {
	sum := sha256.Sum256([]byte(keys))
	return "key-" + hex.EncodeToString(sum[:16])
}

// HasNoKey reports whether a request has no credential at all.
func HasNoKey(r *http.Request) bool { return strings.Join(keysOf(r), "") == "" }

// Identify returns middleware that names each request's caller. Where clients
// are configured, it refuses a request without one of their keys.
func Identify(clients []config.Client, refuse func(http.ResponseWriter, *http.Request, error)) func(http.Handler) http.Handler {
	ring := newKeyring(clients)
	identify := func(r *http.Request) (Caller, bool) {
		if tenant, known := r.Context().Value(tenantKey{}).(string); known {
			return Caller{Tenant: tenant}, true
		}
		if len(clients) == 0 {
			return Caller{Tenant: tenantOfKeys(r)}, true
		}
		presented := usualKeys(r.Header)
		if own := bare(r.Header.Get(KeyHeader)); own != "" {
			presented = []string{own}
		}
		for _, key := range presented {
			if name := ring.name(key); name != "" {
				return Client(name), true
			}
		}
		return Caller{}, false
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			found, ok := identify(r)
			if !ok {
				refuse(w, r, apierror.New(http.StatusUnauthorized, "invalid_api_key",
					"the request carries no key of a configured client"))
				return
			}
			found = found.For(r.Header.Get(UserHeader))
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), contextKey{}, found)))
		})
	}
}
