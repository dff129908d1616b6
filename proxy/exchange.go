package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
	"winnow/proxy/endpoint"
)

// An exchange is the state of one request from a client, from its arrival to the end of
// its reply. That request may need several calls to the upstream. Both managed and
// unmanaged requests have an exchange. A managed request is one that winnow parses and
// may shorten. An unmanaged request is never shortened, though [Proxy.followLink] may
// repair its body.
type exchange struct {
	ctx       context.Context
	r         *http.Request
	start     time.Time
	caller    caller.Caller
	workspace string
	// The field "addressed" is the name of the upstream, if the client's base URL gives
	// one.
	addressed string
	path      string // escaped; begins at the API's root, such as /v1
	route     endpoint.Route
	upstream  *endpoint.Upstream // nil until it is chosen
	tracer    tracer
	reply     *replier
	archiver  *archiver // nil unless the request is managed
	// The function "alone" reports whether this replica is the store's only user. See
	// [store.Lookout].
	alone func() bool

	rounds []turn.Round
	// The field "added" is the time that winnow's own work has added to the request.
	added  time.Duration
	faults faults
}

// forward serves every route that belongs to the upstream.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	ctx, span := p.tracer.request(r)
	// If the conversation is deleted after this time, the store discards this request's
	// writes.
	ctx = store.WithStart(ctx, start)
	route := endpoint.Find(r)
	x := &exchange{
		ctx: ctx, r: r, start: start, caller: caller.From(ctx), workspace: r.Header.Get(headerWorkspace),
		path: r.URL.EscapedPath(), route: route, tracer: p.tracer, reply: newReplier(w, r, route),
	}
	defer x.reply.close()
	x.readBase()

	record, err := p.serve(x)
	if err != nil {
		x.fail(err)
	}
	x.reply.flush()
	p.report(x, &record)
	endRequestSpan(span, &record)
	if x.reply.aborted {
		panic(http.ErrAbortHandler)
	}
}

// serve answers a request, or returns the error with which the reply must end. The
// returned record is incomplete: [Proxy.report] later adds the fields that are common to
// all requests.
func (p *Proxy) serve(x *exchange) (turn.Record, error) {
	if slices.Contains(strings.Split(x.r.URL.Path, "/"), "..") {
		return turn.Record{}, apierror.New(http.StatusBadRequest, "invalid_path", "the path %q leaves the base URL", x.r.URL.Path)
	}
	if x.route.Watcher == nil {
		release, err := p.routeOther(x)
		defer release()
		if err != nil {
			return turn.Record{}, err
		}
		return p.passThrough(x)
	}

	format, record := x.route.Format, turn.Record{Model: clip(x.route.Model)}
	if format != nil {
		record.Format = format.Name()
		// Start to find out whether another replica shares the store. The check runs in the
		// background while the body is read and parsed, and x.alone later gives the result.
		x.alone = p.archive.lookout()
	}
	body := p.newBody(x)
	defer body.share.Release()
	if err := body.readFrom(x); err != nil {
		return record, err
	}
	if err := p.chooseUpstream(x, body.decoded); err != nil {
		return record, err
	}
	switch {
	case format == nil:
		record.Unmanaged = turn.OtherRoute
		return p.sendUnmanaged(x, body, record)
	case x.upstream.KeepsSignature(x.r.Header):
		record.Unmanaged, x.faults.warning = turn.Signed, "the request is signed for AWS, and winnow cannot sign it again; use a Bedrock API key, or set sign_aws"
		x.reply.own.Set(headerWarning, x.faults.warning)
		return p.sendUnmanaged(x, body, record)
	}
	prepared, err := p.prepare(x, format, body)
	if unmanaged, ok := errors.AsType[*wire.UnmanagedError](err); ok {
		record.Unmanaged, x.faults.last = unmanaged.Reason, err.Error()
		return p.sendUnmanaged(x, body, record)
	}
	if err != nil {
		return record, err
	}

	defer p.archive.hold(prepared.ref)()
	d := &dialogue{exchange: x, prepared: prepared, format: format, body: body, onAnswered: p.awaitReturn}
	// The conversation has a new request, so the pings for its previous request stop.
	p.warmer.waiting.Remove(prepared.ref)
	p.archive.begin(x, prepared)
	// The view is made while the history is being saved in the background.
	if err := p.plan(x, prepared); err != nil {
		return turn.Record{Format: format.Name()}, err
	}
	d.archiver.patient = prepared.view.Edited() && !prepared.request.KeepsThinking && prepared.request.History.Thoughts() > 0
	err = d.converse()
	d.settle()
	return d.record(), err
}

// fail ends the reply with an error. If the client has hung up, fail only records that.
func (x *exchange) fail(err error) {
	if errors.Is(context.Cause(x.ctx), ErrShutdown) {
		err = ErrShutdown
	} else if x.ctx.Err() != nil || x.reply.failed() {
		x.faults.last, x.faults.clientGone = errClientGone.Error(), true
		return
	}
	failure := apierror.From(err)
	x.faults.last = failure.Code + ": " + failure.Message
	x.faults.upstream = x.faults.upstream || failure.Status == http.StatusBadGateway
	x.reply.fail(failure)
}

// The method "work" starts timing winnow's own work. The time until the returned function
// is called counts as latency that winnow added.
func (x *exchange) work() (done func()) {
	start := time.Now()
	return func() { x.added += time.Since(start) }
}
