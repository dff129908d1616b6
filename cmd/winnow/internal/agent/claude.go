package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (l *Launch) claude() error {
	var settings struct {
		Env           map[string]json.RawMessage
		APIKeyHelper  string
		PrimaryAPIKey string // from logging in to the Console
	}
	// Only the last --settings counts, so winnow's take the place of the user's and hold them.
	own, at := l.given("--settings")
	ownPath := filepath.Join(l.scratch, "claude.json")
	merged := map[string]json.RawMessage{}
	paths := []string{
		filepath.Join(folder("CLAUDE_CONFIG_DIR"), ".claude.json"), filepath.Join(folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
		".claude/settings.json", ".claude/settings.local.json",
	}
	if len(own) > 0 {
		path := own[0]
		if strings.HasPrefix(strings.TrimSpace(path), "{") {
			path = ownPath
			if err := os.WriteFile(path, []byte(own[0]), 0o600); err != nil {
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
	if cmp.Or(variable("ANTHROPIC_API_KEY"), variable("ANTHROPIC_AUTH_TOKEN"), settings.APIKeyHelper, settings.PrimaryAPIKey) == "" {
		return needsKey("Claude Code", "ANTHROPIC_API_KEY")
	}

	base := l.routeAnthropic(variable("ANTHROPIC_BASE_URL"))
	l.Variables = append(l.Variables, "ANTHROPIC_BASE_URL="+base)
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

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // text, and what was JSON before
	return encoded
}
