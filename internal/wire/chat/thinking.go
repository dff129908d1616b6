package chat

import (
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

// unboundModel matches the models whose signatures do not cover their prefix, and
// which may want them back.
var unboundModel = regexp.MustCompile(`(?i)claude-(3|4|[a-z]+-4)|gpt|gemini`)

// reasoningFields are where gateways put a model's thinking, signed or as a copy.
var reasoningFields = []string{"reasoning", "reasoning_content", signedField, "thinking_blocks"}

// isSigned reports whether a part, or an entry of a gateway's list, may be
// thinking that Anthropic signed.
func isSigned(part rawjson.Value) bool {
	format, kind := part.Get("format").Text(), part.Get("type").Text()
	foreign := format != "" && format != "unknown" && !strings.HasPrefix(format, "anthropic")
	thinks := strings.Contains(kind, "thinking") || strings.HasPrefix(kind, "reasoning")
	return thinks && !foreign && (!part.Get("signature").IsEmpty() || !part.Get("data").IsEmpty())
}

// setBare gives a message with signed thinking its form without any.
func setBare(m *history.Message, encoding *tokens.Encoding) {
	raw := rawjson.Value(m.Raw)
	parts := raw.Get("content").Elements()
	if !slices.ContainsFunc(slices.Concat(raw.Get(signedField).Elements(), raw.Get("thinking_blocks").Elements(), parts), isSigned) {
		return
	}
	for _, name := range reasoningFields {
		raw = raw.Without(name)
	}
	thinking := m.ReasoningTokens
	var spoken []rawjson.Value
	for _, part := range parts {
		if isSigned(part) {
			thinking += wire.PartTokens(part, encoding)
		} else {
			spoken = append(spoken, part)
		}
	}
	switch {
	case m.Text() == "" && len(m.Calls) == 0 && len(spoken) == 0:
		raw = nil
	case len(parts) > 0 && len(spoken) == 0:
		raw = raw.With("content", rawjson.Null)
	case len(spoken) < len(parts):
		raw = raw.With("content", rawjson.Array(spoken...))
	}
	m.SetBare(raw, thinking)
}
