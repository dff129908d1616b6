package anthropic

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// edit applies the given function to a message's blocks, and returns the new message. If the
// message is a single tool result, it applies the function to the blocks inside that result.
func edit(message rawjson.Value, change func([]rawjson.Value) []rawjson.Value) rawjson.Value {
	blocks := asBlocks(message.Get("content"))
	if len(blocks) == 1 && kindOf(blocks[0]) == "tool_result" {
		blocks[0] = blocks[0].With("content", rawjson.Array(change(asBlocks(blocks[0].Get("content")))...))
	} else {
		blocks = change(blocks)
	}
	return message.With("content", rawjson.Array(blocks...))
}

// Replace implements wire.Writer. Assemble puts the cache markers back.
func (Format) Replace(message, text rawjson.Value) rawjson.Value {
	return edit(message, func([]rawjson.Value) []rawjson.Value { return []rawjson.Value{textBlock(text)} })
}

// Append implements wire.Writer.
func (Format) Append(message, text rawjson.Value) rawjson.Value {
	return edit(message, func(blocks []rawjson.Value) []rawjson.Value {
		added := textBlock(text)
		if len(blocks) > 0 && kindOf(blocks[0]) == "search_result" && roleIn(message) == history.Tool {
			// The API does not allow one tool result to mix search results with other blocks, so
			// the text is wrapped as a search result.
			added = blocks[0].Without(markerName).WithText("source", "winnow").WithText("title", "winnow").With("content", rawjson.Array(added))
		}
		return append(blocks, added)
	})
}

// Show implements wire.Writer.
func (Format) Show(message rawjson.Value, media [][]byte) rawjson.Value {
	return edit(message, func(blocks []rawjson.Value) []rawjson.Value {
		for _, block := range media {
			blocks = append(blocks, rawjson.Value(block).Without(markerName))
		}
		return blocks
	})
}

// Say implements wire.Writer.
func (Format) Say(role history.Role, text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("role", role.String()).With("content", rawjson.Array(textBlock(text)))
}

// Result implements wire.Writer.
func (Format) Result(call history.Call, text rawjson.Value) rawjson.Value {
	return userMessage(rawjson.Value(`{"type":"tool_result"}`).WithText("tool_use_id", call.ID).With("content", text))
}

// Instruct implements wire.Writer. The client's own blocks stay as they are.
func (Format) Instruct(envelope, text rawjson.Value) rawjson.Value {
	added := textBlock(rawjson.String(strings.TrimLeft(text.Text(), "\n")))
	return envelope.With("system", rawjson.Array(slices.Concat(asBlocks(envelope.Get("system")), []rawjson.Value{added})...))
}
