package anthropic

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/wire"
)

// clientTools are prefixes of the types of the tools that Anthropic defines but the
// client runs. The provider runs any other tool that has a type.
var clientTools = []string{"custom", "bash_", "text_editor_", "computer_", "memory_"}

// CanPing implements wire.Warmer. The API refuses max_tokens 0 with the older kind
// of thinking, an output format or a forced call.
func (Format) CanPing(request *wire.Request) bool {
	envelope, choice := request.Envelope, request.Constraints.Choice
	if request.Continues || request.Constraints.JSON || choice == "required" || choice == "tool" ||
		envelope.Get("thinking", "type").Is("enabled") || !envelope.Get("mcp_servers").IsEmpty() {
		return false
	}
	return !slices.ContainsFunc(envelope.Get("tools").Elements(), func(tool rawjson.Value) bool {
		kind := tool.Get("type").Text()
		return kind != "" && !slices.ContainsFunc(clientTools, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
	})
}

// IsPing implements wire.Warmer. Some clients ask for one token in place of none.
func (Format) IsPing(envelope rawjson.Indexed) bool { return envelope.Get("max_tokens").Int() <= 1 }

// Ping implements wire.Warmer.
func (Format) Ping(envelope rawjson.Indexed) rawjson.Indexed {
	return envelope.With("max_tokens", rawjson.Number(0))
}
