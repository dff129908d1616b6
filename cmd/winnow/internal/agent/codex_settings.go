package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/subosito/gotenv"

	"winnow/internal/base/bounded"
)

// codexSystemFolder holds the settings of all users, and those that a company enforces.
var codexSystemFolder = "/etc/codex"

type codexSettings struct {
	Provider      string `json:"model_provider"`
	OpenAIBaseURL string `json:"openai_base_url"`
	Catalog       string `json:"model_catalog_json"`
	Profile       string
	Profiles      map[string]struct {
		Provider string `json:"model_provider"`
	}
	Providers map[string]codexProvider        `json:"model_providers"`
	Shell     struct{ Set map[string]string } `json:"shell_environment_policy"`
}

type codexProvider struct {
	Name       string
	BaseURL    string `json:"base_url"`
	EnvKey     string `json:"env_key"`
	OpenAIAuth bool   `json:"requires_openai_auth"`
}

// isOwn reports whether the user defined the provider. An entry without a name
// only adjusts one that is built in, such as Bedrock.
func (p codexProvider) isOwn() bool { return p.Name != "" && strings.HasPrefix(p.BaseURL, "http") }

// readCodexSettings merges Codex's files and its -c flags as Codex does.
func (l *Launch) readCodexSettings(home string) (settings codexSettings, err error) {
	profiles, _ := l.given("-p", "--profile")
	files := []string{filepath.Join(codexSystemFolder, "config.toml")}
	if !l.has("--ignore-user-config") {
		files = append(files, filepath.Join(home, "config.toml"))
	}
	for _, profile := range profiles {
		files = append(files, filepath.Join(home, profile+".config.toml"))
	}
	merged := map[string]any{}
	for _, path := range files {
		layer, err := readTOML(path)
		if err != nil {
			return settings, err
		}
		merge(merged, layer)
	}
	flags, _ := l.given("-c", "--config")
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		var layer map[string]any
		if toml.Unmarshal([]byte(flag), &layer) != nil { // a value that is not TOML is text
			_ = toml.Unmarshal(fmt.Appendf(nil, "%s=%s", key, encode(strings.TrimSpace(value))), &layer) // Codex will name a bad key
		}
		merge(merged, layer)
	}
	// These settings outrank -c, and so winnow's own.
	managedFile := filepath.Join(codexSystemFolder, "managed_config.toml")
	managed, err := readTOML(managedFile)
	if err != nil {
		return settings, err
	}
	merge(merged, managed)
	if err := json.Unmarshal(encode(merged), &settings); err != nil {
		return settings, fmt.Errorf("reading Codex's settings: %w", err)
	}
	settings.Provider = cmp.Or(settings.Profiles[cmp.Or(append(profiles, settings.Profile)...)].Provider, settings.Provider, "openai")
	if settings.Provider == "openai" && managed["openai_base_url"] != nil || object(managed, "model_providers", settings.Provider)["base_url"] != nil {
		return settings, fmt.Errorf("winnow needs to set Codex's base URL, but cannot override the URL in %s", managedFile)
	}
	return settings, nil
}

// readCodexVariables notes the variables in Codex's .env file.
func (l *Launch) readCodexVariables(home string) error {
	path := filepath.Join(home, ".env")
	content, err := bounded.ReadFile(path, maxSettingsBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	variables, err := gotenv.StrictParse(bytes.NewReader(content))
	if err != nil { // its message would quote the line, which may hold a key
		return fmt.Errorf("%s has a line that is not NAME=value, so winnow cannot tell which network settings Codex has", path)
	}
	for name, value := range variables {
		if !strings.HasPrefix(strings.ToUpper(name), "CODEX_") { // Codex ignores these here
			l.fromFiles[name] = fileVariable{value: value, file: path, final: true}
		}
	}
	return nil
}

// readTOML returns a file's settings. An absent file has none.
func readTOML(path string) (map[string]any, error) {
	settings := map[string]any{}
	content, err := bounded.ReadFile(path, maxSettingsBytes)
	if err == nil {
		err = toml.Unmarshal(content, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return settings, nil
}

// merge lays one layer of settings over others, table by table.
func merge(into, layer map[string]any) {
	for name, value := range layer {
		if table, isTable := value.(map[string]any); isTable {
			merge(object(into, name), table)
		} else {
			into[name] = value
		}
	}
}
