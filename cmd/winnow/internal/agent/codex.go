package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/BurntSushi/toml"
)

var (
	codexSystemFile  = "/etc/codex/config.toml"
	codexProviderKey = regexp.MustCompile(`^\s*(model_provider|openai_base_url|profile)`)
)

type codexSettings struct {
	Provider      string `toml:"model_provider"`
	OpenAIBaseURL string `toml:"openai_base_url"`
	Profile       string
	Profiles      map[string]struct {
		Provider string `toml:"model_provider"`
	}
	Providers map[string]struct {
		BaseURL    string `toml:"base_url"`
		EnvKey     string `toml:"env_key"`
		OpenAIAuth bool   `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
}

func (l *Launch) codex() error {
	if l.has("--oss") {
		return errors.New("winnow cannot follow --oss; give the server's base_url to a provider in config.toml")
	}
	home := folder("CODEX_HOME", ".codex")
	profiles, _ := l.given("-p", "--profile")
	files := []string{codexSystemFile}
	if !l.has("--ignore-user-config") {
		files = append(files, filepath.Join(home, "config.toml"))
	}
	for _, profile := range profiles {
		files = append(files, filepath.Join(home, profile+".config.toml"))
	}
	var settings codexSettings
	for _, path := range files {
		if _, err := toml.DecodeFile(path, &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("reading %s: %w", path, err)
		}
	}
	name := cmp.Or(settings.Profiles[cmp.Or(append(profiles, settings.Profile)...)].Provider, settings.Provider, "openai")
	overrides, at := l.given("-c", "--config")
	if slices.ContainsFunc(overrides, codexProviderKey.MatchString) {
		return errors.New("winnow cannot follow a provider that is set by -c; put it in config.toml or in a profile")
	}
	// Codex reads -c at one level of its subcommands only, so these join the user's.
	set := func(key, value string) { l.insert(max(at, 1), "-c", key+"="+value) }

	var login struct {
		Key string `json:"OPENAI_API_KEY"`
	}
	if err := readJSON(filepath.Join(home, "auth.json"), &login); err != nil {
		return err
	}
	if name != "openai" {
		provider := settings.Providers[name]
		if provider.BaseURL == "" {
			return fmt.Errorf("the provider %q has no base_url in %s", name, filepath.Join(home, "config.toml"))
		}
		if provider.OpenAIAuth && provider.EnvKey == "" && login.Key == "" {
			return needsKey("Codex", "env_key for the provider")
		}
		set("model_providers."+name+".base_url", fmt.Sprintf("%q", l.route(name, provider.BaseURL)))
		// Over a WebSocket the history stays with the provider.
		set("model_providers."+name+".supports_websockets", "false")
		return nil
	}

	var auth string
	switch {
	case os.Getenv("CODEX_API_KEY") != "":
		auth = `env_key="CODEX_API_KEY"`
	case login.Key != "":
		auth = "requires_openai_auth=true"
	case os.Getenv("OPENAI_API_KEY") != "":
		auth = `env_key="OPENAI_API_KEY"`
	default:
		return needsKey("Codex", "OPENAI_API_KEY")
	}
	// The built-in provider cannot be changed. Codex ignores OPENAI_BASE_URL.
	base := l.route("openai", cmp.Or(settings.OpenAIBaseURL, openAI))
	set("model_providers.winnow", fmt.Sprintf(`{name="winnow",base_url=%q,%s}`, base, auth))
	set("model_provider", `"winnow"`)
	return nil
}
