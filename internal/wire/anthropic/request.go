// Package anthropic is the wire format of Anthropic's Messages API.
package anthropic

import (
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/recall"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// Format is the Messages API.
type Format struct{}

var content = wire.ContentShape{TextType: "text"}

// Name implements wire.Format.
func (Format) Name() string { return "anthropic" }

// Key implements wire.Format.
func (Format) Key() string { return "messages" }

// Shorthand implements wire.Reader.
func (Format) Shorthand(rawjson.Value) rawjson.Value { return nil }

// Options implements wire.Reader.
func (Format) Options(envelope rawjson.Indexed, count wire.Counter) (wire.Options, error) {
	options := wire.Options{Fixed: wire.ReplyFraming, FixedTools: true}
	constraints := &options.Constraints
	for name, value := range envelope.Members() {
		switch name {
		case "thread":
			if !value.IsNull() {
				return options, &wire.UnmanagedError{Reason: turn.HeldUpstream, Detail: "the request has thread, so the provider holds its history"}
			}
		case "resumption":
			options.Continues = options.Continues || !value.Get("token").IsEmpty()
		case "fallback_credit_token":
			options.Continues = options.Continues || !value.IsEmpty()
		case "stream":
			options.Stream = value.IsTrue()
		case "system":
			options.Fixed += systemTokens(value, count)
		case "tools":
			readTools(&options, value, count)
		case "tool_choice":
			constraints.Choice = strings.Replace(value.Get("type").Text(), "any", "required", 1)
		case "output_config", "output_format":
			schema := value.Get("format", "schema")
			if name == "output_format" {
				schema = value.Get("schema")
			}
			options.Fixed += count(schema)
			constraints.JSON = constraints.JSON || !schema.IsNull()
		case "thinking":
			// "enabled" is the mode of older models. Their thinking stays valid when the prompt
			// before it changes, and these models need that thinking sent back along with a call's
			// result.
			options.KeepsThinking = value.Get("type").Is("enabled")
		}
	}
	if markers := envelopeMarkers(envelope); len(markers) > 0 {
		options.CacheTTL = lifetime(markers[len(markers)-1])
	}
	options.Offer = constraints.Offer()
	return options, nil
}

// attribution is the start of the system block in which Claude Code names its version. The
// model never sees that block. winnow does not count its tokens, so that a change in the
// block cannot change a compaction.
const attribution = `"x-anthropic-billing-header:`

func systemTokens(system rawjson.Value, count wire.Counter) int {
	total := 0
	for _, block := range asBlocks(system) {
		if text := block.Get("text"); !strings.HasPrefix(string(text[:min(len(text), len(attribution))]), attribution) {
			total += count(text)
		}
	}
	if total == 0 {
		return 0
	}
	return wire.MessageFraming + total
}

// readTools counts each tool separately, so that adding a deferred tool does not
// change the count of the others.
func readTools(options *wire.Options, tools rawjson.Value, count wire.Counter) {
	for _, tool := range tools.Elements() {
		name, deferred, definition := "", false, tool
		for member, value := range tool.Members() {
			switch member {
			case "name":
				name = value.Text()
			case "defer_loading":
				deferred = value.IsTrue()
			case markerName:
				definition = tool.Without(markerName)
			}
		}
		if deferred {
			if options.Deferred == nil {
				options.Deferred = map[string]int{}
			}
			options.Deferred[name] = count(definition)
		} else {
			options.Fixed += count(definition)
		}
		// This API has no limit on the number of tools, so Constraints need not list them all.
		// It lists the first tool, to show that the request has tools. It also lists any tool
		// whose name clashes with a recall tool's name.
		if len(options.Constraints.Tools) == 0 || recall.IsTool(name) {
			options.Constraints.Tools = append(options.Constraints.Tools, name)
		}
	}
}

// Recognises reports whether a body is in this format and not in Chat Completions. Use it if
// the request's URL is unknown, as for a request in a log file.
func Recognises(body rawjson.Value) bool {
	own := !body.Get("system").IsNull() || body.Get("anthropic_version") != nil
	for _, tool := range body.Get("tools").Elements() {
		own = own || tool.Get("input_schema") != nil
	}
	for _, message := range body.Get("messages").Elements() {
		if message.Get("role").Is("tool") || !message.Get("tool_calls").IsEmpty() {
			return false
		}
		for _, block := range message.Get("content").Elements() {
			kind := block.Get("type").Text()
			own = own || isCall(kind) || isResult(kind) || isThinking(kind) && !block.Get("thinking").IsArray() || block.Get("source") != nil
		}
	}
	return own && body.Get("messages").IsArray()
}
