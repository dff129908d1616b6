package proxy

import (
	"log/slog"
	"net/http"
	"net/http/httputil"

	"winnow/internal/turn"
)

// passThrough forwards a request on a route that winnow does not manage.
func (x *exchange) passThrough() {
	x.record.Unmanaged = turn.OtherRoute
	if x.r.Header.Get("Upgrade") != "" {
		x.record.Unmanaged = turn.Upgrade
	}
	// The upstream may answer while the client is still sending.
	_ = x.client.control.EnableFullDuplex() // HTTP/2 needs no leave
	reverse := httputil.ReverseProxy{
		Transport:     x.upstream.transport,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(x.options.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = x.upstream.target(x.path, x.r.URL.RawQuery), ""
			x.upstream.prepare(r.Out.Header)
			x.tracer.pass(x.ctx, r.Out.Header)
		},
		ModifyResponse: func(reply *http.Response) error {
			x.record.Status, x.record.UpstreamFault = reply.StatusCode, isFault(reply.StatusCode)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			x.record.Status = 0
			x.failUpstream(x.upstream.unreachable(err))
		},
	}
	reverse.ServeHTTP(x.client.w, x.r.WithContext(x.ctx))
}
