package anthropic

import (
	"net/http"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/wire"
)

// AddsToolsLate implements wire.LateAdder. Adding tools in the middle of a conversation is a
// beta feature, so the client's Anthropic-Beta header must already ask for that feature.
// winnow never asks for the beta itself, because the model or a gateway might refuse it.
func (Format) AddsToolsLate(header http.Header, request *wire.Request) bool {
	betas := strings.Join(header.Values("Anthropic-Beta"), ",")
	h := request.History
	return (strings.Contains(betas, "mid-conversation-tool-changes-2026-07-01") || strings.Contains(betas, "inline-tools-2026-09-15")) &&
		slices.ContainsFunc(h.Messages[:h.Head], func(m *history.Message) bool { return m.Role == history.User })
}

// offerTools adds the recall tools. If Options.LateTools is set, it adds them as deferred
// tools, and inserts a system message that loads them. That message goes just before the
// model's first turn, so the prompt up to that point stays cached.
func offerTools(prompt wire.Prompt, pieces []piece) (rawjson.Indexed, []piece) {
	envelope := wire.WithRecallTools(prompt.Envelope, func(definition rawjson.Value) rawjson.Value {
		tool := definition.Without("parameters").With("input_schema", definition.Get("parameters"))
		if prompt.LateTools {
			tool = tool.With("defer_loading", rawjson.Value("true"))
		}
		return tool
	})
	if !prompt.LateTools {
		return envelope, pieces
	}
	// A system message must follow a user message. After the provider's own compaction, a view
	// begins with a turn of the model. So the search for the model's first turn starts at the
	// first user message.
	at := max(slices.IndexFunc(pieces, piece.fromUser), 0)
	for at < len(pieces) && pieces[at].role != history.Model {
		at++
	}
	loader := wire.Part{Raw: rawjson.Value(`{"role":"system"}`).With("content", rawjson.Array(addition(recall.TextTool), addition(recall.MetaTool)))}
	if at > 0 {
		loader.At = pieces[at-1].At
	}
	return envelope, slices.Insert(pieces, at, piece{loader, history.Operator})
}

func addition(name string) rawjson.Value {
	return rawjson.Value(`{"type":"tool_addition"}`).With("tool", rawjson.Value(`{"type":"tool_reference"}`).WithText("name", name))
}
