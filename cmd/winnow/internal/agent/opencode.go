package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/jsonc"
)

type opencodeSettings struct {
	Model    string
	Provider map[string]struct {
		API     string
		Options struct{ BaseURL string }
	}
}

func (l *Launch) opencode(ctx context.Context) error {
	// Inline settings outrank all files, so winnow's join any that the user has.
	const variable = "OPENCODE_CONFIG_CONTENT"
	var inline map[string]any
	if err := json.Unmarshal(jsonc.ToJSON([]byte(cmp.Or(os.Getenv(variable), "{}"))), &inline); err != nil || inline == nil {
		return fmt.Errorf("%s is not a JSON object of settings", variable)
	}
	settings, err := l.askOpencode(ctx)
	if err != nil {
		return fmt.Errorf("asking for the settings with `opencode debug config`: %w", err)
	}
	configured := map[string]string{}
	for name, provider := range settings.Provider {
		configured[name] = cmp.Or(provider.Options.BaseURL, provider.API)
	}
	for name, variable := range map[string]string{"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"} {
		if configured[name] == "" && os.Getenv(variable) != "" {
			configured[name] = os.Getenv(variable)
		}
	}
	var auth logins
	if err := readJSON(filepath.Join(folder("XDG_DATA_HOME", ".local", "share"), "opencode", "auth.json"), &auth); err != nil {
		return err
	}
	found, err := auth.addresses("opencode", configured)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		object(inline, "provider", name, "options")["baseURL"] = l.route(name, found[name])
	}
	// The switch holds for all providers, and one that is called directly needs it on.
	chosen, _ := l.given("--model", "-m")
	if provider, _, _ := strings.Cut(cmp.Or(append(chosen, settings.Model)...), "/"); found[provider] != "" {
		object(inline, "compaction")["auto"] = false
	}
	l.Variables = append(l.Variables, variable+"="+string(encode(inline)))
	return nil
}

// askOpencode has it resolve its own settings, which may come from a dozen
// places, an organisation's server among them.
func (l *Launch) askOpencode(ctx context.Context) (settings opencodeSettings, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// A file, since a program that exits at once may leave a pipe half written.
	answer, err := os.Create(filepath.Join(l.scratch, "opencode.json"))
	if err != nil {
		return settings, err
	}
	defer os.Remove(answer.Name())
	defer answer.Close()
	program, err := exec.LookPath(l.Command[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return settings, err
	}
	var complaints strings.Builder
	ask := exec.CommandContext(ctx, program, "debug", "config")
	ask.Dir, ask.Stdout, ask.Stderr, ask.WaitDelay = l.opencodeProject(), answer, &complaints, time.Second
	ask.Env = append(ask.Environ(), "OPENCODE_PURE=1") // or plugins would start twice
	if err := ask.Run(); err != nil {
		return settings, fmt.Errorf("%w: %s", err, strings.TrimSpace(complaints.String()))
	}
	err = readJSON(answer.Name(), &settings)
	return settings, err
}

// opencodeProject returns the folder that the command names, or "".
func (l *Launch) opencodeProject() string {
	if named, _ := l.given("--dir", "--cwd"); len(named) > 0 {
		return named[len(named)-1]
	}
	// Only the terminal interface takes one without a flag.
	valued := []string{"-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"}
	for i, word := range l.Command[1:] {
		if strings.HasPrefix(word, "-") || slices.Contains(valued, l.Command[i]) {
			continue
		}
		if found, err := os.Stat(word); err == nil && found.IsDir() && !slices.Contains([]string{"run", "serve", "web", "acp"}, word) {
			return word
		}
		break
	}
	return ""
}

// object returns the one at a path, which it makes if need be.
func object(root map[string]any, path ...string) map[string]any {
	for _, name := range path {
		inner, exists := root[name].(map[string]any)
		if !exists {
			inner = map[string]any{}
			root[name] = inner
		}
		root = inner
	}
	return root
}
