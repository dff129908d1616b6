package agent

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

// guarded serves, behind a launch's guard, each request as the proxy would get it.
func guarded(t *testing.T, launch *Launch) string {
	server := httptest.NewServer(launch.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen, _ := httputil.DumpRequest(r, false)
		_, _ = io.WriteString(w, r.URL.EscapedPath()+"\n"+string(seen))
	})))
	t.Cleanup(server.Close)
	return server.URL
}

func get(t *testing.T, client *http.Client, url, header, value string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Header.Set(cmp.Or(header, "Other"), value)
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	content, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(content)
}

func TestOnlyARequestWithTheSecretPassesAndLosesIt(t *testing.T) {
	emptyHome(t)
	launch := mustPrepare(t, "OPENAI_PROJECT=mine codex")
	url, secret := guarded(t, launch), launch.secret
	for _, tt := range []struct{ path, header, value, want string }{
		{"/" + secret + "/v1/a%2Fb?c", "", "", "/v1/a%2Fb\nGET /v1/a%2Fb?c "},
		{"/v1", secretHeader, secret, "GET /v1 "},
		{"/v1", "OpenAI-Project", secret, "Openai-Project: mine\r"},
		{"/v1", "", "", "not_this_run"},
		{"/winnow/conversations", "OpenAI-Project", "mine", "not_this_run"},
		{"/v1", secretHeader, secret[1:], "not_this_run"},
		{"/" + secret + "x/v1", "", "", "not_this_run"},
		{"/" + mustPrepare(t, "codex").secret + "/v1", "", "", "not_this_run"},
	} {
		if _, body := get(t, http.DefaultClient, url+tt.path, tt.header, tt.value); !strings.Contains(body, tt.want) || strings.Contains(body, secret) {
			t.Errorf("%s with %s gives %q, want %q", tt.path, tt.header, body, tt.want)
		}
	}
}

func TestTheSecretIsWhereOtherUsersCannotReadIt(t *testing.T) {
	for _, tt := range []struct{ line, file, content, carrier string }{
		{"script", "none", "", "OPENAI_BASE_URL"},
		{"claude", "none", "", "ANTHROPIC_BASE_URL"},
		{`claude --settings {"env":{"ANTHROPIC_BASE_URL":"http://own"}}`, "none", "", "ANTHROPIC_BASE_URL"},
		{"claude --debug-file log", "none", "", "ANTHROPIC_CUSTOM_HEADERS"},
		{"codex", "none", "", "OPENAI_PROJECT"},
		{"codex", ".codex/.env", "OPENAI_PROJECT=mine", "OPENAI_ORGANIZATION"},
		{"codex", ".codex/config.toml", "model_provider = 'a'\nmodel_providers.a = {name = 'a', base_url = 'http://own'}", "WINNOW_RUN_SECRET"},
		{"opencode", "none", "", "OPENCODE_CONFIG_CONTENT"},
		{"pi", "none", "", "WINNOW_RUN_ROUTES"},
	} {
		testenv.WriteFile(t, filepath.Join(emptyHome(t), tt.file), tt.content)
		launch := mustPrepare(t, tt.line)
		line := strings.Join(launch.Command, " ")
		if !strings.Contains(launch.set[tt.carrier], launch.secret) || strings.Contains(line, launch.secret) {
			t.Errorf("%s is started as %s with %q", tt.line, line, launch.Variables())
		}
		// These agents copy URLs, variables or an extension's source to files that all can read.
		logsURLs := tt.line == "opencode" || strings.Contains(tt.line, "--debug")
		if logsURLs && strings.Contains(strings.Join(launch.Variables(), " "), launch.secretBase()) {
			t.Errorf("%s has the secret in a URL", tt.line)
		}
		if tt.line == "codex" && !strings.Contains(line, "shell_environment_policy.set."+tt.carrier+`=""`) {
			t.Errorf("%s leaves the secret in its shell", line)
		}
		if source, _ := os.ReadFile(filepath.Join(launch.Scratch, "winnow.js")); strings.Contains(string(source), launch.secret) {
			t.Error("pi's extension holds the secret")
		}
	}
}
