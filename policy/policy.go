// Package policy decides which parts of a history the model sees.
//
// A policy reads no clock, does no I/O and draws no random number, so the same
// history and budget give the same plan on every replica and in replay.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
	"winnow/scorer"
)

// A selector is the function that makes one policy differ from another. It gets a draft that
// already holds what every policy must keep, and spends the remaining room.
type selector func(*draft)

// selectors maps each policy's name to its selector. The policy "full" never evicts, so its
// selector is nil.
var selectors = map[string]selector{
	"full":    nil,
	"recent":  selectRecent,
	"mask":    selectMask,
	"lre":     selectLRE,
	"excerpt": selectExcerpt,
}

// A Policy is a method of choosing what stays in view, with its settings. It is safe for
// concurrent use.
type Policy struct {
	selectUnits selector
	recent      int
	fill        float64
	everyTurn   bool
	// tellsStory is true for the policy "excerpt".
	tellsStory bool
	protection *protection
	tools      *work.Tools
	weights    *scorer.Weights
	last       *atomic.Pointer[bookmark] // nil unless the policy is from [Policy.Resuming]
}

// New returns the policy that the settings name. It ignores the budget in the settings,
// because callers pass a budget with each history.
func New(settings config.Eviction) (*Policy, error) {
	selectUnits, known := selectors[settings.Policy]
	if !known {
		return nil, fmt.Errorf("policy %q is not one of %s", settings.Policy, strings.Join(slices.Sorted(slices.Values(config.Policies)), ", "))
	}
	protection, err := newProtection(settings)
	if err != nil {
		return nil, err
	}
	tools, err := work.NewTools(settings.ToolKinds)
	if err != nil {
		return nil, err
	}
	weights := scorer.Shipped()
	if settings.Weights != "" {
		if weights, err = scorer.Load(settings.Weights); err != nil {
			return nil, err
		}
	}
	p := &Policy{
		selectUnits: selectUnits, recent: settings.Recent, fill: settings.Fill, everyTurn: settings.EveryTurn,
		protection: protection, tools: tools, tellsStory: settings.Policy == "excerpt", weights: weights,
	}
	if p.everyTurn {
		p.fill = 1
	}
	return p, nil
}

// Plan makes the plan for a compaction. The cut says how many units the history had at that
// compaction, and how many tokens to reserve for recalled text. Plan returns nil if
// compacting would save nothing.
//
// The planned view and the reserved tokens together fit the budget, unless even the smallest
// valid view is too large.
//
// A conversation's first request has no units, so its cut is zero. That request still gets a
// plan if it is too long.
func (p *Policy) Plan(h *history.History, terms plan.Terms, cut plan.Cut) *plan.Plan {
	if p.selectUnits == nil || cut.Units == 0 && (len(h.Units) > 0 || Fits(h, terms)) {
		return nil
	}
	h = h.Prefix(cut.Units)
	made := p.compact(h, terms, cut)
	if made.Tokens > terms.Budget && terms.Offer != plan.NoRecall && cut.Reserve == 0 {
		// The view may fit without the tokens that the offer of recall takes.
		terms.Offer = plan.NoRecall
		if silent := p.compact(h, terms, cut); silent.Tokens <= terms.Budget {
			made = silent
		}
	}
	evicts := slices.ContainsFunc(made.Fates, func(f plan.Fate) bool { return f.Action != plan.Keep })
	if !evicts || made.Tokens >= h.Tokens() && made.Tokens > terms.Budget {
		return nil
	}
	return made
}

func (p *Policy) compact(h *history.History, terms plan.Terms, cut plan.Cut) *plan.Plan {
	ledger := p.resume(h, terms)
	defer p.remember(ledger)
	for ledger.units < cut.Units {
		select {
		case <-terms.Stop:
			return &plan.Plan{}
		default:
			ledger.advance()
		}
	}
	d := newDraft(p, h, ledger, ledger.target(cut.Reserve))
	// If pinned text fills the budget, every request compacts. Skipping the selector keeps
	// those compactions quick.
	if !d.keepAll() && len(h.Units) > 0 && d.left() > 0 {
		d.keepProtected()
		p.selectUnits(d)
	}
	return d.finish()
}
