package responses

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/wire"
)

// contentKey returns the member in which an item has its content.
func contentKey(item rawjson.Value) string {
	if kind := kindOf(item); kind == "message" || kind == "agent_message" {
		return "content"
	}
	return "output"
}

// Replace implements wire.Writer.
func (Format) Replace(item, text rawjson.Value) rawjson.Value {
	if kindOf(item) == "shell_call_output" {
		// Only one command stays in the list, with the text as its output. That is the first
		// command that failed, or the first command if none failed.
		commands := item.Get("output").Elements()
		failed := slices.IndexFunc(commands, func(command rawjson.Value) bool { return string(command.Get("outcome", "exit_code")) != "0" })
		return item.With("output", rawjson.Array(commands[max(failed, 0)].With("stdout", text).WithText("stderr", "")))
	}
	key := contentKey(item)
	return item.With(key, content.Replace(item.Get(key), text))
}

// Append implements wire.Writer.
func (Format) Append(item, text rawjson.Value) rawjson.Value {
	if kindOf(item) == "shell_call_output" {
		commands := item.Get("output").Elements()
		last := &commands[len(commands)-1]
		*last = last.With("stdout", last.Get("stdout").Join(text))
		return item.With("output", rawjson.Array(commands...))
	}
	key := contentKey(item)
	return item.With(key, content.Append(item.Get(key), text))
}

// Show implements wire.Writer.
func (Format) Show(item rawjson.Value, media [][]byte) rawjson.Value {
	if !slices.Contains([]string{"message", "function_call_output", "custom_tool_call_output"}, kindOf(item)) {
		// Other kinds of item can hold only text.
		return item
	}
	media = slices.Clone(media)
	for i, part := range media {
		if rawjson.Value(part).Get("type").Is("computer_screenshot") {
			media[i] = rawjson.Value(part).WithText("type", "input_image")
		}
	}
	key := contentKey(item)
	return item.With(key, content.Show(item.Get(key), media))
}

// Say implements wire.Writer.
func (Format) Say(role history.Role, text rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"type":"message"}`).WithText("role", role.String()).With("content", text)
}

// Result implements wire.Writer.
func (Format) Result(call history.Call, text rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"type":"function_call_output"}`).WithText("call_id", call.ID).With("output", text)
}

// Instruct implements wire.Writer.
func (Format) Instruct(envelope, text rawjson.Value) rawjson.Value {
	instructions := envelope.Get("instructions")
	if !instructions.IsString() || instructions.IsEmpty() || bindsReasoning(envelope) {
		return nil
	}
	return envelope.With("instructions", instructions.Join(text))
}

// Assemble implements wire.Writer. It merges configuration updates that have become
// neighbours in the view.
func (f Format) Assemble(prompt wire.Prompt) history.Body {
	envelope := prompt.Envelope
	if prompt.Preface != nil && !prompt.KeepsThinking {
		prompt.Parts[0].Raw = prompt.Preface.WithText("role", "developer") // GPT-6.2 and later take a workspace's rules in this role
	}
	prompt.Parts = detachFromReasoning(prompt)
	markStable(prompt)
	if prompt.RecallTools {
		envelope, prompt.Parts = offerTools(prompt)
	}
	if prompt.NoCalls {
		envelope = envelope.WithText("tool_choice", "none")
	}
	isUpdate := func(part wire.Part) bool {
		return part.Of != nil && part.Of.Pinned && kindOf(part.Raw) == "configuration_update"
	}
	items := make([]wire.Part, 0, len(prompt.Parts))
	for i, part := range prompt.Parts {
		if i > 0 && isUpdate(part) && isUpdate(prompt.Parts[i-1]) {
			for name, setting := range items[len(items)-1].Raw.Members() {
				if setting.IsObject() && part.Raw.Get(name).IsNull() {
					part.Raw = part.Raw.With(name, setting)
				}
			}
			items = items[:len(items)-1]
		}
		items = append(items, part)
	}
	return wire.Render(f, envelope, items)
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
