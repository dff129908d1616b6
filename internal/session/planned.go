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

// The type "planned" holds a plan, and a cache of the messages as the plan has edited
// them. Several requests may share one value.
type planned struct {
	plan *plan.Plan
	// sum is a hash of how the plan offers recall, and of what the plan does to each
	// message.
	sum string

	mu     sync.Mutex
	edited map[int]edit
}

type edit struct {
	of  original
	raw rawjson.Value
}

// An original identifies the bytes that an edit was made from.
type original struct {
	// The field "sent" is a hash of the client's bytes. It changes when the client moves a
	// cache marker.
	sent history.Sum
	// The field "meaning" is a hash of the message's content, including what a workspace
	// has added.
	meaning history.Sum
	bare    bool
}

// newPlanned wraps a plan. It also returns about how many bytes of memory the result
// will take.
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

// apply returns message i as the plan shows it, or nil if the plan drops the message. If
// the argument "bare" is true, the message loses its signed thinking.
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
