package caller

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// CredentialHeaders are the headers in which providers take their keys.
var CredentialHeaders = []string{"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key"}

// Every gateway has a header of its own for keys, so they are known by how their
// names end. Taking too much for a credential only parts one caller's requests;
// taking too little would show one caller's text to another.
var (
	credentialName = regexp.MustCompile(`(?i)(keys?|token|auth|authorization|authentication|secret|password|credentials?|jwt|assertion|[-_](vk|pat)|(^|access[-_]?|pass)code|^sig)$`)
	// These name a request or a session, and change while the caller stays the same.
	passingName = regexp.MustCompile(`(?i)^x-winnow-|^sec-|idempoten|cache|[cx]srf|page|continuation|(request|trace|session|conversation|routing|affinity|partition)[-_]?key`)
)

// IsCredential reports whether a header or a parameter of this name holds a key.
func IsCredential(name string) bool {
	return credentialName.MatchString(name) && !passingName.MatchString(name)
}

func bare(key string) string {
	if scheme, token, ok := strings.Cut(key, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return key
}

// usualKeys returns the keys in CredentialHeaders. Stored tenants are hashes of
// this list, so its order must not change.
func usualKeys(header http.Header) []string {
	var keys []string
	for _, name := range CredentialHeaders {
		if key := bare(header.Get(name)); key != "" {
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}

// appendOtherKeys adds the credentials in any header and in the query.
func appendOtherKeys(keys []string, r *http.Request) []string {
	var others []string
	for _, named := range []map[string][]string{r.Header, r.URL.Query()} {
		for name, values := range named {
			if !IsCredential(name) {
				continue
			}
			for _, value := range values {
				if key := bare(value); key != "" && !slices.Contains(keys, key) {
					others = append(others, key)
				}
			}
		}
	}
	if len(keys)+len(others) == 0 {
		// Beside a key, cookies are a load balancer's, and they come and go.
		return r.Header["Cookie"]
	}
	slices.Sort(others)
	return append(keys, slices.Compact(others)...)
}
