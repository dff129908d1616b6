package proxy

import (
	"errors"
	"fmt"
	"net/http"

	"winnow/internal/turn"
	"winnow/internal/view"
	"winnow/internal/view/journal"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// manage serves a request in a format that winnow knows.
func (x *exchange) manage(format wire.Format) {
	x.format, x.record.Format = format, format.Name()
	if err := x.readBody(); err != nil {
		if !x.clientGone() {
			x.refuse(err)
		}
		return
	}
	done := x.work()
	err := x.prepare()
	done()
	if unmanaged, ok := errors.AsType[*wire.UnmanagedError](err); ok {
		x.record.Unmanaged, x.fault, err = unmanaged.Reason, err.Error(), nil
		x.followLink()
	}
	if err != nil {
		x.refuse(err)
		return
	}
	x.converse()
}

func (x *exchange) parser() wire.Parser {
	return wire.Parser{Memo: x.memo, Tenant: x.record.Caller.Tenant, MaxMessages: x.options.Config.MaxMessages}
}

func (x *exchange) parse() (*wire.Request, error) {
	if x.body.decoded == nil {
		return nil, wire.NotUnderstood(errUnknownEncoding.Error())
	}
	if err := x.body.admitValues(x.options.Config.MaxMessages); err != nil {
		return nil, err
	}
	request, err := x.parser().Parse(x.format, x.body.decoded)
	if _, ok := errors.AsType[*wire.MalformedError](err); ok {
		return nil, apierror.New(http.StatusBadRequest, "invalid_json", "the request body is %v", err)
	}
	if _, ok := errors.AsType[*wire.TooLongError](err); ok {
		return nil, tooLong(err)
	}
	return request, err
}

// prepare parses the request and plans its first view.
func (x *exchange) prepare() (err error) {
	if x.request, err = x.parse(); err != nil {
		return err
	}
	sent := x.request
	x.record.Model, x.record.Stream = clip(sent.Model), sent.Stream
	if err := x.nameConversation(); err != nil {
		return err
	}
	settings, chosen, err := x.chooseSettings()
	if err != nil {
		return err
	}
	if err := x.addFromWorkspace(int(float64(settings.TokenBudget()) / max(settings.TokenRatio, 1))); err != nil {
		return err
	}
	x.record.History, x.record.TokensIn = sent.History, sent.History.Tokens()
	x.archiveIfTrusted()

	span := x.tracer.step(x.ctx, "plan")
	defer endPlanSpan(span, &x.record)
	limits := view.Settings{Budget: settings.TokenBudget(), Ratio: settings.TokenRatio, Recall: settings.Recall}
	scope := shortHash(fmt.Appendln(nil, x.record.Caller.Tenant, chosen.fingerprint, limits, x.format.Name(), x.record.Model))
	var entry journal.Entry
	if settings.Policy != turn.PolicyFull && !x.record.Observed {
		x.page, err = x.journal.Open(x.ctx, x.ref(), scope, x.request.History)
		x.noteStoreFault(err)
		entry = x.page.Entry
	}
	x.view = view.New(x.request, view.Planner{Policy: chosen.Policy, Plans: x.plans, Scope: scope}, limits, entry)
	x.maxRounds = settings.RecallRounds
	x.noteView()
	x.enriched = x.request != sent
	return nil
}

// noteView copies the view's state to the record, which is indexed like the
// client's history even where a workspace has put a message before it.
func (x *exchange) noteView() {
	r := &x.record
	r.TokensSent, r.OverBudget, r.Compacted, r.Plan = x.view.Tokens, x.view.OverBudget(), x.view.Compacted, x.view.Plan
	if added := len(x.request.History.Messages) - len(r.History.Messages); added > 0 && r.Plan != nil {
		shifted := *r.Plan
		shifted.Fates = shifted.Fates[added:]
		r.Plan = &shifted
	}
}

// untouched reports whether the next round sends the client's own bytes.
func (x *exchange) untouched() bool {
	return x.view == nil || x.record.Observed || x.view.Plan == nil && !x.enriched
}

// sent returns the tokens of what the upstream really gets.
func (x *exchange) sent() int {
	if x.record.Observed {
		return x.record.TokensIn
	}
	return x.record.TokensSent
}

type cost struct {
	rounds, input, output int
	estimated             bool // some round reported no usage
}

// hiddenCost returns what the rounds that the client never saw have cost.
func hiddenCost(rounds []turn.Round) cost {
	var total cost
	for _, round := range rounds {
		if !round.Hidden {
			continue
		}
		total.rounds++
		if round.Usage.Reported {
			total.input, total.output = total.input+round.Usage.Input, total.output+round.Usage.Output
		} else {
			total.input, total.estimated = total.input+round.Sent, true
		}
	}
	return total
}

// tokensSaved is in winnow's count, net of hidden rounds, so it can be negative.
func tokensSaved(r *turn.Record) int {
	saved := r.TokensIn - r.TokensSent
	for _, round := range r.Rounds {
		if round.Hidden {
			saved -= round.Sent
		}
	}
	return saved
}
