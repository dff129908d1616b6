package proxy

import (
	"net/http"
	"strconv"
	"strings"

	"winnow/internal/web/apierror"
)

const (
	headerConversation    = "X-Winnow-Conversation"
	headerPolicy          = "X-Winnow-Policy"
	headerBudget          = "X-Winnow-Budget"
	headerWorkspace       = "X-Winnow-Workspace"
	headerArm             = "X-Winnow-Arm"
	headerTokensIn        = "X-Winnow-Tokens-In"
	headerTokensSent      = "X-Winnow-Tokens-Sent"
	headerThinkingDropped = "X-Winnow-Thinking-Dropped"
	headerWarning         = "X-Winnow-Warning"
	headerOverBudget      = "X-Winnow-Over-Budget"
	headerCompacted       = "X-Winnow-Compacted"
	headerSession         = "X-Session-Id"
)

// endToEnd copies the headers, leaving out the hop-by-hop headers, which concern only
// one connection.
func endToEnd(header http.Header) http.Header {
	kept := header.Clone()
	for _, listed := range header.Values("Connection") {
		for name := range strings.SplitSeq(listed, ",") {
			kept.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{
		"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect",
	} {
		delete(kept, name)
	}
	return kept
}

// dropBodyHeaders removes the headers that describe a body's bytes. Call it when winnow
// has changed the body.
func dropBodyHeaders(header http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Digest", "Etag"} {
		delete(header, name)
	}
}

// describe sets the X-Winnow headers of a reply, which describe the present view.
func (p *prepared) describe(header http.Header) {
	clear(header)
	header.Set(headerConversation, p.ref.Conversation)
	header.Set(headerPolicy, p.choice.Policy)
	header.Set(headerTokensIn, strconv.Itoa(p.tokensIn))
	header.Set(headerTokensSent, strconv.Itoa(p.sent()))
	if p.view.OverBudget() {
		header.Set(headerOverBudget, "true")
	}
	if p.view.Compacted && !p.observed {
		header.Set(headerCompacted, string(p.view.Verdict().Cause))
	}
	if p.thinkingDropped {
		header.Set(headerThinkingDropped, "true")
	}
	if p.warning != "" {
		header.Set(headerWarning, p.warning)
	}
	if p.choice.arm != "" {
		header.Set(headerArm, p.choice.arm)
	}
}

func invalidHeader(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_header", format, args...)
}
