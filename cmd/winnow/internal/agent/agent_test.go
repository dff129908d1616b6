package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/testkit/testenv"
)

func TestTheUpstreamIsTheOneThatTheAgentWouldCall(t *testing.T) {
	claude := func(host string) string { return `{"env": {"ANTHROPIC_BASE_URL": "http://` + host + `"}}` }
	opencode := func(address string) string {
		return `{"provider": {"openai": {"options": {"baseURL": "` + address + `"}}}}`
	}
	const codex, both = `openai_base_url = "http://own/v1"`, anthropic + "/v1 "
	const google = geminiAPI + " https://aiplatform.googleapis.com"
	const ownProvider = "model_provider = 'a'\n[model_providers.a]\nname = 'a'\nbase_url = 'http://own/v1'"
	tests := []struct {
		command, file, content string // the command runs in repo/sub
		want                   string // the upstreams, or the start of an error
	}{
		{"claude", "repo/sub/.claude/settings.json", claude("own"), "http://own/v1"},
		{"claude --setting-sources user,local", "repo/sub/.claude/settings.json", claude("own"), anthropic + "/v1"},
		{"claude --restricted", ".claude/settings.json", claude("own"), anthropic + "/v1"},
		{"claude -- --restricted", ".claude/settings.json", claude("own"), "http://own/v1"},
		{"claude", "repo/.claude/settings.json", claude("own"), anthropic + "/v1"},
		{"claude", "repo/.claude/settings.local.json", claude("own"), "http://own/v1"},
		{"claude --settings absent --settings own", "repo/sub/own", claude("own"), "http://own/v1"},
		{"claude", ".claude.json", `{"customApiKeyResponses": {"rejected": ["de-up"]}}`, "claude was told not"},
		{"claude -p", ".claude.json", `{"customApiKeyResponses": {"rejected": ["de-up"]}}`, anthropic + "/v1"},
		{"claude --bg", "none", "", "a background session"},
		{"CLAUDE_CODE_USE_MANTLE=1 claude", ".aws/config", "[default]\nregion = eu-north-1", "https://bedrock-mantle.eu-north-1.api.aws/anthropic/v1"},
		{"CLAUDE_CODE_USE_ANTHROPIC_AWS=Yes claude", "none", "", "https://aws-external-anthropic.us-east-1.api.aws/v1"},
		{"CLAUDE_CODE_USE_BEDROCK=1 claude", ".claude/settings.json", `{"env": {"AWS_REGION": "eu-west-3"}}`, "https://bedrock-runtime.eu-west-3.amazonaws.com"},
		{"CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_BEDROCK_BASE_URL=http://own/ claude", "none", "", "http://own"},
		{"CLAUDE_CODE_USE_BEDROCK=1 claude", ".claude/settings.json", `{"awsCredentialExport": "a"}`, "claude gets its AWS credentials"},
		{"CLAUDE_CODE_USE_BEDROCK=1 AWS_BEARER_TOKEN_BEDROCK=a ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION=b claude", "none", "", "CLAUDE_CODE_USE_BEDROCK is set, but a request with an API key"},
		{"CLAUDE_CODE_USE_BEDROCK=1 AWS_USE_FIPS_ENDPOINT=true claude", "none", "", "CLAUDE_CODE_USE_BEDROCK is set, but winnow does not follow"},
		{"CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=own claude", "none", "", "https://own.services.ai.azure.com/anthropic/v1"},
		{"CLAUDE_CODE_USE_BEDROCK=1 claude --debug", "none", "", "with a debug log on Bedrock"},
		{"CLAUDE_CODE_USE_BEDROCK=1 claude --debug --model a", "none", "", "https://bedrock-runtime.us-east-1.amazonaws.com"},
		{"CLAUDE_CODE_USE_FOUNDRY=1 claude", "none", "", "CLAUDE_CODE_USE_FOUNDRY is set, but neither"},
		{"CLAUDE_CODE_USE_GATEWAY=1 claude", "none", "", "CLAUDE_CODE_USE_GATEWAY is set"},
		{"ANTHROPIC_VERTEX_BASE_URL=http://own/v1 script", "none", "", openAI + " " + both + geminiAPI + " http://own/v1"},
		{"GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_GEMINI_BASE_URL=http://own/ script", "none", "", openAI + " " + both + "http://own"},
		{"GOOGLE_CLOUD_PROJECT=p script", "none", "", openAI + " " + both + google},
		{"gemini", ".gemini/settings.json", `{"security": {"auth": {"selectedType": "vertex-ai"}}}`, google},
		{"gemini", "repo/.gemini/.env", "GOOGLE_GEMINI_BASE_URL=http://own", "http://own " + google},
		{"gemini", ".gemini/settings.json", `{"security": {"auth": {"selectedType": "oauth-personal"}}}`, "gemini is signed in with Google"},
		{"GEMINI_SANDBOX=docker gemini", "none", "", "gemini cannot reach winnow"},
		{"CLAUDE_CODE_USE_BEDROCK=1 claude", ".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_BEDROCK": ""}}`, anthropic + "/v1"},
		{"claude", "etc/managed-settings.d/a.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}`, "https://aiplatform.googleapis.com/v1"},
		{"claude", "etc/managed-settings.json", claude("own"), "winnow needs to set ANTHROPIC_BASE_URL"},
		{"claude", ".claude/remote-settings.json", claude("own"), "winnow needs to set ANTHROPIC_BASE_URL"},
		{"VERSION=2.1.99 claude", ".claude/remote-settings.json", `{"permissions": {}}`, "your company manages"},
		{"VERSION=2.1.99 claude", ".claude/remote-settings.json", `{}`, anthropic + "/v1"},
		{"ANTHROPIC_UNIX_SOCKET=s claude", "none", "", "ANTHROPIC_UNIX_SOCKET is set"},
		{"HTTPS_PROXY=http://proxy CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER=1 claude", ".claude/settings.json", `{"proxyAuthHelper": "a"}`, "claude signs in"},
		{"OPENAI_BASE_URL=http://other codex", "none", "", openAI},
		{"codex", "etc/config.toml", codex, "http://own/v1"},
		{"codex -pwork", ".codex/work.config.toml", codex, "http://own/v1"},
		{"codex exec --ignore-user-config", ".codex/config.toml", codex, openAI},
		{"codex -copenai_base_url=http://own/v1", "none", "", "http://own/v1"},
		{"codex -c model_providers.a.base_url=http://other", ".codex/config.toml", ownProvider, "http://other"},
		{"codex -c model_provider=openai", ".codex/config.toml", ownProvider, openAI + " http://own/v1"},
		{"codex", "etc/managed_config.toml", codex, "winnow needs to set Codex's base URL"},
		{"codex", ".codex/.env", "NO_PROXY=a\nHTTP_PROXY=http://proxy", "the agent would call winnow through"},
		{"codex", ".codex/auth.json", `{"tokens": {}}`, "codex is logged in with ChatGPT"},
		{"codex exec", ".codex/auth.json", `{"tokens": {}}`, openAI},
		{"codex --remote ws://far", "none", "", "with --remote"},
		{"codex --oss", "none", "", "winnow does not support --oss"},
		{"opencode run app", "repo/sub/app/resolved", opencode("http://own/v1"), both + openAI},
		{"opencode run --dir app", "repo/sub/app/resolved", opencode("http://own/v1"), both + "http://own/v1"},
		{"opencode -m a/b app", "repo/sub/app/resolved", opencode("http://own/v1"), both + "http://own/v1"},
		{"opencode", "repo/sub/resolved", opencode("***"), anthropic + "/v1"}, // it hides a URL with a secret
	}
	for _, tt := range tests {
		t.Run(tt.command, func(t *testing.T) {
			home := emptyHome(t)
			testenv.WriteFile(t, filepath.Join(home, tt.file), tt.content)
			launch, err := prepare(t, tt.command)
			var got []string
			for _, upstream := range launch.Upstreams {
				got = append(got, upstream.URL)
			}
			if err != nil && !strings.HasPrefix(err.Error(), tt.want) || err == nil && strings.Join(got, " ") != tt.want {
				t.Errorf("with %s the upstreams are %v, %v; want %s", tt.file, got, err, tt.want)
			}
		})
	}
}

func TestClaudeCodeGetsASettingsFileOnlyToOutrankItsOwn(t *testing.T) {
	home := emptyHome(t)
	for content, want := range map[string]int{`{}`: 1, `{"env": {"ANTHROPIC_BASE_URL": "http://own"}}`: 3} {
		testenv.WriteFile(t, filepath.Join(home, ".claude/settings.json"), content)
		if launch, err := Prepare(t.Context(), []string{"claude"}, Options{Base: "http://winnow", Scratch: t.TempDir()}); err != nil || len(launch.Command) != want {
			t.Errorf("with %s the command is %q, %v", content, launch.Command, err)
		}
	}
}

func TestClaudeCodeKeepsItsCompanysPolicy(t *testing.T) {
	for line, want := range map[string]string{
		"claude": "1", "wrapper.sh": "1", "ANTHROPIC_BASE_URL=https://api.anthropic.com/ claude": "1",
		"ANTHROPIC_BASE_URL=https://gateway claude": "", // it would not have fetched one
	} {
		emptyHome(t)
		if got := mustPrepare(t, line).set["_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"]; got != want {
			t.Errorf("%s: the variable is %q", line, got)
		}
	}
}

func TestCodexKeepsItsProviderAndItsModels(t *testing.T) {
	testenv.WriteFile(t, filepath.Join(emptyHome(t), "repo/sub/models"), `{"models": [{"slug": "new"}]}`)
	line := strings.Join(mustPrepare(t, "codex exec -c model=a resume --last").Command, " ")
	want := regexp.MustCompile(`^codex exec -c model=a -c model_catalog_json="\S+" -c shell\S+ -c openai_base_url="http://winnow/u/openai/v1" resume --last$`)
	if !want.MatchString(line) {
		t.Errorf("the command is %s", line)
	}
}

func TestOpencodeStillCompactsAModelThatItCallsDirectly(t *testing.T) {
	const models = `{"models": {"m": {"limit": {"context": 16000, "output": 4000}}}}`
	testenv.WriteFile(t, filepath.Join(emptyHome(t), "repo/sub/resolved"), `{"model": "openai/m", "provider": {"openai": `+models+`, "google": `+models+`}}`)
	settings := rawjson.Value(mustPrepare(t, "opencode").set["OPENCODE_CONFIG_CONTENT"])
	limit := settings.Get("provider", "openai", "models", "m", "limit")
	if settings.Get("compaction") != nil || settings.Get("provider", "google") != nil || string(limit) != `{"context":16000,"input":2147483647,"output":4000}` {
		t.Errorf("opencode gets %s", settings)
	}
}

// prepare reads a command line, which may begin with variables.
func prepare(t *testing.T, line string) (*Launch, error) {
	t.Helper()
	words := strings.Fields(line)
	for ; strings.Contains(words[0], "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		t.Setenv(name, value)
	}
	return Prepare(t.Context(), words, Options{Base: "http://winnow", Scratch: t.TempDir()})
}

func mustPrepare(t *testing.T, line string) *Launch {
	t.Helper()
	launch, err := prepare(t, line)
	if err != nil {
		t.Fatal(err)
	}
	return launch
}

// emptyHome has keys for both vendors, a repository, and stand-ins for the agents.
// opencode's settings are the file named resolved, and Codex answers from the files models and account.
func emptyHome(t *testing.T) string {
	home := testenv.EmptyHome(t)
	t.Setenv("OPENAI_API_KEY", "made-up")
	t.Setenv("ANTHROPIC_API_KEY", "sk-ant-made-up")
	t.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH"))
	usualCodex, usualClaude := codexSystemFolder, claudeManagedFolder
	codexSystemFolder, claudeManagedFolder = filepath.Join(home, "etc"), filepath.Join(home, "etc")
	t.Cleanup(func() { codexSystemFolder, claudeManagedFolder = usualCodex, usualClaude })
	testenv.WriteFile(t, filepath.Join(home, "claude"), "#!/bin/sh\necho ${VERSION:-2.2.0} '(Claude Code)'")
	testenv.WriteFile(t, filepath.Join(home, "codex"), "#!/bin/sh\n[ $1 = app-server ] && exec cat account\ncat models")
	testenv.WriteFile(t, filepath.Join(home, "opencode"), "#!/bin/sh\ncat resolved || echo {}")
	testenv.WriteFile(t, filepath.Join(home, "repo/sub/file"), "")
	t.Chdir(filepath.Join(home, "repo/sub"))
	if out, err := exec.CommandContext(t.Context(), "git", "init", "..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home
}
