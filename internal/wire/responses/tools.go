package responses

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/wire"
)

// toolNames returns the name of each tool or namespace in a list. If a namespace holds a
// tool that has a recall tool's name, the tool's name is returned instead of the namespace's
// name, so that the caller notices the clash.
func toolNames(tools rawjson.Value) []string {
	var names []string
	for _, tool := range tools.Elements() {
		name := tool.Get("name").Text()
		for _, inner := range tool.Get("tools").Elements() {
			if clash := inner.Get("name").Text(); recall.IsTool(clash) {
				name = clash
			}
		}
		names = append(names, name)
	}
	return names
}

// offerTools declares the recall tools where the client declares its own tools: in the
// envelope, or in an item of the input. A new item goes after the head, so that the head
// stays cached.
func offerTools(prompt wire.Prompt) (rawjson.Indexed, []wire.Part) {
	envelope, parts := prompt.Envelope, prompt.Parts
	if choice := envelope.Get("tool_choice"); choice.Get("type").Is("allowed_tools") {
		envelope = envelope.With("tool_choice", wire.WithRecallTools(rawjson.Index(choice), func(definition rawjson.Value) rawjson.Value {
			return rawjson.Value(`{"type":"function"}`).With("name", definition.Get("name"))
		}).Value)
	}
	declare := func(definition rawjson.Value) rawjson.Value {
		// Strict mode, which is the default in the Responses API, would make every argument
		// required.
		return append(rawjson.Value(`{"type":"function","strict":false,`), definition[1:]...)
	}
	if !prompt.LateTools {
		return wire.WithRecallTools(envelope, declare), parts
	}
	inHead := map[*history.Message]bool{}
	for _, m := range prompt.History.Messages[:prompt.History.Head] {
		inHead[m] = true
	}
	at := 0
	for at < len(parts) && (inHead[parts[at].Of] || at == 0 && prompt.Preface != nil) {
		at++
	}
	item := wire.WithRecallTools(rawjson.Index(rawjson.Value(`{"type":"additional_tools","role":"developer"}`)), declare)
	return envelope, slices.Insert(parts, at, wire.Part{Raw: item.Value})
}
