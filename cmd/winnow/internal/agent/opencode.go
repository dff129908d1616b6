package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"
)

var opencodeNetwork = networkRules{
	httpsProxy:  []string{"https_proxy", "HTTPS_PROXY"},
	httpProxy:   []string{"http_proxy", "HTTP_PROXY"},
	noProxy:     []string{"no_proxy", "NO_PROXY"},
	authorities: []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"},
	node:        true,
}

type opencodeSettings struct {
	Provider map[string]struct {
		API     string
		Options struct{ BaseURL string }
		Models  map[string]struct{ Limit map[string]any }
	}
}

func (l *Launch) opencode(ctx context.Context) error {
	// The settings in this variable outrank all files. winnow adds its own to any that the
	// user has put there.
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
	l.followNetwork(opencodeNetwork)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		options := object(inline, "provider", name, "options")
		options["baseURL"] = l.Base + l.route(name, found[name])
		object(options, "headers")[secretHeader] = l.secret // not in the URL, which opencode logs when a request fails
		// opencode's switch for automatic compaction holds for all providers, and one that is
		// called directly needs it on. So winnow lifts the size at which each model compacts.
		// The models in opencode's own catalogue have windows that winnow stays well within.
		for id, model := range settings.Provider[name].Models {
			if model.Limit != nil {
				model.Limit["input"] = math.MaxInt32
				object(inline, "provider", name, "models", id)["limit"] = model.Limit
			}
		}
	}
	l.set[variable] = string(encode(inline))
	return nil
}

// askOpencode has opencode resolve its own settings, which may come from a dozen
// places, an organisation's server among them.
func (l *Launch) askOpencode(ctx context.Context) (settings opencodeSettings, err error) {
	// Without OPENCODE_PURE, its plugins would start twice.
	answer, err := l.ask(ctx, l.opencodeProject(), []string{"OPENCODE_PURE=1"}, "debug", "config")
	if err != nil {
		return settings, err
	}
	defer os.Remove(answer) // it may hold keys
	err = readJSON(answer, &settings)
	return settings, err
}

// opencodeProject returns the folder that the command names, or "".
func (l *Launch) opencodeProject() string {
	if named, _ := l.given("--dir", "--cwd"); len(named) > 0 {
		return named[len(named)-1]
	}
	// Only the terminal interface takes the folder as a plain argument.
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
