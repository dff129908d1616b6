package provider

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
)

// IsPing reports whether the request only renews the cache.
func (r *Request) IsPing() bool {
	return bytes.Contains(r.Body, []byte(`"max_tokens":0`)) || bytes.Contains(r.Body, []byte(`"prewarm":true`))
}

func checkPing(r *Request) error {
	if r.Stream || r.options.Thinking.Type == "enabled" || bytes.Contains(r.options.ToolChoice, []byte(`"any"`)) {
		return errors.New("max_tokens: 0 cannot be used with a stream, a thinking budget or a forced call")
	}
	return nil
}

// pong answers a ping, with no output.
func pong(r *Request) Reply {
	cached := r.Cached
	if IsMessages(r.Dialect) {
		return Raw(http.StatusOK, "application/json", fmt.Sprintf(`{"type":"message","role":"assistant","content":[],"stop_reason":"max_tokens","usage":`+
			`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":0}}`,
			max(r.Tokens()-cached.Read-cached.Write, 0), cached.Read, cached.Write))
	}
	return Raw(http.StatusOK, "application/json", fmt.Sprintf(`{"id":"ping","object":"response","status":"completed","output":[],"usage":`+
		`{"input_tokens":%d,"output_tokens":0%s}}`, r.Tokens(), cached.details("input")))
}
