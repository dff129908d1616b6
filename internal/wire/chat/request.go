// Package chat is the wire format of OpenAI's Chat Completions.
package chat

import (
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

// Format is Chat Completions.
type Format struct{}

var content = wire.ContentShape{TextType: "text"}

// Name implements wire.Format.
func (Format) Name() string { return "chat" }

// Key implements wire.Format.
func (Format) Key() string { return "messages" }

// Shorthand implements wire.Reader.
func (Format) Shorthand(rawjson.Value) rawjson.Value { return nil }

// Split implements wire.Reader.
func (Format) Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error) {
	m := &history.Message{Raw: raw, Tokens: wire.MessageFraming}
	var role, body rawjson.Value
	reasoning := 0
	for name, value := range raw.Members() {
		switch name {
		case "role":
			role = value
		case "content":
			body = value
		case "name":
			m.Tokens += 1 + wire.CountValue(encoding, value)
		case "tool_call_id":
			m.Answers = value.Text()
		case "tool_calls":
			for _, call := range value.Elements() {
				m.Calls = append(m.Calls, readCall(call))
			}
		case "function_call":
			if value.IsObject() {
				m.Calls = append(m.Calls, wire.NewCall(nil, value.Get("name"), value.Get("arguments")))
			}
		case "reasoning", "reasoning_content", signedField, "thinking_blocks":
			// Clients send the same reasoning under several names.
			reasoning = max(reasoning, reasoningTokens(value, encoding))
		}
	}
	var err error
	if m.Role, err = wire.ReadRole(role); err != nil {
		return nil, err
	}
	if err := content.Read(m, body, encoding); err != nil {
		return nil, err
	}
	m.Tokens, m.ReasoningTokens = m.Tokens+reasoning, reasoning
	for _, call := range m.Calls {
		m.Tokens += wire.CallTokens(encoding, call)
	}
	m.Seal()
	if m.Role == history.Model {
		noteThinking(m, encoding)
	}
	return m.Element, nil
}

func readCall(call rawjson.Value) history.Call {
	if custom := call.Get("custom"); custom.IsObject() {
		return wire.NewCall(call.Get("id"), custom.Get("name"), custom.Get("input"))
	}
	function := call.Get("function")
	return wire.NewCall(call.Get("id"), function.Get("name"), function.Get("arguments"))
}

func reasoningTokens(reasoning rawjson.Value, encoding *tokens.Encoding) int {
	count := encoding.Count(reasoning.Text())
	for _, detail := range reasoning.Elements() {
		count += encoding.Count(detail.Get("text").Text()) + encoding.Count(detail.Get("summary").Text()+detail.Get("thinking").Text())
	}
	return count
}

// Options implements wire.Reader.
func (Format) Options(envelope rawjson.Indexed, count wire.Counter) (wire.Options, error) {
	options := wire.Options{TakesCacheKey: true, Fixed: wire.ReplyFraming}
	var constraints wire.Constraints
	for name, value := range envelope.Members() {
		switch name {
		case "model":
			unbound := unboundModel.Match(value)
			options.KeepsThinking = options.KeepsThinking || unbound
			options.FixedTools = !unbound && strings.Contains(value.Text(), "claude")
		case "thinking":
			options.KeepsThinking = options.KeepsThinking || value.Get("type").Is("enabled") && !strings.Contains(envelope.Get("model").Text(), "gemini")
		case "stream":
			options.Stream = value.IsTrue()
		case "prompt_cache_key":
			options.CacheKey = value.Text()
		case "prompt_cache_retention", "prompt_cache_options":
			options.CacheTTL = max(options.CacheTTL, wire.CacheLifetime(value))
		case "tools":
			options.Fixed += count(value)
			for _, tool := range value.Elements() {
				constraints.Tools = append(constraints.Tools, readCall(tool).Name)
			}
		case "functions":
			options.Fixed += count(value)
		case "tool_choice", "function_call":
			constraints.Choose(value)
		case "response_format":
			options.Fixed += count(value.Get("json_schema"))
			constraints.JSON = value.IsObject() && !value.Get("type").Is("text")
		case "n":
			constraints.Structured = constraints.Structured || value.Int() > 1
		case "audio", "grammar", "json_schema", "guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs":
			constraints.Structured = constraints.Structured || !value.IsEmpty()
		}
	}
	options.Offer = constraints.Offer()
	return options, nil
}
