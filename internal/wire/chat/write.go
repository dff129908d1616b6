package chat

import (
	"winnow/internal/history"
	"winnow/internal/view/recall"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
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
func (Format) Result(callID string, text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("role", "tool").WithText("tool_call_id", callID).With("content", text)
}

// Assemble implements wire.Writer.
func (f Format) Assemble(envelope rawjson.Value, parts []wire.Part) []byte {
	return wire.RenderParts(f, envelope, parts)
}

// Instruct implements wire.Writer.
func (Format) Instruct(_, _ rawjson.Value) rawjson.Value { return nil }

// OfferTools implements wire.Writer.
func (Format) OfferTools(envelope rawjson.Value) rawjson.Value {
	var added []rawjson.Value
	for _, definition := range recall.Definitions {
		added = append(added, rawjson.Value(`{"type":"function","function":`+definition+`}`))
	}
	return envelope.With("tools", envelope.Get("tools").Extend(added...))
}
