package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

func TestTheUpstreamIsTheOneThatTheAgentWouldCall(t *testing.T) {
	claude := func(host string) string { return `{"env": {"ANTHROPIC_BASE_URL": "http://` + host + `"}}` }
	opencode := func(address string) string {
		return `{"provider": {"openai": {"options": {"baseURL": "` + address + `"}}}}`
	}
	const codex, both = `openai_base_url = "http://own/v1"`, anthropic + "/v1 "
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
		{"OPENAI_BASE_URL=http://other codex", "none", "", openAI},
		{"codex", "system.toml", codex, "http://own/v1"},
		{"codex -pwork", ".codex/work.config.toml", codex, "http://own/v1"},
		{"codex exec --ignore-user-config", ".codex/config.toml", codex, openAI},
		{"codex -copenai_base_url=http://own/v1", "none", "", "winnow cannot follow"},
		{"codex --oss", "none", "", "winnow cannot follow"},
		{"opencode run app", "repo/sub/app/resolved", opencode("http://own/v1"), both + openAI},
		{"opencode run --dir app", "repo/sub/app/resolved", opencode("http://own/v1"), both + "http://own/v1"},
		{"opencode -m a/b app", "repo/sub/app/resolved", opencode("http://own/v1"), both + "http://own/v1"},
		{"opencode", "repo/sub/resolved", opencode("***"), anthropic + "/v1"}, // it hides a URL with a secret
	}
	for _, tt := range tests {
		t.Run(tt.command, func(t *testing.T) {
			home := emptyHome(t)
			testenv.WriteFile(t, filepath.Join(home, tt.file), tt.content)
			words := strings.Fields(tt.command)
			if name, value, isVariable := strings.Cut(words[0], "="); isVariable {
				t.Setenv(name, value)
				words = words[1:]
			}
			launch, err := Prepare(t.Context(), words, "http://winnow", t.TempDir())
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
		if launch, err := Prepare(t.Context(), []string{"claude"}, "http://winnow", t.TempDir()); err != nil || len(launch.Command) != want {
			t.Errorf("with %s the command is %q, %v", content, launch.Command, err)
		}
	}
}

func TestOpencodeStillCompactsAModelThatItCallsDirectly(t *testing.T) {
	testenv.WriteFile(t, filepath.Join(emptyHome(t), "repo/sub/resolved"), `{"model": "openai/gpt-5"}`)
	for command, off := range map[string]bool{"opencode": true, "opencode -m google/gemini": false, "opencode --model anthropic/opus": true} {
		launch, err := Prepare(t.Context(), strings.Fields(command), "http://winnow", t.TempDir())
		if err != nil || strings.Contains(strings.Join(launch.Variables, " "), `"auto":false`) != off {
			t.Errorf("%s gets %q, %v", command, launch.Variables, err)
		}
	}
}

// emptyHome has keys for both vendors, a repository, and an opencode whose
// settings are the file named resolved.
func emptyHome(t *testing.T) string {
	home := testenv.EmptyHome(t)
	t.Setenv("OPENAI_API_KEY", "made-up")
	t.Setenv("ANTHROPIC_API_KEY", "made-up")
	t.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH"))
	usual := codexSystemFile
	codexSystemFile = filepath.Join(home, "system.toml")
	t.Cleanup(func() { codexSystemFile = usual })
	testenv.WriteFile(t, filepath.Join(home, "opencode"), "#!/bin/sh\ncat resolved || echo {}")
	testenv.WriteFile(t, filepath.Join(home, "repo/sub/file"), "")
	t.Chdir(filepath.Join(home, "repo/sub"))
	if out, err := exec.CommandContext(t.Context(), "git", "init", "..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home
}
