package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"winnow/internal/session"
	"winnow/internal/store/steps"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// The type "prepared" holds what is known of a managed request before its first round.
// [Proxy.prepare] makes the value, and [Proxy.plan] adds the view.
type prepared struct {
	// request is the request as the client sent it.
	request *wire.Request
	// amended is the request with winnow's additions, such as a workspace's rules.
	amended *wire.Request
	// tokensIn is winnow's count of the tokens in the client's request. It leaves out
	// messages that the provider has replaced with a summary, since the provider no longer
	// reads them.
	tokensIn int
	place
	choice choice
	view   *session.View
	page   session.JournalPage
	// sentAt is when the view was made, by the clock Options.Now.
	sentAt time.Time
	step   *steps.Draft

	// observed is set in observe mode. The view is then only measured, and the upstream
	// gets the client's own bytes.
	observed bool
	// adapts means that winnow learns token counts and limits from the upstream's replies,
	// and fits the view to them.
	adapts bool
	// journals means that the request reads and keeps its session in the
	// [session.Journal]. In observe mode, the session serves only to track the state of
	// the provider's cache.
	journals bool
	// enriched means that a workspace has added rules or facts to the view.
	enriched bool

	// thinkingDropped means that the upstream refused signed thinking, and winnow retried
	// without that thinking.
	thinkingDropped bool
	// warning is sent to the client in a header, and is logged.
	warning string
}

// prepare parses a request, finds its conversation, chooses its settings and adds its
// workspace's rules and facts.
func (p *Proxy) prepare(x *exchange, format wire.Format, body *requestBody) (*prepared, error) {
	defer x.work()()
	parser := wire.Parser{Memo: p.memo, Tenant: x.caller.Tenant, MaxMessages: p.options.Config.MaxMessages, Given: x.route.Given}
	request, err := parse(parser, format, body)
	if err != nil {
		return nil, err
	}
	if member := x.route.Requires; member != "" && request.Envelope.Get(member) == nil {
		return nil, wire.NotUnderstood("the body has no " + member + ", so it is for another vendor's model")
	}
	if adder, ok := format.(wire.LateAdder); ok {
		request.LateTools = adder.AddsToolsLate(x.r.Header, request)
	}
	if x.caller.User == "" {
		x.caller = x.caller.For(request.User())
	}
	at, err := p.place(x, request)
	if err != nil {
		return nil, err
	}
	read, model := request.AsRead(), request.Model
	// If the field Continues is set, the request carries a token that resumes the previous
	// request, and the provider accepts the token only with the same prompt. The client may
	// have switched to a fallback model. The previous model's settings must still apply, or
	// the view would differ.
	if request.Continues {
		last, err := p.archive.journal.LastModel(x.ctx, at.journalRef(), read.History)
		x.faults.noteStore(err)
		model = cmp.Or(last, model)
	}
	chosen, err := p.choose(x, at.family, read, model)
	if err != nil {
		return nil, err
	}
	made := &prepared{request: request, tokensIn: read.History.Tokens(), place: at, choice: chosen, step: steps.Begin(request), observed: p.options.Config.Observe}
	made.warning, err = body.checkSize(at.aside)
	if err != nil {
		return nil, err
	}
	body.release()
	made.adapts = chosen.Policy != turn.PolicyFull && !made.observed

	if x.workspace != "" && !made.observed {
		additions, err := p.additions(x, made)
		if err != nil {
			return nil, err
		}
		if additions.Warning != "" {
			made.warning = strings.TrimPrefix(made.warning+"; "+additions.Warning, "; ")
		}
		request, err = parser.Add(request, additions)
		if err != nil {
			return nil, fmt.Errorf("adding the workspace to the prompt: %w", err)
		}
		made.step.Additions = additions
		made.enriched = request != made.request
	}

	request, err = p.offerReplaced(x, made, parser, request)
	if err != nil {
		return nil, fmt.Errorf("adding a notice to the client's summary: %w", err)
	}

	x.faults.warning = made.warning
	if x.upstream.WantsCacheKey() {
		request = request.WithCacheKey(shortHash(fmt.Append(nil, at.journalRef())))
	}
	made.amended = request.AsRead()
	return made, nil
}

// The method "plan" makes the first view of a prepared request.
func (p *Proxy) plan(x *exchange, made *prepared) (err error) {
	defer x.work()()
	span := x.tracer.step(x.ctx, "plan")
	request, at, chosen, limits := made.amended, made.place, made.choice, made.choice.limits
	made.sentAt = p.options.Now()
	limits.Now = made.sentAt
	scope := shortHash(fmt.Appendln(nil, at.ref.Tenant+x.upstream.Name, chosen.policy.fingerprint, limits.Scope(), request.Format.Name(), clip(chosen.model)))
	// A request with signed thinking needs the journal even under the policy "full", which
	// never compacts. An earlier request of the conversation may have used another policy,
	// so the model may have done its thinking while it saw a compacted view. The upstream
	// refuses such thinking in a prompt that has the whole history.
	thinks := !request.KeepsThinking && request.History.Thoughts() > 0
	made.journals = made.adapts || made.enriched || made.observed && limits.Keep > 0 || !made.observed && thinks
	if made.journals {
		page, err := p.archive.journal.Open(x.ctx, at.journalRef(), scope, request.History, x.alone())
		x.faults.noteStore(err)
		made.page = *page
	}
	planner := session.Planner{Policy: chosen.policy.Policy, Plans: p.plans, Scope: scope}
	made.view, err = made.page.Next(x.ctx, request, planner, limits)
	endPlanSpan(span, made)
	return err
}

func parse(parser wire.Parser, format wire.Format, body *requestBody) (*wire.Request, error) {
	if body.decoded == nil {
		return nil, wire.NotUnderstood(errUnknownEncoding.Error())
	}
	if err := body.admitValues(parser.MaxMessages); err != nil {
		return nil, err
	}
	request, err := parser.Parse(format, body.decoded)
	if _, ok := errors.AsType[*wire.MalformedError](err); ok {
		return nil, apierror.New(http.StatusBadRequest, "invalid_json", "the request body is %v", err)
	}
	if _, ok := errors.AsType[*wire.TooLongError](err); ok {
		return nil, tooLong(err)
	}
	return request, err
}

// The method additions returns the rules and facts that a request's workspace adds.
func (p *Proxy) additions(x *exchange, made *prepared) (turn.Additions, error) {
	prompt := turn.Prompt{
		Caller: x.caller, Workspace: x.workspace, Conversation: made.journalRef().Conversation, History: made.request.History,
		Budget: int(float64(made.choice.limits.Budget) / max(made.choice.TokenRatio, 1)),
	}
	var additions turn.Additions
	for _, add := range p.options.Adders {
		if err := add(x.ctx, prompt, &additions); err != nil {
			return additions, err
		}
	}
	return additions, nil
}

// untouched reports whether the next round sends the client's own bytes.
func (p *prepared) untouched() bool { return p.observed || !p.view.Edited() && !p.enriched }

// The method "sent" returns how many tokens the upstream really gets.
func (p *prepared) sent() int {
	if p.observed {
		return p.tokensIn
	}
	return p.view.Tokens
}
