package view

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"runtime"
	"sync"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/policy"
)

// Plans remembers plans, so that a policy runs once for each compaction.
type Plans struct {
	made *bounded.Cache[history.Sum, *planned]
	// A policy holds many times a history's size while it runs, and more runs
	// than cores would finish no sooner.
	running chan struct{}
}

// A planned is a plan and the messages that it has edited.
type planned struct {
	plan *plan.Plan
	sum  string // of what it shows

	mu     sync.Mutex
	edited map[int]edit
}

type edit struct {
	of  history.Sum // the bytes of the original, which a moving cache marker changes
	raw rawjson.Value
}

// NewPlans returns a cache of about limit bytes.
func NewPlans(limit int) *Plans {
	return &Plans{made: bounded.New[history.Sum, *planned](limit), running: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
}

// A Planner is a policy with a memory.
type Planner struct {
	Policy *policy.Policy
	Plans  *Plans
	Scope  string // tells apart the tenants and the settings that share Plans
}

func (p Planner) plan(h *history.History, terms plan.Terms, cut plan.Cut) *planned {
	if cut.Units == 0 && (len(h.Units) > 0 || policy.Fits(h, terms)) {
		return &planned{}
	}
	messages := h.Messages[:h.End(cut.Units)]
	inputs := make([]byte, 0, 256+len(messages)*4)
	inputs = fmt.Appendln(inputs, p.Scope, terms.Budget, terms.Keep, terms.MaxMedia, terms.Offer, cut.Units, cut.Reserve, h.Fixed, h.HasCalls, h.Encoding.Name)
	inputs = append(inputs, h.Chain()[cut.Units][:]...)
	for _, m := range messages {
		if m.Role == history.Operator { // the chain leaves these out
			inputs = append(append(inputs, 0xff), m.Sum[:]...)
		}
		inputs = binary.AppendVarint(append(inputs, 0), int64(m.Tokens))
	}
	key := sha256.Sum256(inputs)
	if known, ok := p.Plans.made.Get(key); ok {
		return known
	}
	p.Plans.running <- struct{}{}
	defer func() { <-p.Plans.running }()
	made := &planned{plan: p.Policy.Plan(h, terms, cut), edited: map[int]edit{}}
	made.sum = sumOf(made.plan)
	if made.plan != nil {
		size := 0
		for i, fate := range made.plan.Fates {
			size += 64 + 3*len(fate.Text)
			if fate.Note != "" {
				size += 2*len(fate.Note) + len(messages[i].Raw)
			}
		}
		p.Plans.made.Put(key, made, size)
	}
	return made
}

func sumOf(made *plan.Plan) string {
	if made == nil {
		return "whole"
	}
	hash := sha256.New()
	hash.Write([]byte{byte(made.Offer)})
	for _, fate := range made.Fates {
		hash.Write([]byte{byte(fate.Action)})
		_, _ = io.WriteString(hash, fate.Text+fate.Note) // a hash takes all
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// apply returns message i as the plan has it, or nil if it is dropped.
func (p *planned) apply(format wire.Format, i int, m *history.Message) rawjson.Value {
	fate := p.plan.Fate(i)
	switch {
	case fate.Action == plan.Drop, m.Raw == nil:
		return nil
	case fate.Action == plan.Keep && fate.Note == "":
		return m.Raw
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.edited[i].of != m.RawSum {
		raw := rawjson.Value(m.Raw)
		if fate.Action == plan.Stub {
			raw = format.Replace(raw, rawjson.String(fate.Text))
		}
		if fate.Note != "" {
			raw = format.Append(raw, rawjson.String(fate.Note))
		}
		p.edited[i] = edit{m.RawSum, raw}
	}
	return p.edited[i].raw
}
