// Package caller tells whose request this is.
package caller

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"winnow/config"
	"winnow/internal/web/apierror"
)

// A Caller is the sender of a request.
type Caller struct {
	Tenant string // owns what is stored; never the credential itself
	Name   string // the configured client; empty when none are configured
}

type contextKey struct{}

// From returns the caller that [Identify] found.
func From(ctx context.Context) Caller {
	found, _ := ctx.Value(contextKey{}).(Caller)
	return found
}

// Identify returns middleware that names each request's caller. Where clients
// are configured, it refuses a request without one of their keys.
func Identify(clients []config.Client, refuse func(http.ResponseWriter, *http.Request, error)) func(http.Handler) http.Handler {
	// Keyed by hash, so that the time of a look-up says nothing about a key.
	names := map[[sha256.Size]byte]string{}
	for _, client := range clients {
		for _, key := range client.Keys {
			names[sha256.Sum256([]byte(key))] = client.Name
		}
	}
	identify := func(header http.Header) (Caller, bool) {
		presented := credentials(header)
		if len(clients) == 0 {
			// All credentials count: a placeholder in one header must not unite
			// callers whose real keys are in another.
			sum := sha256.Sum256([]byte(strings.Join(presented, "\n")))
			return Caller{Tenant: "key-" + hex.EncodeToString(sum[:16])}, true
		}
		for _, key := range presented {
			if name, ok := names[sha256.Sum256([]byte(key))]; ok {
				return Caller{Tenant: "client-" + name, Name: name}, true
			}
		}
		return Caller{}, false
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			found, ok := identify(r.Header)
			if !ok {
				refuse(w, r, apierror.New(http.StatusUnauthorized, "invalid_api_key",
					"the request carries no key of a configured client"))
				return
			}
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), contextKey{}, found)))
		})
	}
}

// CredentialHeaders are the headers in which clients send their keys.
var CredentialHeaders = []string{"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key"}

func credentials(header http.Header) []string {
	var keys []string
	for _, name := range CredentialHeaders {
		key := header.Get(name)
		if scheme, token, ok := strings.Cut(key, " "); ok && strings.EqualFold(scheme, "Bearer") {
			key = strings.TrimSpace(token)
		}
		if key != "" && (len(keys) == 0 || keys[len(keys)-1] != key) {
			keys = append(keys, key)
		}
	}
	return keys
}
