package policy

import (
	"fmt"
	"regexp"
	"slices"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A protection says which results of tools every policy must keep.
type protection struct {
	tools    []string
	patterns []*regexp.Regexp
	share    float64
	// matched caches whether a message matches, because the patterns are too slow to run on
	// every request.
	matched *bounded.Cache[history.Sum, bool]
}

func newProtection(settings config.Eviction) (*protection, error) {
	p := &protection{tools: settings.ProtectTools, share: settings.ProtectShare, matched: bounded.New[history.Sum, bool](8 << 20)}
	for _, pattern := range settings.ProtectPatterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("protected pattern %q: %w", pattern, err)
		}
		p.patterns = append(p.patterns, compiled)
	}
	return p, nil
}

func (p *protection) limit(budget int) int { return share(p.share, budget) }

// results returns the protected messages of a unit.
func (p *protection) results(h *history.History, unit int) []int {
	if len(p.tools) == 0 && len(p.patterns) == 0 {
		return nil
	}
	var protected []int
	for n, call := range h.Causes(unit) {
		i := h.Units[unit].Start + n
		if h.Observation(i) && (call != nil && slices.Contains(p.tools, call.Name) || p.matches(h.Messages[i])) {
			protected = append(protected, i)
		}
	}
	return protected
}

func (p *protection) matches(m *history.Message) bool {
	if len(p.patterns) == 0 {
		return false
	}
	matched, known := p.matched.Get(m.Sum)
	if !known {
		matched = slices.ContainsFunc(p.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(m.Text()) })
		p.matched.Put(m.Sum, matched, len(m.Sum))
	}
	return matched
}

// keepProtected keeps protected results whole, newest first. It keeps only one copy of
// results that have the same text. Together the results may take a set share of the target's
// scale, which equals the budget except in automatic mode (see [target]).
func (d *draft) keepProtected() {
	spare := max(d.left()-d.policy.protection.limit(d.target.scale), 0)
	kept := map[history.Sum]bool{}
	for unit := d.newest(); unit >= 0; unit-- {
		for _, i := range d.policy.protection.results(d.h, unit) {
			m := d.h.Messages[i]
			if d.fates[i].Action == plan.Keep || kept[m.Sum] {
				kept[m.Sum] = true
				continue
			}
			kept[m.Sum] = d.grant(i, d.inFull(i), spare, false)
		}
	}
}
