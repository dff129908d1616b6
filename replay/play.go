package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/session"
	"winnow/internal/wire"
	"winnow/policy"
	"winnow/replay/transcript/agentlog"
)

// planBytes holds the plans of one trial on one run, of which one is in use.
const planBytes = 64 << 20

// A trial is one choice of settings. It plays a run as winnow serve would have
// seen it, with its models, its times and all that the log lacks.
type trial struct {
	serve  config.Config
	policy *policy.Policy
}

// An outcome is what one trial made of one run.
type outcome struct {
	needed, kept needCounts
	story        storyCounts
	tokens       int   // of all prompts, by the upstream's count
	costs        costs // at the models' prices, against the run as it ran
	compactions  int
	overBudget   int        // steps whose view was too large
	lastCause    plan.Cause // why the last step compacted, or did not
}

// A player sends a run's steps through the proxy's view, in order.
type player struct {
	*script
	trial    *trial
	window   int // of the current model, under the trial's settings
	planner  session.Planner
	unlogged int              // tokens that join each prompt's fixed ones
	sent     *history.History // the whole run, as the client sent it

	session session.Session
	view    *session.View // of the last step
	current *prompt
	tokens  int // of that view, less the unlogged ones
	cached  int // how many of them began the view before
	billing meter
}

func (s *script) newPlayer(t *trial) *player {
	p := &player{
		script: s, trial: t, planner: session.Planner{Policy: t.policy.Resuming(), Plans: session.NewPlans(planBytes)}, sent: s.History,
		view: &session.View{}, current: &prompt{script: s, fixed: s.History.Fixed},
		billing: meter{actual: &s.actual, costs: maps.Clone(s.actual.others)},
	}
	p.unlogged = int(s.actual.unlogged / s.actual.kept)
	p.sent = history.New(s.actual.withThinking(s.History), s.History.Fixed+p.unlogged, s.History.Encoding)
	return p
}

// request returns what the client sent at a step, and how the proxy would limit it.
func (p *player) request(n int) (*wire.Request, session.Settings) {
	request, serve, c := *p.Request, &p.trial.serve, p.actual.calls[n]
	request.History = p.sent.AsSent(n)
	model := *c.model
	model.Window = p.window
	settings := session.NewSettings(serve.ForModel(serve.Eviction, c.name), model, request.Offer)
	settings.Now, request.CacheTTL = c.time, c.asksTTL
	settings.KeepWarm, settings.Imagined = serve.KeepWarm, true
	// No log has the headers that say so, but these clients send them.
	request.LateTools = request.LateTools || model.LateTools && (p.Agent == agentlog.ClaudeCode || p.Agent == agentlog.Pi || request.Deferred != nil)
	if p.actual.measured {
		settings.Ratio = p.actual.kept
	}
	return &request, settings
}

// advance makes and prices the view of the next step. A compaction replaces current.
func (p *player) advance(ctx context.Context, n int) error {
	last := p.view
	if name := p.actual.calls[n].name; n == 0 || name != p.actual.calls[n-1].name {
		p.session, p.window = session.Session{}, p.trial.serve.Model(name).Window // a session belongs to one model
	}
	request, settings := p.request(n)
	var err error
	p.view, err = p.session.Next(ctx, request, p.planner, settings)
	if err != nil {
		return err
	}
	p.tokens, p.cached = p.view.Tokens-p.unlogged, p.tokens
	if p.view.Plan != last.Plan {
		if err := p.readCompaction(n, last.Plan, request.LateTools); err != nil {
			return err
		}
	}
	usage := p.billing.charge(p.actual.calls[n], p.tokens, p.view.Reread)
	p.view.Learn(usage)
	p.session = p.view.Session()
	p.keepWarm(n, usage)
	return nil
}

func (p *player) readCompaction(n int, before *plan.Plan, lateTools bool) error {
	sent, err := p.parser.Parse(p.Format, p.view.Body().Bytes())
	if err != nil {
		return fmt.Errorf("%s: reading the view at step %d: %w", p.Name, n+1, err)
	}
	previous := p.current
	p.current = &prompt{script: p.script, sent: sent.History.Messages, covers: p.steps[n].messages, fixed: sent.History.Fixed}
	switch tools := p.current.fixed - previous.fixed; {
	case tools == 0:
		p.cached = min(p.cached, p.current.cached(p.tokens, p.steps[n], previous, p.steps[max(n-1, 0)]))
	case lateTools: // they follow the head
		p.cached = min(p.cached, p.steps[0].tokens, p.current.cached(p.tokens-tools, p.steps[n], previous, p.steps[max(n-1, 0)]))
	default: // the recall tools have come or gone, and tools lead a prompt
		p.cached = 0
	}
	if hasWriteFee(p.actual.calls[n].model) {
		// A cache with a fee for writes is found again only where a marker stood.
		p.cached = min(p.cached, p.marked(before))
	}
	p.billing.compact(p.tokens, p.cached)
	return nil
}

// marked returns the logged tokens up to the last cache marker that the views
// under a plan had at a lasting place: the end of the plan's stable part, or else
// the end of the system prompt.
func (p *player) marked(made *plan.Plan) int {
	tokens, stable := p.History.Fixed, 0
	if made != nil {
		stable = made.Stable
	}
	for i, m := range p.History.Messages {
		switch {
		case i < stable:
			tokens += made.Fates[i].Tokens
		case i < p.History.Head && m.Role == history.Operator:
			tokens += m.Tokens
		default:
			return tokens
		}
	}
	return tokens
}

// play measures a trial. The picture may be nil.
func (s *script) play(ctx context.Context, t *trial, drawing *picture) (outcome, error) {
	p := s.newPlayer(t)
	o := outcome{costs: p.billing.costs}
	for n, at := range s.steps {
		previous := p.current
		if err := cmp.Or(ctx.Err(), p.advance(ctx, n)); err != nil {
			return o, err
		}
		v := p.view
		if p.current != previous {
			o.compactions++
			drawing.compacted(n, v.Plan)
		}
		if v.Plan != nil {
			o.checkNeeds(p.current, n, drawing)
			o.story.check(p.current, v.Plan, at)
		}
		if v.OverBudget() {
			o.overBudget++
		}
		o.tokens, o.lastCause = o.tokens+int(p.billing.size), v.Verdict().Cause
		drawing.sent(int(p.billing.size))
	}
	p.billing.chargeSummaries()
	return o, nil
}

func (o *outcome) checkNeeds(p *prompt, n int, drawing *picture) {
	at := p.script.steps[n]
	for _, wanted := range at.needs {
		o.needed.add(wanted.kind)
		if p.keeps(wanted, at) {
			o.kept.add(wanted.kind)
		} else {
			drawing.lost(n, wanted)
		}
	}
}
