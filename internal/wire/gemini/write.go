package gemini

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/wire"
)

// withResult takes a message that holds a single functionResponse, and replaces that
// functionResponse with the given result.
func withResult(message, result rawjson.Value) rawjson.Value {
	return withParts(message, set(partsOf(message)[0], "functionResponse", result))
}

// Replace implements wire.Writer.
func (Format) Replace(message, text rawjson.Value) rawjson.Value {
	result := resultIn(partsOf(message))
	if result == nil {
		return withParts(message, textPart(text))
	}
	name, _ := loneText(result.Get("response"))
	return withResult(message, result.Without("parts").With("response", rawjson.Object().With(cmp.Or(name, "output"), text)))
}

// Append implements wire.Writer. Text that is added to a tool's result goes inside the
// result. If the text were in a separate part, Gemini would read it as the user's words,
// which begin a new turn.
func (Format) Append(message, text rawjson.Value) rawjson.Value {
	parts := partsOf(message)
	if result := resultIn(parts); result != nil {
		response := result.Get("response")
		name, _ := loneText(response)
		if name = cmp.Or(name, "winnow"); response.IsEmpty() {
			name = "output"
		}
		return withResult(message, result.With("response", response.With(name, response.Get(name).Join(text))))
	}
	if last := len(parts) - 1; last >= 0 && parts[last].Get("text").IsString() {
		parts[last] = parts[last].With("text", parts[last].Get("text").Join(text))
		return withParts(message, parts...)
	}
	return withParts(message, append(parts, textPart(text))...)
}

// Show implements wire.Writer.
func (Format) Show(message rawjson.Value, media [][]byte) rawjson.Value {
	extend := func(holder rawjson.Value) rawjson.Value {
		parts := partsOf(holder)
		for _, part := range media {
			parts = append(parts, part)
		}
		return withParts(holder, parts...)
	}
	if result := resultIn(partsOf(message)); result != nil {
		return withResult(message, extend(result))
	}
	return extend(message)
}

// Say implements wire.Writer. Gemini's "contents" has no system role, so a message of the
// operator gets the user's role.
func (Format) Say(role history.Role, text rawjson.Value) rawjson.Value {
	if role == history.Model {
		return withParts(fromModel, textPart(text))
	}
	return withParts(fromUser, textPart(text))
}

// Result implements wire.Writer. The result has an id only if its call had an id.
func (Format) Result(call history.Call, text rawjson.Value) rawjson.Value {
	result := rawjson.Object()
	if call.ID != "" {
		result = result.WithText("id", call.ID)
	}
	result = result.WithText("name", call.Name).With("response", rawjson.Object().With("output", text))
	return withParts(fromUser, rawjson.Object().With("functionResponse", result))
}

// Instruct implements wire.Writer.
func (Format) Instruct(envelope, text rawjson.Value) rawjson.Value {
	added := textPart(rawjson.String(strings.TrimLeft(text.Text(), "\n")))
	return update(envelope, "systemInstruction", func(system rawjson.Value) rawjson.Value {
		return withParts(system, append(partsOf(system), added)...)
	})
}

// Assemble implements wire.Writer.
func (f Format) Assemble(prompt wire.Prompt) history.Body {
	contents := make([]wire.Part, 0, len(prompt.Parts))
	for parts := prompt.Parts; len(parts) > 0; {
		n := 1
		for n < len(parts) && shareContent(parts[n-1], parts[n]) {
			n++
		}
		contents, parts = append(contents, wire.Part{Raw: merge(parts[:n]), Of: parts[0].Of}), parts[n:]
	}
	return wire.Render(f, editEnvelope(prompt), contents)
}

func isResult(part wire.Part) bool {
	if part.Of != nil {
		return part.Of.Role == history.Tool
	}
	return resultIn(partsOf(part.Raw)) != nil
}

// shareContent reports whether two neighbouring messages go in the same element of
// "contents". The API requires all the results of a turn to be in one element. Messages that
// the client sent in one element also stay together.
func shareContent(a, b wire.Part) bool {
	sentTogether := a.Of != nil && b.Of != nil && a.Of.Element == b.Of.Element && a.Of.Part < b.Of.Part
	return sentTogether || isResult(b) && isResult(a)
}

// merge joins neighbouring messages into one element of "contents". If these messages
// together make up one whole element that the client sent, and none is edited, merge returns
// the client's own bytes.
func merge(neighbours []wire.Part) rawjson.Value {
	first := neighbours[0]
	unedited := func(part wire.Part, m *history.Message) bool { return bytes.Equal(part.Raw, m.Raw) }
	switch {
	case len(neighbours) == 1:
		return first.Raw
	case first.Of != nil && slices.EqualFunc(neighbours, first.Of.Element.Parts, unedited):
		return first.Of.Element.Raw
	}
	var parts []rawjson.Value
	for _, neighbour := range neighbours {
		parts = append(parts, partsOf(neighbour.Raw)...)
	}
	return withParts(first.Raw, parts...)
}

func editEnvelope(prompt wire.Prompt) rawjson.Indexed {
	envelope := prompt.Envelope
	if prompt.RecallTools {
		envelope = envelope.With("tools", withRecallTools(envelope.Get("tools")))
	}
	for name, config := range prompt.Envelope.Members() {
		if !isName(name, "toolConfig") {
			continue
		}
		if calling := get(config, "functionCallingConfig"); get(calling, "streamFunctionCallArguments").IsTrue() {
			// Vertex can stream a call's arguments in pieces. A hidden round must send the model's
			// calls back whole, so winnow turns that option off.
			envelope = envelope.With(name, set(config, "functionCallingConfig", set(calling, "streamFunctionCallArguments", nil)))
		}
	}
	if prompt.NoCalls {
		envelope = rawjson.Index(update(envelope.Value, "toolConfig", func(config rawjson.Value) rawjson.Value {
			return set(config, "functionCallingConfig", rawjson.Value(`{"mode":"NONE"}`))
		}))
	}
	if prompt.Departs {
		envelope = rawjson.Index(set(envelope.Value, "continuationToken", nil))
	}
	return envelope
}

// withRecallTools adds the recall tools to the client's own list of functions, because older
// models refuse a second list.
func withRecallTools(list rawjson.Value) rawjson.Value {
	tools := asList(list)
	for i, tool := range slices.Backward(tools) {
		if name, functions := find(tool, "functionDeclarations"); !functions.IsEmpty() {
			all := append(asList(functions), rawjson.Value(recall.Definitions[0]), rawjson.Value(recall.Definitions[1]))
			tools[i] = tool.With(name, rawjson.Array(all...))
			break
		}
	}
	return rawjson.Array(tools...)
}
