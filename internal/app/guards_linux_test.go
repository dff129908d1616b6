package app_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

func TestAPlaceholderKeyOpensNothingOfAnotherUser(t *testing.T) {
	const rule = `{"key":"sign","category":"output","status":"confirmed","text":"Sign as Ada."}`
	s := serve(t, nil)
	nobody := testenv.AsNobody(t, strings.TrimPrefix(s.main, "http://")).Transport
	for key, isSecret := range map[string]bool{"": false, "ollama": false, "sk-" + strings.Repeat("x", 48): false, "sk-4f9c2a7e1b8d6035c9e2a7f1": true} {
		s.transport = nil
		s.expect(201, s.main, "POST /winnow/workspaces/w/rules", rule, bearer(cmp.Or(key, s.Admin.Token)))
		var headers []string
		if key != "" {
			headers = []string{bearer(key)}
		}
		for transport, want := range map[http.RoundTripper]bool{http.DefaultTransport: true, nobody: isSecret} {
			s.transport = transport
			s.expect(200, s.main, "POST /w/w/v1/chat/completions", chatBody, headers...)
			prompted := strings.Contains(string(s.upstream.Take()[0].Body), "Sign as Ada.")
			read := strings.Contains(string(s.do(s.main, "GET /winnow/workspaces/w/rules", "", headers...).Body), "Sign as Ada.")
			if prompted != want || read != (want && key != "") {
				t.Errorf("with the key %q, as another user %t: the prompt has the rule %t, and the route gives it %t", key, transport == nobody, prompted, read)
			}
		}
	}
}
