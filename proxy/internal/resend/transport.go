// Package resend is an HTTP transport that sends a request again exactly when
// the server cannot have acted on it.
//
// Servers close connections that a client is about to reuse. Go replays no POST
// that meets such a close, and a blind replay may be billed twice.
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
	// Some servers close the connection after each reply without saying so. A request
	// that is sent just then is reset, and nothing shows whether the server read it. So
	// until a server has answered on a reused connection, a connection must be idle for
	// restFor before it is used again.
	restFor = 100 * time.Millisecond
	// waryFor is how long connections rest again after a reused one has failed.
	waryFor = time.Minute
)

// A Transport is safe for concurrent use.
type Transport struct {
	*http.Transport
	rest       time.Duration
	reusable   atomic.Bool  // the server has answered on a reused connection
	lastFailed atomic.Int64 // when one failed, in Unix nanoseconds
}

// New takes over a transport, which must have a DialContext.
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

// RoundTrip implements [http.RoundTripper]. A body without GetBody is sent again
// only if none of it was read, and is left for its owner to close.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// Go itself resends a request that has one of these headers in its canonical
	// spelling, and that could be billed twice. In lower case, Go overlooks them.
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
	reused    atomic.Pointer[use] // nil on a new connection, and in HTTP/2, where the server says what it has not read
	body      io.Reader
	read      atomic.Bool // a body without GetBody has been read from, so it cannot be sent again
}

type use struct {
	*conn
	before int64 // the bytes of earlier requests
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
	// A connection may have waited in the pool since it was made.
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

// Read fails on a connection that has already closed, so that the body stays unread
// and can be sent on another.
func (a *attempt) Read(buffer []byte) (int, error) {
	if on := a.reused.Load(); on != nil && on.isClosed() {
		return 0, net.ErrClosed
	}
	a.read.Store(true)
	return a.body.Read(buffer)
}
