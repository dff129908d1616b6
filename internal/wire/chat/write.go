package chat

import (
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/wire"
)

// Replace implements wire.Writer.
func (Format) Replace(message, text rawjson.Value) rawjson.Value {
	return message.With("content", content.Replace(message.Get("content"), text))
}

// Append implements wire.Writer.
func (Format) Append(message, text rawjson.Value) rawjson.Value {
	return message.With("content", content.Append(message.Get("content"), text))
}

// Show implements wire.Writer.
func (Format) Show(message rawjson.Value, media [][]byte) rawjson.Value {
	return message.With("content", content.Show(message.Get("content"), media))
}

// Say implements wire.Writer.
func (Format) Say(role history.Role, text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("role", role.String()).With("content", text)
}

// Result implements wire.Writer.
func (Format) Result(call history.Call, text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("role", "tool").WithText("tool_call_id", call.ID).With("content", text)
}

// Instruct implements wire.Writer.
func (Format) Instruct(_, _ rawjson.Value) rawjson.Value { return nil }

// Assemble implements wire.Writer.
func (f Format) Assemble(prompt wire.Prompt) history.Body {
	envelope := prompt.Envelope
	if prompt.RecallTools {
		envelope = wire.WithRecallTools(envelope, func(definition rawjson.Value) rawjson.Value {
			return rawjson.Value(`{"type":"function"}`).With("function", definition)
		})
	}
	if choice := envelope.Get("tool_choice"); prompt.RecallTools && choice.Get("allowed_tools").IsObject() {
		allowed := wire.WithRecallTools(rawjson.Index(choice.Get("allowed_tools")), func(definition rawjson.Value) rawjson.Value {
			return rawjson.Value(`{"type":"function"}`).With("function", rawjson.Object().With("name", definition.Get("name")))
		})
		envelope = envelope.With("tool_choice", choice.With("allowed_tools", allowed.Value))
	}
	if prompt.NoCalls {
		envelope = envelope.WithText("tool_choice", "none")
	}
	return wire.Render(f, envelope, prompt.Parts)
}
