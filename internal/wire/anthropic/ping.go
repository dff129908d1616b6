package anthropic

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/wire"
)

// clientTools holds the prefixes of the tool types that Anthropic defines and the client
// runs. A tool of any other type is run by the provider.
var clientTools = []string{"custom", "bash_", "text_editor_", "computer_", "memory_"}

// CanPing implements wire.Warmer. A ping sets max_tokens to 0. The API refuses a max_tokens
// of 0 if the request has thinking of type "enabled", an output format or a forced tool
// call.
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

// IsPing implements wire.Warmer. Some clients ping with a max_tokens of 1 instead of 0.
func (Format) IsPing(envelope rawjson.Indexed) bool { return envelope.Get("max_tokens").Int() <= 1 }

// Ping implements wire.Warmer.
func (Format) Ping(envelope rawjson.Indexed) rawjson.Indexed {
	return envelope.With("max_tokens", rawjson.Number(0))
}
