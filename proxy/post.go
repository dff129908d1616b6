package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"winnow/internal/base/buffers"
)

// staleWindow is how soon after reuse a connection's end shows that the server
// had already closed it, and so never read the request.
const staleWindow = time.Second

// post sends a request, and keeps its body. Local servers close idle connections
// early, and Go does not replay a POST that meets such a close, so this does.
func (u *upstream) post(ctx context.Context, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	var reused, written atomic.Bool
	var connections atomic.Int32
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(info httptrace.GotConnInfo) { reused.Store(info.WasIdle); connections.Add(1) },
		WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) },
	})
	for retries := 2; ; retries-- {
		reader := bytes.NewReader(body)
		request := &http.Request{
			Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(reader),
			GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
		}
		reused.Store(false)
		start := time.Now()
		reply, err := u.transport.RoundTrip(request.WithContext(ctx))
		if err == nil && written.Load() && connections.Load() == 1 {
			// No writer is left that could read the body, so a long stream need not hold it.
			buffers.Put(body)
			reader.Reset(nil)
			body = nil
		}
		if err == nil || retries == 0 || !reused.Load() || ctx.Err() != nil || time.Since(start) > staleWindow {
			return reply, err
		}
	}
}
