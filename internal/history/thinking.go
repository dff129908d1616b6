package history

import (
	"crypto/sha256"
	"slices"
)

// SetBare sets the Bare field of a sealed message. raw is the message's JSON without
// signed thinking, or nil if nothing else is left. thinking is the number of tokens
// that were removed.
func (m *Message) SetBare(raw []byte, thinking int) {
	bare := *m
	bare.Raw, bare.RawSum = raw, sha256.Sum256(raw)
	bare.Tokens, bare.ReasoningTokens = m.Tokens-thinking, 0
	if raw == nil {
		bare.Tokens = 0
	}
	m.Bare = &bare
}

// Thoughts returns how many messages have signed thinking.
func (h *History) Thoughts() int { return h.Totals().Thoughts }

// WithoutThinking returns h without the signed thinking of its first units. If those
// have none, it returns h itself. Indexes and ids stay those of h.
func (h *History) WithoutThinking(units int) *History {
	bare := h
	for u, unit := range h.Units[:min(units, len(h.Units))] {
		for i := unit.Start; i < unit.End; i++ {
			m := h.Messages[i]
			if m.Bare == nil {
				continue
			}
			if bare == h {
				bare = new(*h)
				bare.Messages, bare.Units = slices.Clone(h.Messages), slices.Clone(h.Units)
			}
			bare.Messages[i] = m.Bare
			bare.Units[u].Tokens -= m.Tokens - m.Bare.Tokens
		}
	}
	if bare != h {
		bare.addUp()
	}
	return bare
}
