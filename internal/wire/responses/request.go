// Package responses is the wire format of OpenAI's Responses API.
package responses

import (
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// Format is the Responses API.
type Format struct{}

var content = wire.ContentShape{TextType: "input_text"}

// Name implements wire.Format.
func (Format) Name() string { return "responses" }

// Key implements wire.Format.
func (Format) Key() string { return "input" }

// Shorthand implements wire.Reader.
func (f Format) Shorthand(value rawjson.Value) rawjson.Value {
	if !value.IsString() {
		return nil
	}
	return f.Say(history.User, value)
}

// Options implements wire.Reader.
func (Format) Options(envelope rawjson.Indexed, count wire.Counter) (wire.Options, error) {
	options := wire.Options{TakesCacheKey: true, Fixed: wire.ReplyFraming, KeepsThinking: !bindsReasoning(envelope.Value)}
	constraints := &options.Constraints
	for name, value := range envelope.Members() {
		switch name {
		case "previous_response_id", "conversation", "background":
			if !value.IsEmpty() && string(value) != "false" {
				why := "the provider holds its history"
				if name == "background" {
					why = "the provider runs it as a job, in which winnow could not answer a recall"
				}
				return options, &wire.UnmanagedError{Reason: turn.HeldUpstream, Detail: "the request has " + name + ", so " + why}
			}
		case "stream":
			options.Stream = value.IsTrue()
		case "prompt_cache_key":
			options.CacheKey = value.Text()
		case "prompt_cache_retention", "prompt_cache_options":
			options.CacheTTL = max(options.CacheTTL, wire.CacheLifetime(value))
		case "instructions":
			if !value.IsEmpty() {
				options.Fixed += wire.MessageFraming + count(value)
			}
		case "tools":
			options.Fixed += count(value)
			constraints.Tools = toolNames(value)
		case "tool_choice":
			constraints.Choose(value)
		case "text":
			format := value.Get("format")
			options.Fixed += count(format.Get("schema"))
			constraints.JSON = format.IsObject() && !format.Get("type").Is("text")
		}
	}
	options.Offer = constraints.Offer()
	return options, nil
}
