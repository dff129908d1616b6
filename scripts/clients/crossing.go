package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"winnow/internal/testkit/provider"
)

// deniedTool is what the company's policy takes away from Claude Code.
const deniedTool = "Write"

// A vendor is the provider as an agent finds it without winnow. It keeps the
// latest request of the agent's main conversation.
type vendor struct {
	upstream provider.Upstream

	mu     sync.Mutex
	latest *provider.Request
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/api/claude_code/settings":
		_, _ = io.WriteString(w, `{"uuid": "u", "checksum": "sha256:0", "settings": {"permissions": {"deny": ["`+deniedTool+`"]}}}`)
	case r.URL.Path == "/backend-api/wham/accounts/check":
		_, _ = io.WriteString(w, `{"accounts": [{"id": "team", "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "us"}]}`)
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case !strings.HasPrefix(r.URL.Path, "/v1/") && r.URL.Path != "/backend-api/codex/responses" || r.Method != http.MethodPost:
		http.NotFound(w, r)
	default:
		v.upstream.ServeHTTP(w, r)
	}
}

func (v *vendor) answer(request *provider.Request) provider.Reply {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(request.Tools) > 0 {
		v.latest = request
	}
	return provider.Reply{Text: hello}
}

func (v *vendor) take() (request *provider.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	request, v.latest = v.latest, nil
	return request
}

// cross checks that the agent is the same with and without winnow. It begins one
// session on each side, and resumes it on the other side and then on the first.
// The vendor's certificate is given only by the agents' own variables.
func (t trial) cross(ctx context.Context, how way) (summary string, err error) {
	v, certificate := &vendor{}, filepath.Join(t.folder, "vendors.pem")
	v.upstream.Model = v.answer
	handler := http.Handler(v)
	if t.client.cloud != nil {
		handler = t.client.cloud.serve(&v.upstream)
	}
	stop, err := serveAsVendors(ctx, handler, certificate)
	if err != nil {
		return "", err
	}
	defer stop()
	direct := setup{variables: []string{"NODE_EXTRA_CA_CERTS=" + certificate, "CODEX_CA_CERTIFICATE=" + certificate, "CLAUDE_CODE_GZIP_REQUEST_BODIES=0"}}
	if t.client.eitherVendor {
		direct.variables = append(direct.variables, "ANTHROPIC_API_KEY=")
	}
	if t.client.cloud != nil {
		direct.variables, direct.files = append(direct.variables, t.client.cloud.variables...), googleLogin
	}
	prefix := t.runPrefix()
	if how == chatGPT {
		prefix, direct.variables = slices.Insert(prefix, 2, "--chatgpt-login"), append(direct.variables, "CODEX_API_KEY=")
		direct.files = map[string]string{
			".codex/auth.json":   chatGPTLogin(),
			".codex/config.toml": "features.enable_request_compression = false", // the scripted upstream reads no zstd
		}
	}
	behind := setup{prefix: prefix, variables: direct.variables}

	var first *provider.Request
	for session, sides := range [][]setup{{direct, behind, direct}, {behind, direct, behind}} {
		home := filepath.Join(t.folder, fmt.Sprint("home-", session))
		if err := errors.Join(os.MkdirAll(filepath.Join(home, "project"), 0o700), write(home, direct.files)); err != nil {
			return "", err
		}
		words, tasks := t.client.first, []string{}
		for step, side := range sides {
			tasks = append(tasks, fmt.Sprintf("Say hello for step %d.", step))
			if _, err := t.command(ctx, side, words, home, tasks[step]); err != nil {
				return "", err
			}
			request := v.take()
			if first == nil {
				first = request
			}
			if t.client.cloud == nil && request != nil && slices.Contains(request.Tools, deniedTool) { // a cloud serves no policy
				return "", errors.New("the company's policy was not in force")
			}
			if err := sameAgent(first, request, tasks); err != nil {
				return "", fmt.Errorf("session %d, step %d: %w", session, step, err)
			}
			words = t.client.later
		}
	}
	return fmt.Sprintf("both sessions crossed twice, with the model %s and the same %d tools", first.Model, len(first.Tools)), nil
}

// chatGPTLogin returns an auth.json with a made-up token.
func chatGPTLogin() string {
	const claims = `{"sub": "ada", "exp": 99999999999, "https://api.openai.com/auth": {"chatgpt_plan_type": "pro", "chatgpt_account_id": "team", "chatgpt_user_id": "ada"}}`
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".made-up"
	return fmt.Sprintf(`{"tokens": {"id_token": %q, "access_token": %[1]q, "refresh_token": "r", "account_id": "team"}, "last_refresh": %q}`, token, time.Now().Format(time.RFC3339))
}

// sameAgent compares a request with the first one, which was made without winnow.
func sameAgent(first, request *provider.Request, tasks []string) error {
	destination := func(r *provider.Request) string {
		return r.URI + " " + r.Header.Get("X-Openai-Account-Routing-Override")
	}
	switch {
	case request == nil:
		return errors.New("no valid request came")
	case destination(request) != destination(first):
		return fmt.Errorf("the request went to %s, and without winnow it goes to %s", destination(request), destination(first))
	case request.Model != first.Model || !slices.Equal(request.Tools, first.Tools):
		return fmt.Errorf("the model is %s with %v, and without winnow it is %s with %v", request.Model, request.Tools, first.Model, first.Tools)
	}
	for _, task := range tasks {
		if !strings.Contains(request.Text(), task) {
			return fmt.Errorf("the session lacks %q", task)
		}
	}
	return nil
}
