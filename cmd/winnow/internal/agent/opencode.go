package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tidwall/jsonc"
)

var opencodeVariable = regexp.MustCompile(`\{env:([^}]+)\}`)

type opencodeSettings struct {
	Provider map[string]struct {
		API     string
		Options struct{ BaseURL string }
	}
}

func (l *Launch) opencode() error {
	// Inline settings outrank all files, so winnow's join any that the user has.
	const variable = "OPENCODE_CONFIG_CONTENT"
	content := jsonc.ToJSON([]byte(cmp.Or(os.Getenv(variable), "{}")))
	var inline map[string]any
	var last opencodeSettings
	if err := cmp.Or(json.Unmarshal(content, &inline), json.Unmarshal(content, &last)); err != nil || inline == nil {
		return fmt.Errorf("%s is not a JSON object of settings", variable)
	}
	configured := map[string]string{}
	add := func(settings opencodeSettings) {
		for name, provider := range settings.Provider {
			address := cmp.Or(provider.Options.BaseURL, provider.API, configured[name])
			configured[name] = os.ExpandEnv(opencodeVariable.ReplaceAllString(address, "$${$1}"))
		}
	}
	for _, path := range opencodeFiles() {
		var settings opencodeSettings
		if err := readJSON(path, &settings); err != nil {
			return err
		}
		add(settings)
	}
	add(last)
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
	object(inline, "compaction")["auto"] = false
	l.Variables = append(l.Variables, variable+"="+string(encode(inline)))
	return nil
}

// opencodeFiles lists where settings may be, the weakest first.
func opencodeFiles() []string {
	global := filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "opencode")
	both := func(folder string) []string {
		return []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc")}
	}
	var project, hidden []string
	at, _ := os.Getwd() // without it, there is no project
	for ; at != filepath.Dir(at); at = filepath.Dir(at) {
		project, hidden = append(both(at), project...), append(both(filepath.Join(at, ".opencode")), hidden...)
		if _, err := os.Stat(filepath.Join(at, ".git")); err == nil {
			break
		}
	}
	if extra := os.Getenv("OPENCODE_CONFIG_DIR"); extra != "" {
		hidden = append(hidden, both(extra)...)
	}
	return slices.Concat([]string{filepath.Join(global, "config.json")}, both(global), []string{os.Getenv("OPENCODE_CONFIG")}, project, hidden)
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
