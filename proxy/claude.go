package proxy

import (
	"net/http"
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/wire"
)

// The headers in which Claude Code describes its requests.
const (
	headerClaudeSession = "X-Claude-Code-Session-Id"
	headerClaudeAgent   = "X-Claude-Code-Agent-Id"
	// Claude Code sends this header only if its user has turned the header on.
	headerClaudeClass = "X-Claude-Code-Request-Class"
)

// A conversation's side requests (see isAside) are recorded under the conversation's
// name followed by asideSuffix.
const asideSuffix = ".aside"

// claudeSession returns the name of the Claude Code session or subagent that sent a
// request. It returns "" for any other client.
func claudeSession(header http.Header) string {
	session, agent := header.Get(headerClaudeSession), header.Get(headerClaudeAgent)
	if session == "" || agent == "" {
		return session
	}
	return session + "." + agent
}

// isAside reports whether a request from Claude Code is a side request, which no later
// request continues. There are two kinds. The first kind, such as a request for a title,
// has no history and none of the agent's tools. The second kind, such as a side question
// or a request for a summary, has an extra user message after the last cache marker.
func isAside(header http.Header, request *wire.Request) bool {
	h := request.History
	switch class := header.Get(headerClaudeClass); {
	case header.Get(headerClaudeSession) == "":
		return false
	case class != "":
		return class == "auxiliary" || class == "compaction"
	case len(h.Units) == 0:
		return !slices.ContainsFunc(request.Envelope.Get("tools").Elements(), func(tool rawjson.Value) bool {
			return tool.Get("input_schema") != nil
		})
	}
	uncachedWords := false
	for _, m := range slices.Backward(h.Messages) {
		if m.Rare().CacheTTL > 0 {
			return uncachedWords
		}
		uncachedWords = uncachedWords || m.Role == history.User
	}
	return false
}
