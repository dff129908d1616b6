package proxy

import (
	"context"
	"net/http"

	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/proxy/endpoint"
)

// An address says where a client's request went, and with which credentials. It holds
// the client's key, so it must never be written to the store.
type address struct {
	upstream    *endpoint.Upstream
	route       endpoint.Route
	path, query string
	header      http.Header
}

// address returns the request's address, which can still be used after the request has
// ended.
func (x *exchange) address() address {
	header := endToEnd(x.r.Header)
	dropBodyHeaders(header)
	header.Del("Idempotency-Key")
	acceptReadable(header, false)
	return address{x.upstream, x.route, x.route.Unstreamed(x.path), x.r.URL.RawQuery, header}
}

// ask sends the upstream a call that winnow itself makes, such as a ping. The body must
// not ask for a stream. If the upstream refuses the call, the error is nil and the round
// has the upstream's status.
func (a address) ask(ctx context.Context, body history.Body) (turn.Round, error) {
	header := a.header.Clone()
	a.upstream.Prepare(a.route, header)
	reply, err := a.upstream.Post(ctx, a.upstream.Target(a.path, a.query), header, body)
	if err != nil {
		return turn.Round{}, a.upstream.Unreachable(err)
	}
	defer reply.Body.Close()
	r := newReader(a.route, reply)
	if _, ok := r.next(); !ok {
		return turn.Round{Status: reply.StatusCode}, brokenOff(r.err)
	}
	return turn.Round{Status: reply.StatusCode, Usage: r.seen.Usage}, nil
}
