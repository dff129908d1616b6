package endpoint

import (
	"context"
	"net/http"
	"regexp"
	"strings"
)

// A CloudAccount is the cloud account of the user who started winnow. Only the
// requests of that user's own agent may use it.
type CloudAccount struct {
	// Signer makes a new signature for each request that the agent has signed. It may be
	// nil.
	Signer *Signer
	// If AnyRegion is set, winnow sends each request to the host of the region that the
	// request names, as the agent would without winnow. The region in the upstream's base URL
	// is then only a default.
	AnyRegion bool
}

type accountKey struct{}

// WithAccount returns a context that lets a request use the account.
func WithAccount(ctx context.Context, account CloudAccount) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// The method For returns the upstream adapted to one request. If the request may use a
// cloud account, the result signs with that account. If the account has AnyRegion, the
// result also has the host of the request's region.
func (u *Upstream) For(r *http.Request) *Upstream {
	account, _ := r.Context().Value(accountKey{}).(CloudAccount)
	if account == (CloudAccount{}) {
		return u
	}
	own, base, client := *u, *u.Base, claimOf(r.Header)
	if client != (claim{}) {
		own.signer, own.client = account.Signer, client
	}
	if account.AnyRegion {
		own.Base = &base
		if at := awsHost.FindStringSubmatchIndex(base.Host); at != nil && client.region != "" {
			base.Host = base.Host[:at[4]] + client.region + base.Host[at[5]:]
		} else if location := vertexLocation(r.URL.Path); location != "" && strings.Contains(base.Host, "aiplatform.") {
			base.Host = VertexHost(location)
		}
	}
	return &own
}

var vertexPath = regexp.MustCompile(`/projects/[^/]+/locations/([a-z0-9-]+)/`)

// vertexLocation returns the location that a path of Vertex AI names, or "".
func vertexLocation(path string) string {
	if match := vertexPath.FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return ""
}

// VertexHost returns the host of Vertex AI that serves a location.
func VertexHost(location string) string {
	switch location {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + location + ".rep.googleapis.com"
	}
	return location + "-aiplatform.googleapis.com"
}
