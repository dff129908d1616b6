package proxy

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"winnow/internal/history"
)

func (u *upstream) post(ctx context.Context, target *url.URL, header http.Header, body history.Body) (*http.Response, error) {
	request := &http.Request{
		Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(body.Len()), Body: io.NopCloser(body.Reader()),
		GetBody: func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil },
	}
	return u.transport.RoundTrip(request.WithContext(ctx))
}
