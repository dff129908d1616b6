package caller

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"winnow/config"
)

// A keyring maps keys to their clients' names. It holds hashes, so that the
// time of a look-up says nothing about a key.
type keyring map[[sha256.Size]byte]string

func newKeyring(clients []config.Client) keyring {
	ring := keyring{}
	for _, client := range clients {
		for _, key := range client.Keys {
			ring[sha256.Sum256([]byte(key))] = client.Name
		}
	}
	return ring
}

func (k keyring) name(key string) string { return k[sha256.Sum256([]byte(key))] }

// Withhold returns middleware that takes the clients' keys out of a request, so
// that no upstream can get one. It goes after [Identify].
//
// A header that held a key stays, with no values. Such a header is not sent, and
// it shows where the upstream expects its own key.
func Withhold(clients []config.Client) func(http.Handler) http.Handler {
	ring := newKeyring(clients)
	isKey := func(value string) bool { return ring.name(bare(value)) != "" }
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			for name, values := range r.Header {
				if slices.ContainsFunc(values, isKey) && IsCredential(name) {
					r.Header[name] = nil
				}
			}
			r.URL.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(r.URL.RawQuery, "&"), func(pair string) bool {
				name, escaped, _ := strings.Cut(pair, "=")
				value, _ := url.QueryUnescape(escaped)
				return isKey(value) && IsCredential(name)
			}), "&")
			next.ServeHTTP(w, r)
		})
	}
}
