package view

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"winnow/internal/bounded"
	"winnow/internal/history"
	"winnow/internal/plan"
	"winnow/policy"
)

// Plans remembers plans, so that a policy runs once for each compaction.
type Plans = bounded.Cache[history.Sum, *plan.Plan]

// NewPlans returns a cache of about limit bytes.
func NewPlans(limit int) *Plans { return bounded.New[history.Sum, *plan.Plan](limit) }

// A Planner is a policy with a memory.
type Planner struct {
	Policy *policy.Policy
	Plans  *Plans
	Scope  string // tells apart the tenants and the settings that share Plans
}

func (p Planner) plan(h *history.History, terms plan.Terms, cut plan.Cut) *plan.Plan {
	if cut.Units == 0 {
		return nil
	}
	messages := h.Messages[:h.End(cut.Units)]
	inputs := make([]byte, 0, 256+len(messages)*(sha256.Size+4))
	inputs = fmt.Appendln(inputs, p.Scope, terms.Budget, terms.Offer, cut, h.Fixed, h.HasCalls, h.Encoding.Name)
	for _, m := range messages {
		inputs = binary.AppendVarint(append(inputs, m.Sum[:]...), int64(m.Tokens))
	}
	key := sha256.Sum256(inputs)
	if known, ok := p.Plans.Get(key); ok {
		return known
	}
	made := p.Policy.Plan(h, terms, cut)
	if made != nil {
		size := len(made.Digest)
		for _, fate := range made.Fates {
			size += 48 + len(fate.Text)
		}
		p.Plans.Put(key, made, size)
	}
	return made
}
