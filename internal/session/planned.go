package session

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sync"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// A planned is a plan and the messages that it has edited. Requests share it.
type planned struct {
	plan *plan.Plan
	sum  string // a hash of the plan's offer and of what it does to each message

	mu     sync.Mutex
	edited map[int]edit
}

type edit struct {
	of  original
	raw rawjson.Value
}

// An original identifies the bytes that an edit was made from.
type original struct {
	sent    history.Sum // the client's bytes, which change when it moves a cache marker
	meaning history.Sum // covers what a workspace has added
	bare    bool
}

// newPlanned also returns about how many bytes the result will hold.
func newPlanned(made *plan.Plan, h *history.History) (result *planned, size int) {
	result = &planned{plan: made, sum: "whole", edited: map[int]edit{}}
	if made == nil {
		return result, 0
	}
	hash := sha256.New()
	hash.Write([]byte{byte(made.Offer)})
	for i, fate := range made.Fates {
		hash.Write([]byte{byte(fate.Action)})
		_, _ = io.WriteString(hash, fate.Text+fate.Note) // writing to a hash never fails
		size += 64 + 3*len(fate.Text)
		if fate.Note != "" {
			size += 2*len(fate.Note) + len(h.Messages[i].Raw)
		}
	}
	result.sum = hex.EncodeToString(hash.Sum(nil)[:8])
	return result, size
}

// apply returns message i as the plan has it, or nil if it is dropped. With bare, the
// message loses its signed thinking.
func (p *planned) apply(format wire.Format, i int, m *history.Message, bare bool) rawjson.Value {
	fate := p.plan.Fate(i)
	if fate.Action == plan.Drop {
		return nil
	}
	raw := rawjson.Value(m.Raw)
	if bare {
		raw = m.BareRaw()
	}
	if raw == nil || fate.Action == plan.Keep && fate.Note == "" {
		return raw
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if of := (original{m.Element.RawSum, m.Sum, bare}); p.edited[i].of != of {
		if fate.Action == plan.Stub {
			raw = format.Replace(raw, rawjson.String(fate.Text))
		}
		if fate.Note != "" {
			raw = format.Append(raw, rawjson.String(fate.Note))
		}
		p.edited[i] = edit{of, raw}
	}
	return p.edited[i].raw
}
