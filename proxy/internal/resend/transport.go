// Package resend is an HTTP transport that sends a request again if a reused HTTP/1
// connection fails, and the server cannot have received the whole request. A failure on
// a new connection is not retried.
//
// A server may close an idle connection just as a client reuses it. Go does not resend a
// POST that fails in this way. Resending every such POST would be wrong too, since a
// request that did arrive would be billed twice.
package resend

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// Some servers close the connection after each reply without saying so. If a request
	// is sent just then, the connection is reset, and nothing shows whether the server
	// read the request. So a connection must be idle for restFor before it is used again.
	// Once the server has answered on a reused connection, the server is known to keep
	// connections open, and the wait no longer applies.
	restFor = 100 * time.Millisecond
	// After a reused connection has failed, connections must again be idle for restFor
	// before they are reused. waryFor is how long this caution lasts.
	waryFor = time.Minute
)

// A Transport is safe for concurrent use.
type Transport struct {
	*http.Transport
	rest     time.Duration
	reusable atomic.Bool // the server has answered on a reused connection
	// lastFailed is when a reused connection last failed, in Unix nanoseconds.
	lastFailed atomic.Int64
}

// New returns a Transport that wraps the given transport and changes it. The given
// transport must have a DialContext.
func New(base *http.Transport) *Transport {
	dial := base.DialContext
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		dialed, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &conn{Conn: dialed, closed: make(chan struct{})}, nil
	}
	return &Transport{Transport: base, rest: restFor}
}

// RoundTrip implements [http.RoundTripper]. A request without GetBody is sent again only
// if none of its body has been read. The caller must close the body of such a request.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// Go itself resends a request that has one of these headers in its canonical spelling,
	// and such a request could be billed twice. Go overlooks the headers if their names
	// are in lower case.
	for spelled, plain := range map[string]string{"Idempotency-Key": "idempotency-key", "X-Idempotency-Key": "x-idempotency-key"} {
		if values, given := request.Header[spelled]; given {
			delete(request.Header, spelled)
			request.Header[plain] = values
		}
	}
	for {
		a := &attempt{transport: t, body: request.Body}
		sent := request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{GotConn: a.begin}))
		if request.Body != nil && request.Body != http.NoBody && request.GetBody == nil {
			sent.Body = io.NopCloser(a)
		}
		reply, err := t.Transport.RoundTrip(sent)
		on := a.reused.Load()
		if on == nil || request.Context().Err() != nil {
			return reply, err
		}
		if err == nil {
			t.reusable.CompareAndSwap(false, !on.first)
			return reply, nil
		}
		t.lastFailed.Store(time.Now().UnixNano())
		if a.read.Load() || on.delivered()-on.before >= max(request.ContentLength, 1) {
			return nil, err
		}
		// The loop ends, because each failure uses up a pooled connection, and a failure
		// on a new connection is not retried.
		if request.GetBody != nil {
			request.Body, err = request.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

// An attempt is one try at a request.
type attempt struct {
	transport *Transport
	// reused describes the reused connection that carries the attempt. It is nil on a new
	// connection. It is also nil in HTTP/2, where the server itself says which requests it
	// has not read.
	reused atomic.Pointer[use]
	body   io.Reader
	// The field "read" is set once any part of a body without GetBody has been read. Such a
	// body cannot be sent again.
	read atomic.Bool
}

type use struct {
	*conn
	// The field "before" counts the bytes that earlier requests wrote to the connection.
	before int64
	first  bool
}

func (a *attempt) begin(info httptrace.GotConnInfo) {
	a.reused.Store(nil)
	raw := info.Conn
	for secure, ok := raw.(*tls.Conn); ok; secure, ok = raw.(*tls.Conn) {
		if secure.ConnectionState().NegotiatedProtocol == "h2" {
			return
		}
		raw = secure.NetConn()
	}
	c, watched := raw.(*conn)
	if !watched {
		return
	}
	// Go also reports a connection as reused if it has only waited in the pool, and has
	// carried no request yet.
	first := c.requests.Add(1) == 1
	if !info.Reused {
		return
	}
	a.reused.Store(&use{c, c.written.Load(), first})
	t := a.transport
	if first || t.reusable.Load() && time.Since(time.Unix(0, t.lastFailed.Load())) > waryFor {
		return
	}
	select {
	case <-c.closed:
		t.lastFailed.Store(time.Now().UnixNano())
	case <-time.After(t.rest - info.IdleTime):
	}
}

// Read fails on a connection that has already closed, so that the body stays unread and
// can be sent on another connection.
func (a *attempt) Read(buffer []byte) (int, error) {
	if on := a.reused.Load(); on != nil && on.isClosed() {
		return 0, net.ErrClosed
	}
	a.read.Store(true)
	return a.body.Read(buffer)
}
