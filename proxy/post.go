package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"winnow/internal/base/buffers"
)

// post sends a request, and keeps its body.
func (u *upstream) post(ctx context.Context, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	var written atomic.Bool
	var connections atomic.Int32
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { connections.Add(1) },
		WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) },
	})
	reader := bytes.NewReader(body)
	request := &http.Request{
		Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(reader),
		GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
	}
	reply, err := u.transport.RoundTrip(request.WithContext(ctx))
	if err == nil && written.Load() && connections.Load() == 1 {
		// No writer is left that could read the body, so a long stream need not hold it.
		buffers.Put(body)
		reader.Reset(nil)
		body = nil
	}
	return reply, err
}
