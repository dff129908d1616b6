package responses

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

// contentKey returns the member in which an item has its content.
func contentKey(item rawjson.Value) string {
	if kindOf(item) == "message" {
		return "content"
	}
	return "output"
}

// Replace implements wire.Writer.
func (Format) Replace(item, text rawjson.Value) rawjson.Value {
	key := contentKey(item)
	return item.With(key, content.Replace(item.Get(key), text))
}

// Append implements wire.Writer.
func (Format) Append(item, text rawjson.Value) rawjson.Value {
	key := contentKey(item)
	return item.With(key, content.Append(item.Get(key), text))
}

// Show implements wire.Writer.
func (Format) Show(item rawjson.Value, media [][]byte) rawjson.Value {
	key := contentKey(item)
	return item.With(key, content.Show(item.Get(key), media))
}

// Say implements wire.Writer.
func (Format) Say(role history.Role, text rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"type":"message"}`).WithText("role", role.String()).With("content", text)
}

// Result implements wire.Writer.
func (Format) Result(callID string, text rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"type":"function_call_output"}`).WithText("call_id", callID).With("output", text)
}

// Instruct implements wire.Writer.
func (Format) Instruct(envelope, text rawjson.Value) rawjson.Value {
	instructions := envelope.Get("instructions")
	if !instructions.IsString() || instructions.IsEmpty() {
		return nil
	}
	return envelope.With("instructions", instructions.Join(text))
}

// Assemble implements wire.Writer.
func (f Format) Assemble(prompt wire.Prompt) []byte {
	envelope := prompt.Envelope
	if prompt.RecallTools {
		envelope = wire.WithRecallTools(envelope, func(definition rawjson.Value) rawjson.Value {
			// Strict mode, the default here, would make every argument required.
			return append(rawjson.Value(`{"type":"function","strict":false,`), definition[1:]...)
		})
	}
	return wire.RenderParts(f, envelope, prompt.Parts)
}

// Previous implements wire.Chainer.
func (Format) Previous(body rawjson.Value) string { return body.Get("previous_response_id").Text() }

// Rechain implements wire.Chainer.
func (f Format) Rechain(body rawjson.Value, previous string, results []rawjson.Value) rawjson.Value {
	body = body.WithText("previous_response_id", previous)
	if len(results) == 0 {
		return body
	}
	input := body.Get("input").Elements()
	if lone := f.Shorthand(body.Get("input")); lone != nil {
		input = []rawjson.Value{lone}
	}
	return body.With("input", rawjson.Array(slices.Concat(results, input)...))
}
