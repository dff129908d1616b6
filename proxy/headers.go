package proxy

import (
	"net/http"
	"strconv"
	"strings"
)

const (
	headerPrefix       = "X-Winnow-"
	headerConversation = "X-Winnow-Conversation"
	headerPolicy       = "X-Winnow-Policy"
	headerBudget       = "X-Winnow-Budget"
	headerWorkspace    = "X-Winnow-Workspace"
	headerArm          = "X-Winnow-Arm"
	headerTokensIn     = "X-Winnow-Tokens-In"
	headerTokensSent   = "X-Winnow-Tokens-Sent"
	headerOverBudget   = "X-Winnow-Over-Budget"
	headerSession      = "X-Session-Id"
)

// endToEnd copies a header without what concerns only one connection.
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

// dropBodyHeaders removes what described a body that winnow has changed.
func dropBodyHeaders(header http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Digest", "Etag"} {
		delete(header, name)
	}
}

// replyHeader returns the upstream's header with winnow's own added.
func (x *exchange) replyHeader(upstream http.Header) http.Header {
	header := endToEnd(upstream)
	if _, typed := header["Content-Type"]; !typed {
		header["Content-Type"] = nil // or Go would guess one
	}
	x.describe(header)
	return header
}

func (x *exchange) describe(header http.Header) {
	r := &x.record
	if r.History == nil {
		return
	}
	header.Set(headerConversation, r.Conversation)
	header.Set(headerPolicy, r.Policy)
	header.Set(headerTokensIn, strconv.Itoa(r.TokensIn))
	header.Set(headerTokensSent, strconv.Itoa(x.sent()))
	if r.OverBudget {
		header.Set(headerOverBudget, "true")
	}
	if r.Arm != "" {
		header.Set(headerArm, r.Arm)
	}
}

func isStream(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/event-stream")
}
