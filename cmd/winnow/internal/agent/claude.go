package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (l *Launch) claude(ctx context.Context) error {
	if l.has("--bg") || l.has("--background") {
		return errors.New("a background session would outlive this run; put it behind winnow serve")
	}
	var settings struct {
		Env           map[string]json.RawMessage
		APIKeyHelper  string
		PrimaryAPIKey string // from logging in to the Console
		// It asks once whether to use ANTHROPIC_API_KEY, and keeps the end of the key.
		CustomAPIKeyResponses struct{ Rejected []string }
	}
	// Only the last --settings counts, so winnow's take the place of the user's and hold them.
	own, at := l.given("--settings")
	ownPath := filepath.Join(l.scratch, "claude.json")
	merged := map[string]json.RawMessage{}
	paths := l.claudeFiles(ctx)
	if len(own) > 0 {
		path := own[len(own)-1]
		if strings.HasPrefix(strings.TrimSpace(path), "{") {
			path = ownPath
			if err := os.WriteFile(path, []byte(own[len(own)-1]), 0o600); err != nil {
				return err
			}
		}
		if err := readJSON(path, &merged); err != nil {
			return err
		}
		paths = append(paths, path)
	}
	for _, path := range paths {
		if err := readJSON(path, &settings); err != nil {
			return err
		}
	}
	// Its settings outrank its variables.
	variable := func(name string) string {
		return cmp.Or(strings.Trim(string(settings.Env[name]), `"`), os.Getenv(name))
	}
	for _, cloud := range []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"} {
		if value := variable(cloud); value == "1" || value == "true" {
			return fmt.Errorf("%s is set, and winnow can stand only in front of Anthropic's own API or a gateway to it", cloud)
		}
	}
	key := variable("ANTHROPIC_API_KEY")
	declined := slices.ContainsFunc(settings.CustomAPIKeyResponses.Rejected, func(end string) bool { return strings.HasSuffix(key, end) })
	others := cmp.Or(variable("ANTHROPIC_AUTH_TOKEN"), settings.APIKeyHelper, settings.PrimaryAPIKey)
	if declined && others == "" && !l.has("-p") && !l.has("--print") {
		return errors.New("claude was told not to use ANTHROPIC_API_KEY, and winnow does not carry a subscription's login; allow the key in its /config")
	}
	if key+others == "" {
		return needsKey("Claude Code", "ANTHROPIC_API_KEY")
	}

	base := l.routeAnthropic(variable("ANTHROPIC_BASE_URL"))
	l.Variables = append(l.Variables, "ANTHROPIC_BASE_URL="+base)
	if _, outranked := settings.Env["ANTHROPIC_BASE_URL"]; !outranked {
		return nil // a file of winnow's would be gone when its command for resuming names it
	}
	env := map[string]json.RawMessage{}
	_ = json.Unmarshal(merged["env"], &env) // it may be absent
	env["ANTHROPIC_BASE_URL"] = encode(base)
	merged["env"] = encode(env)
	switch {
	case len(own) == 0:
		l.insert(1, "--settings", ownPath)
	case l.Command[at] == "--settings":
		l.Command[at+1] = ownPath
	default:
		l.Command[at] = "--settings=" + ownPath
	}
	return os.WriteFile(ownPath, encode(merged), 0o600)
}

// claudeFiles lists the settings that this run reads, the weakest first.
func (l *Launch) claudeFiles(ctx context.Context) []string {
	paths := []string{filepath.Join(folder("CLAUDE_CONFIG_DIR"), ".claude.json")}
	if l.has("--restricted") {
		return paths
	}
	chosen, _ := l.given("--setting-sources")
	reads := func(source string) bool { return len(chosen) == 0 || strings.Contains(chosen[len(chosen)-1], source) }
	if reads("user") {
		paths = append(paths, filepath.Join(folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
	}
	if reads("project") {
		paths = append(paths, ".claude/settings.json")
	}
	if reads("local") {
		paths = append(paths, ".claude/settings.local.json", filepath.Join(mainCheckout(ctx), ".claude/settings.local.json"))
	}
	return paths
}

// mainCheckout returns the root of the repository, also from a worktree of it, or "".
func mainCheckout(ctx context.Context) string {
	said, _ := exec.CommandContext(ctx, "git", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir").Output()
	top, common, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return top
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // text, and what was JSON before
	return encoded
}
