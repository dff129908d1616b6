package chat

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

// unboundModel matches the models whose thinking stays valid when the prompt before it
// changes. These models may need their thinking sent back in later requests. In Chat
// Completions, winnow treats every GPT model as such a model. The Responses API is
// different: there, GPT-6.2 and later drop their thinking if the prompt before it changes
// (see bindsReasoning in package responses).
var unboundModel = regexp.MustCompile(`(?i)claude-(3|4|[a-z]+-4)|gpt`)

// reasoningFields are the members in which gateways put a model's thinking. Some of these
// members hold signed blocks, and others repeat the same thinking as plain text.
var reasoningFields = []string{"reasoning", "reasoning_content", signedField, "thinking_blocks"}

// isSigned reports whether a content part, or an entry in one of the reasoningFields, may be
// thinking that Anthropic signed.
func isSigned(part rawjson.Value) bool {
	format, kind := part.Get("format").Text(), part.Get("type").Text()
	foreign := format != "" && format != "unknown" && !strings.HasPrefix(format, "anthropic")
	thinks := strings.Contains(kind, "thinking") || strings.HasPrefix(kind, "reasoning")
	return thinks && !foreign && (!part.Get("signature").IsEmpty() || !part.Get("data").IsEmpty())
}

// signaturePaths lead to Gemini's signature in a call or a message. Google's own endpoint
// uses the first path, and LiteLLM uses the second.
var signaturePaths = [][]string{{signatureField, "google", "thought_signature"}, {"provider_specific_fields", "thought_signature"}}

// withStandIns returns the message with each of Gemini's signatures replaced by
// [wire.StandInSignature]. It also estimates the tokens of the thinking that the signatures
// held. It returns nil if the message has no signature.
func withStandIns(message rawjson.Value) (unsigned rawjson.Value, thinking int) {
	if !bytes.Contains(message, []byte("thought_signature")) && !bytes.Contains(message, []byte("google-gemini")) {
		return nil, 0
	}
	// Gateways repeat a signature in several places, so only the longest is counted.
	longest := 0
	var replace func(object rawjson.Value, path ...string) rawjson.Value
	replace = func(object rawjson.Value, path ...string) rawjson.Value {
		switch signature := object.Get(path...); {
		case !wire.IsThoughtSignature(signature):
			return object
		case len(path) == 1:
			longest = max(longest, len(signature))
			return object.With(path[0], wire.StandInSignature)
		}
		return object.With(path[0], replace(object.Get(path[0]), path[1:]...))
	}
	unsign := func(object rawjson.Value) rawjson.Value {
		// OpenRouter puts the signature in the member "data".
		if strings.HasPrefix(object.Get("format").Text(), "google-gemini") {
			return replace(object, "data")
		}
		return replace(replace(object, signaturePaths[0]...), signaturePaths[1]...)
	}
	message = unsign(message)
	for _, name := range []string{"tool_calls", signedField} {
		if list := message.Get(name).Elements(); list != nil {
			for i := range list {
				list[i] = unsign(list[i])
			}
			message = message.With(name, rawjson.Array(list...))
		}
	}
	if longest == 0 {
		return nil, 0
	}
	return message, wire.SealedTokens(longest)
}

// noteThinking records in m the size of its signed thinking, if it has any, and how to
// remove that thinking.
func noteThinking(m *history.Message, encoding *tokens.Encoding) {
	raw := rawjson.Value(m.Raw)
	if unsigned, sealed := withStandIns(raw); unsigned != nil {
		// The signature holds all the thinking, and the other members may hold a summary of the
		// thinking. Only the larger of the two sizes is counted.
		sealed = max(sealed-m.ReasoningTokens, 0)
		m.Tokens, m.ReasoningTokens = m.Tokens+sealed, m.ReasoningTokens+sealed
		m.SetThinking(sealed, func(raw []byte) []byte {
			unsigned, _ := withStandIns(raw)
			return unsigned.Without("thinking_blocks")
		})
		return
	}
	parts := raw.Get("content").Elements()
	if !slices.ContainsFunc(slices.Concat(raw.Get(signedField).Elements(), raw.Get("thinking_blocks").Elements(), parts), isSigned) {
		return
	}
	thinking, speaks := m.ReasoningTokens, m.Text() != "" || len(m.Calls) > 0
	for _, part := range parts {
		if isSigned(part) {
			thinking += wire.PartTokens(part, encoding)
		} else {
			speaks = true
		}
	}
	if speaks {
		m.SetThinking(thinking, withoutThinking)
	} else {
		m.SetThinking(thinking, nil)
	}
}

func withoutThinking(message []byte) []byte {
	raw := rawjson.Value(message)
	for _, name := range reasoningFields {
		raw = raw.Without(name)
	}
	parts := raw.Get("content").Elements()
	switch spoken := slices.DeleteFunc(slices.Clone(parts), isSigned); len(spoken) {
	case len(parts):
		return raw
	case 0:
		return raw.With("content", rawjson.Null)
	default:
		return raw.With("content", rawjson.Array(spoken...))
	}
}
