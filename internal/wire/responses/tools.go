package responses

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/wire"
)

// toolNames returns the name of each tool or namespace in a list. If a namespace holds
// a tool with the name of a recall tool, that name is returned for it, so that the
// clash is noticed.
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

// offerTools declares the recall tools in the same way as the client declares its own:
// in the envelope, or in an item of the input. The item is put after the head, so the
// head stays cached.
func offerTools(prompt wire.Prompt) (rawjson.Indexed, []wire.Part) {
	envelope, parts := prompt.Envelope, prompt.Parts
	if choice := envelope.Get("tool_choice"); choice.Get("type").Is("allowed_tools") {
		envelope = envelope.With("tool_choice", wire.WithRecallTools(rawjson.Index(choice), func(definition rawjson.Value) rawjson.Value {
			return rawjson.Value(`{"type":"function"}`).With("name", definition.Get("name"))
		}).Value)
	}
	declare := func(definition rawjson.Value) rawjson.Value {
		// Strict mode, the default here, would make every argument required.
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
