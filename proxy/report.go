package proxy

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"winnow/internal/turn"
)

// statusClientGone is nginx's status for a client that left before its reply.
const statusClientGone = 499

var errClientGone = errors.New("the client hung up")

// The type "faults" collects what went wrong in a request, for the log and the request's
// record. It has no effect on how the request is served.
type faults struct {
	warning    string
	last       string
	upstream   bool
	clientGone bool
	store      int
	lastStore  string
}

func (f *faults) noteHiddenError() {
	f.upstream, f.last = true, "the upstream sent an error under a status of success"
}

func (f *faults) noteStore(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		f.store++
		f.lastStore = err.Error()
	}
}

// The method "record" returns the fields of the request's record that only a managed
// request has.
func (d *dialogue) record() turn.Record {
	r := turn.Record{
		Format: d.format.Name(), Conversation: d.ref.Conversation, Model: clip(d.request.Model), Stream: d.request.Stream,
		Policy: d.choice.Policy, Budget: d.choice.limits.Budget, Arm: d.choice.arm, Overridden: d.choice.overridden,
		History: d.request.History, TokensIn: d.tokensIn,
		Plan: d.view.Plan, TokensSent: d.view.Tokens, OverBudget: d.view.OverBudget(), Compacted: d.view.Compacted,
		Verdict: d.view.Verdict(), FirstCut: d.view.Cut().First, Uncached: d.view.Uncached(), Rescued: d.view.Rescued, Reread: d.view.Reread,
		Questions: d.questions, Recalls: d.recalls, RecallMisses: d.misses, ArchiveMissed: d.archiver.missed, Aside: d.aside, Stranger: d.archiver.saved == nil,
	}
	if d.workspace != "" {
		r.ReplyText, r.ReplyCalls = d.said, d.calls
	}
	return r
}

// report completes a request's record, and gives it to the observers, the store and the log.
func (p *Proxy) report(x *exchange, r *turn.Record) {
	r.Start, r.Duration, r.Added = x.start, time.Since(x.start), x.added
	r.Caller, r.Workspace, r.Observed = x.caller, x.workspace, p.options.Config.Observe
	r.Unbilled = p.options.Subscription
	r.Status, r.Rounds, r.StoreFaults, r.UpstreamFault = x.reply.status, x.rounds, x.faults.store, x.faults.upstream
	r.Billed = x.route.Billed(x.r) || r.Unmanaged == turn.Upgrade
	if x.upstream != nil {
		r.Upstream = x.upstream.Name
	}
	if x.faults.clientGone {
		r.Status = statusClientGone
	}
	for _, observe := range p.options.Observers {
		observe(x.ctx, r)
	}
	if x.archiver != nil {
		x.archiver.saveRecord(r, p.options.RetryStep)
	}
	level := slog.LevelInfo
	if r.UpstreamFault || r.StoreFaults > 0 || r.MissedBudget() || x.faults.warning != "" {
		level = slog.LevelWarn
	}
	if p.options.Logger.Enabled(x.ctx, level) {
		p.options.Logger.LogAttrs(x.ctx, level, "request", logLine(x, r)...)
	}
}

func logLine(x *exchange, r *turn.Record) []slog.Attr {
	// The query is left out: some providers accept the API key in the query.
	attrs := append(make([]slog.Attr, 0, 24),
		slog.String("method", x.r.Method), slog.String("path", clip(x.r.URL.Path)), slog.Int("status", r.Status),
		slog.Float64("duration_ms", milliseconds(r.Duration)), slog.String("tenant", r.Caller.Tenant))
	if r.Unpriced > 0 {
		attrs = append(attrs, slog.Int64("unpriced_calls", r.Unpriced))
	}
	if r.History != nil {
		hidden := hiddenCost(r.Rounds)
		attrs = append(attrs,
			slog.String("conversation", r.Conversation), slog.String("model", r.Model), slog.String("policy", r.Policy),
			slog.Int("budget", r.Budget), slog.Int("tokens_in", r.TokensIn), slog.Int("tokens_sent", r.TokensSent),
			slog.Int("tokens_hidden", hidden.Input+hidden.Output), slog.Int("tokens_saved", tokensSaved(r)),
			slog.Int("recalls", r.Recalls), slog.Bool("compacted", r.Compacted), slog.Bool("over_budget", r.OverBudget),
			slog.Bool("archive_missed", r.ArchiveMissed), slog.Float64("cost", r.Cost), slog.Float64("estimated_saving", r.Saving), slog.String("currency", r.Currency),
			slog.Float64("added_ms", milliseconds(r.Added)))
	}
	if r.History == nil && r.Cost > 0 {
		attrs = append(attrs, slog.String("model", r.Model), slog.Float64("cost", r.Cost), slog.String("currency", r.Currency))
	}
	if n := len(r.Rounds); n > 0 && r.Rounds[n-1].Usage.Reported {
		attrs = append(attrs, slog.Int("upstream_tokens", r.Rounds[n-1].Usage.Input))
	}
	for _, optional := range []slog.Attr{
		slog.String("why", string(r.Verdict.Cause)), slog.String("upstream", r.Upstream), slog.String("arm", r.Arm),
		slog.String("workspace", clip(r.Workspace)), slog.String("unmanaged", r.Unmanaged),
		slog.String("store_fault", x.faults.lastStore), slog.String("fault", x.faults.last), slog.String("warning", x.faults.warning),
	} {
		if optional.Value.String() != "" {
			attrs = append(attrs, optional)
		}
	}
	if r.Observed {
		attrs = append(attrs, slog.Bool("observed", true))
	}
	return attrs
}

// A cost sums the tokens of a request's hidden rounds. The client gets it in the
// reply's JSON, under "winnow".
type cost struct {
	Rounds    int  `json:"recall_rounds"`
	Input     int  `json:"hidden_prompt_tokens"`
	Output    int  `json:"hidden_completion_tokens"`
	Estimated bool `json:"estimated"` // some round reported no usage
	// The field "sent" is the size of the hidden rounds' prompts, by winnow's count.
	sent int
}

func hiddenCost(rounds []turn.Round) cost {
	var total cost
	for _, round := range rounds {
		if !round.Hidden() {
			continue
		}
		total.Rounds++
		total.sent += round.Sent
		if round.Usage.Reported {
			total.Input, total.Output = total.Input+round.Usage.Input, total.Output+round.Usage.Output
		} else {
			total.Input, total.Estimated = total.Input+round.Sent, true
		}
	}
	return total
}

// tokensSaved returns the tokens that winnow removed from the prompt, minus the tokens
// that it sent in hidden rounds, all by winnow's count. The result can be negative.
func tokensSaved(r *turn.Record) int { return r.TokensIn - r.TokensSent - hiddenCost(r.Rounds).sent }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// maxName limits the bytes of any name from a caller that goes into a log, a span or a
// key of the store.
const maxName = 256

func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), maxName)], "") }
