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
// changes. These models may need their thinking back.
var unboundModel = regexp.MustCompile(`(?i)claude-(3|4|[a-z]+-4)|gpt`)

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

// signaturePaths are where a call or a message has Gemini's signature: on Google's
// own endpoint, and through LiteLLM.
var signaturePaths = [][]string{{signatureField, "google", "thought_signature"}, {"provider_specific_fields", "thought_signature"}}

// withStandIns returns a message with the stand-in for each of Gemini's signatures,
// and the tokens of the thinking that they held. It returns nil if there are none.
func withStandIns(message rawjson.Value) (unsigned rawjson.Value, thinking int) {
	if !bytes.Contains(message, []byte("thought_signature")) && !bytes.Contains(message, []byte("google-gemini")) {
		return nil, 0
	}
	longest := 0 // gateways repeat a signature in several places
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
		if strings.HasPrefix(object.Get("format").Text(), "google-gemini") { // OpenRouter's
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

// noteThinking notes the message's signed thinking, if it has any.
func noteThinking(m *history.Message, encoding *tokens.Encoding) {
	raw := rawjson.Value(m.Raw)
	if unsigned, sealed := withStandIns(raw); unsigned != nil {
		// The signature holds all the thinking, and the other members may hold a summary
		// of it. Only the larger of the two counts.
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
