package history

import (
	"slices"
	"sync/atomic"
)

// A thinking says how to remove a message's signed thinking. The JSON without it is a
// second copy of the message, so it is made only for the messages that a view shows so.
type thinking struct {
	tokens    int // that removing it saves
	reasoning int // the ReasoningTokens that are then left
	remove    func(raw []byte) []byte
	removed   atomic.Pointer[[]byte]
}

// SetThinking notes that so many of the message's tokens are signed thinking. remove
// returns the message's JSON without that thinking. It is nil if nothing else is left.
func (m *Message) SetThinking(tokens int, remove func(raw []byte) []byte) {
	m.thinking = &thinking{tokens: tokens, reasoning: max(m.ReasoningTokens-tokens, 0), remove: remove}
	if remove == nil {
		m.thinking.tokens = m.Tokens
	}
}

// WithMoreThinking returns a copy of the message with more tokens of signed thinking,
// for a log that was billed for thinking which it does not show.
func (m *Message) WithMoreThinking(tokens int) *Message {
	more := *m
	more.Tokens += tokens
	more.thinking = &thinking{tokens: tokens, reasoning: m.ReasoningTokens, remove: func(raw []byte) []byte { return raw }}
	if t := m.thinking; t != nil {
		more.thinking = &thinking{tokens: tokens + t.tokens, reasoning: t.reasoning, remove: t.remove}
	}
	return &more
}

// Signed reports whether the message has signed thinking.
func (m *Message) Signed() bool { return m.thinking != nil }

// Bare returns the message as it is counted without its signed thinking. If it has
// none, that is m itself. Otherwise the result has no Raw: see [Message.BareRaw].
func (m *Message) Bare() *Message {
	if m.thinking == nil {
		return m
	}
	bare := *m
	bare.Raw, bare.thinking, bare.Tokens, bare.ReasoningTokens = nil, nil, m.Tokens-m.thinking.tokens, m.thinking.reasoning
	return &bare
}

// BareRaw returns the message's JSON without signed thinking, or nil if nothing else
// is left.
func (m *Message) BareRaw() []byte {
	t := m.thinking
	switch {
	case t == nil:
		return m.Raw
	case t.remove == nil:
		return nil
	case t.removed.Load() == nil:
		t.removed.Store(new(t.remove(m.Raw)))
	}
	return *t.removed.Load()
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
			if !m.Signed() {
				continue
			}
			if bare == h {
				bare = new(*h)
				bare.Messages, bare.Units = slices.Clone(h.Messages), slices.Clone(h.Units)
			}
			bare.Messages[i] = m.Bare()
			bare.Units[u].Tokens -= m.thinking.tokens
		}
	}
	if bare != h {
		bare.addUp()
	}
	return bare
}
