package proxy

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"go.opentelemetry.io/otel/trace"

	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/view"
	"winnow/internal/view/journal"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
)

// statusClientGone is nginx's status for a client that left before its reply.
const statusClientGone = 499

// An exchange is one request on its way through the proxy.
type exchange struct {
	*Proxy
	ctx    context.Context
	span   trace.Span
	r      *http.Request
	path   string // escaped, without the workspace
	client *clientWriter
	record turn.Record
	fault  string // for the log

	// Of a managed request.
	format    wire.Format
	body      *requestBody
	request   *wire.Request
	enriched  bool // request has a workspace's additions
	view      *view.View
	page      *journal.Page
	maxRounds int
	said      string // the text that the client has had of joined rounds
	archiving archiving
}

func (p *Proxy) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{Proxy: p, r: r, path: r.URL.EscapedPath(), client: newClientWriter(w)}
	x.record = turn.Record{
		Start: time.Now(), Caller: caller.From(r.Context()), Workspace: r.Header.Get(headerWorkspace), Observed: p.options.Config.Observe,
	}
	if chi.URLParam(r, "workspace") != "" {
		escaped, rest, _ := strings.Cut(strings.TrimPrefix(x.path, "/w/"), "/")
		name, _ := url.PathUnescape(escaped) // EscapedPath is always valid
		x.record.Workspace, x.path = name, "/"+rest
	}
	x.ctx, x.span = p.tracer.request(r)
	return x
}

func (x *exchange) ref() store.Ref {
	return store.Ref{Tenant: x.record.Caller.Tenant, Conversation: x.record.Conversation}
}

// work counts the time until its result is called as latency that winnow added.
func (x *exchange) work() (done func()) {
	start := time.Now()
	return func() { x.record.Added += time.Since(start) }
}

// refuse answers with an error of winnow's own, before any other reply.
func (x *exchange) refuse(err error) {
	failure := apierror.From(err)
	x.fault = failure.Code + ": " + failure.Message
	x.client.refuse(failure)
}

// clientGone reports whether the client has hung up, and notes it.
func (x *exchange) clientGone() bool {
	if x.ctx.Err() == nil && !x.client.failed() {
		return false
	}
	x.fault, x.record.Status = "the client hung up", statusClientGone
	return true
}

// finish runs however the request ended, an aborted reply included.
func (x *exchange) finish() {
	x.client.close()
	x.body.release()
	x.settle()
	x.record.Status = cmp.Or(x.record.Status, x.client.status)
	x.record.Duration = time.Since(x.record.Start)
	for _, observe := range x.options.Observers {
		observe(x.ctx, &x.record)
	}
	x.log()
	endRequestSpan(x.span, &x.record)
}

func (x *exchange) log() {
	r := &x.record
	level := slog.LevelInfo
	if r.UpstreamFault || r.StoreFaults > 0 || r.MissedBudget() {
		level = slog.LevelWarn
	}
	if !x.options.Logger.Enabled(x.ctx, level) {
		return
	}
	// The query is left out: some providers take the key there.
	attrs := append(make([]slog.Attr, 0, 24),
		slog.String("method", x.r.Method), slog.String("path", clip(x.r.URL.Path)), slog.Int("status", r.Status),
		slog.Float64("duration_ms", milliseconds(r.Duration)), slog.String("tenant", r.Caller.Tenant))
	if r.History != nil {
		hidden := hiddenCost(r.Rounds)
		attrs = append(attrs,
			slog.String("conversation", r.Conversation), slog.String("model", r.Model), slog.String("policy", r.Policy),
			slog.Int("budget", r.Budget), slog.Int("tokens_in", r.TokensIn), slog.Int("tokens_sent", r.TokensSent),
			slog.Int("tokens_hidden", hidden.input+hidden.output), slog.Int("tokens_saved", tokensSaved(r)),
			slog.Int("recalls", r.Recalls), slog.Bool("compacted", r.Compacted), slog.Bool("over_budget", r.OverBudget),
			slog.Bool("archive_missed", r.ArchiveMissed), slog.Float64("added_ms", milliseconds(r.Added)))
	}
	if n := len(r.Rounds); n > 0 && r.Rounds[n-1].Usage.Reported {
		attrs = append(attrs, slog.Int("upstream_tokens", r.Rounds[n-1].Usage.Input))
	}
	for _, optional := range []slog.Attr{
		slog.String("arm", r.Arm), slog.String("workspace", clip(r.Workspace)), slog.String("unmanaged", r.Unmanaged),
		slog.String("store_fault", x.archiving.fault), slog.String("fault", x.fault),
	} {
		if optional.Value.String() != "" {
			attrs = append(attrs, optional)
		}
	}
	if r.Observed {
		attrs = append(attrs, slog.Bool("observed", true))
	}
	x.options.Logger.LogAttrs(x.ctx, level, "request", attrs...)
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// maxName bounds a caller's names where they enter logs, spans and keys.
const maxName = 256

func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), maxName)], "") }
