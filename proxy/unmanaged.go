package proxy

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// passThrough forwards a request on a route that winnow does not manage.
func (p *Proxy) passThrough(x *exchange) (record turn.Record, err error) {
	record.Unmanaged = turn.OtherRoute
	if x.r.Header.Get("Upgrade") != "" {
		record.Unmanaged = turn.Upgrade
	}
	// The upstream may answer while the client is still sending.
	_ = x.reply.control.EnableFullDuplex() // HTTP/2 is full duplex in any case
	reverse := httputil.ReverseProxy{
		Transport:     x.upstream,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(p.options.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = x.upstream.Target(x.path, x.r.URL.RawQuery), ""
			x.upstream.Prepare(x.route, r.Out.Header)
			x.tracer.pass(x.ctx, r.Out.Header)
		},
		ModifyResponse: func(reply *http.Response) error {
			x.reply.status, x.faults.upstream = reply.StatusCode, isFault(reply.StatusCode)
			if x.route.Streams(reply) && isPlain(reply.Header) && reply.ContentLength < 0 {
				x.reply.errorEvent = plainErrorEvent
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			x.reply.status, err = 0, x.upstream.Unreachable(cause)
		},
	}
	// ReverseProxy panics when a reply breaks off. This function turns that panic into an
	// ordinary error.
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			if x.ctx.Err() == nil {
				// The upstream broke off, so winnow aborts the client's connection too, and adds
				// no error event.
				x.reply.errorEvent = nil
			}
			err = brokenOff(io.ErrUnexpectedEOF)
		default:
			panic(cause)
		}
	}()
	reverse.ServeHTTP(x.reply.w, x.r.WithContext(x.ctx))
	return record, err
}

// plainErrorEvent returns an SSE error event, with which winnow ends a stream whose
// format it does not know. The event begins with a blank line, which closes any event
// that was cut short. Some SDKs detect an error by the event's name, and others by the
// member "error" in its data, so the event has both.
func plainErrorEvent(failure *apierror.Error) []byte {
	return fmt.Appendf(nil, "\n\nevent: error\ndata: %s\n\n", failure.Body())
}

// sendUnmanaged forwards a request whose reply winnow can read, but whose history winnow
// must not shorten. It puts the request's model in the record, so that the call can be
// priced.
func (p *Proxy) sendUnmanaged(x *exchange, body *requestBody, record turn.Record) (turn.Record, error) {
	header, format, stream := endToEnd(x.r.Header), x.route.Format, x.route.Stream
	if rawjson.Check(body.decoded) == nil {
		decoded := rawjson.Value(body.decoded)
		record.Model, stream = cmp.Or(record.Model, clip(decoded.Get("model").Text())), stream || decoded.Get("stream").IsTrue()
	}
	if !x.upstream.KeepsSignature(header) {
		acceptReadable(header, stream)
	}
	if mended := p.followLink(x, format, body.decoded); mended != nil && !x.upstream.KeepsSignature(header) {
		body.sent = mended
		dropBodyHeaders(header)
	}
	c, err := x.call(header, history.Body{{Bytes: body.sent}}, subject{model: record.Model, stream: stream})
	if err != nil {
		return record, err
	}
	defer x.endCall(c)
	c.keeps = true
	// winnow records the reply's upstream and owner as soon as the reply's id appears, and not
	// at the end of the stream. A client may cancel or resume a background reply by that id
	// while the stream is still running, and winnow must then know the reply's upstream and
	// owner.
	_, chains := format.(wire.Chainer)
	mayGoOn := (chains || record.Unmanaged == turn.HeldUpstream) && c.StatusCode == http.StatusOK
	noted, items := false, 0
	return record, x.relay(c, func(bool) {
		if usage := &c.seen.Usage; mayGoOn && usage.ResponseID != "" && (!noted || len(usage.Items) > items) {
			a := &archiver{archive: p.archive, x: x}
			a.noteOrigin(usage.ResponseID, usage.Items[items:])
			a.settle()
			noted, items = true, len(usage.Items)
		}
	})
}

// followLink repairs a request whose previous_response_id names a reply in which the
// model recalled. The reply's [session.ReplyLink] describes the repair. followLink sets
// previous_response_id to the id of the reply's last round. If the provider has not yet
// received the answers to some recalls, followLink also adds those answers to the
// request's input. It returns the new body, or nil if the request needs no repair.
func (p *Proxy) followLink(x *exchange, format wire.Format, body rawjson.Value) rawjson.Value {
	chainer, chains := format.(wire.Chainer)
	if !chains || chainer.Previous(body) == "" {
		return nil
	}
	defer x.work()()
	link, err := p.archive.journal.Link(x.ctx, x.caller.Tenant, clip(chainer.Previous(body)))
	x.faults.noteStore(err)
	if link.Target == "" {
		return nil
	}
	var results []rawjson.Value
	for i, call := range link.Calls {
		results = append(results, format.Result(history.Call{ID: call}, rawjson.String(link.Texts[i])))
	}
	return chainer.Rechain(body, link.Target, results)
}
