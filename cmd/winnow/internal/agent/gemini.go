package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/subosito/gotenv"

	"winnow/internal/base/bounded"
)

// geminiPreload redirects Gemini CLI's calls of a model, and leaves its base URLs as
// they are. With a base URL in its variables it would take itself for a gateway's
// client, and then refuse to run a prompt unless its settings name a login.
//
// Node runs it before the agent. It comes in a data URL, since the programs that
// the agent starts inherit it, and may outlive any file of this run.
const geminiPreload = `const routes = JSON.parse(process.env.WINNOW_RUN_GEMINI ?? "[]").map(([from, to]) => [new RegExp(from), to]);
const direct = globalThis.fetch;
globalThis.fetch = (input, init) => {
  const url = String(input);
  const route = /:(streamG|g)enerateContent/.test(url) && routes.find(([from]) => from.test(url));
  return direct(route ? url.replace(...route) : input, init);
};`

var geminiNetwork = networkRules{
	httpsProxy:  []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"},
	httpProxy:   []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"},
	noProxy:     []string{"NO_PROXY", "no_proxy"},
	authorities: []string{"NODE_EXTRA_CA_CERTS"},
	node:        true,
}

// anyVertexHost matches the beginning of a URL of Vertex AI in any location.
const anyVertexHost = `^https://([a-z0-9-]+-)?aiplatform\.((us|eu)\.rep\.)?googleapis\.com`

func (l *Launch) gemini(context.Context) error {
	home := folder("GEMINI_CLI_HOME")
	l.readGeminiVariables(home)
	if err := l.checkGeminiSettings(home); err != nil {
		return err
	}
	l.followNetwork(geminiNetwork)

	// A route applies only to the URL that the agent really calls. So if the agent ignores a
	// base URL, such as one set in a folder that it does not trust, winnow never sends the
	// key there.
	var routes [][2]string
	add := func(pattern, path string) {
		routes = append(routes, [2]string{pattern + "(?=/)", l.secretBase() + path})
	}
	exactly := func(address string) string { return "^" + regexp.QuoteMeta(address) }
	if own := l.baseURL(geminiBaseURL); own != "" {
		add(exactly(own), l.route("gemini", own))
	}
	if own := l.baseURL(vertexBaseURL); own != "" {
		add(exactly(own), l.routeVertex(own))
	}
	add(exactly(geminiAPI), l.route("gemini", geminiAPI))
	add(anyVertexHost, l.routeVertex(""))
	l.set["WINNOW_RUN_GEMINI"] = string(encode(routes))
	l.set["NODE_OPTIONS"] = strings.TrimSpace(os.Getenv("NODE_OPTIONS") + " --import=data:text/javascript," + url.PathEscape(geminiPreload))
	return nil
}

// checkGeminiSettings refuses the ways of running in which no call would reach winnow.
func (l *Launch) checkGeminiSettings(home string) error {
	var settings struct {
		Security struct{ Auth struct{ SelectedType string } }
		Tools    struct{ Sandbox any }
	}
	system := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), map[string]string{
		"darwin": "/Library/Application Support/GeminiCli/settings.json", "windows": `C:\ProgramData\gemini-cli\settings.json`,
	}[runtime.GOOS], "/etc/gemini-cli/settings.json")
	for _, path := range []string{filepath.Join(home, ".gemini", "settings.json"), filepath.Join(".gemini", "settings.json"), system} {
		if err := readJSON(path, &settings); err != nil {
			return err
		}
	}
	login := settings.Security.Auth.SelectedType
	if !slices.Contains([]string{"", "gemini-api-key", "vertex-ai", "gateway"}, login) || login == "" && l.isOn("GOOGLE_GENAI_USE_GCA") {
		return errors.New("gemini is signed in with Google, and winnow does not support that login; choose an API key or Vertex AI with /auth in gemini")
	}
	// On macOS the usual sandbox is no container, and reaches loopback.
	sandbox := fmt.Sprint(settings.Tools.Sandbox)
	if l.has("-s", "--sandbox") {
		sandbox = "true"
	}
	sandbox = strings.ToLower(cmp.Or(l.variable("GEMINI_SANDBOX"), sandbox))
	if slices.Contains([]string{"docker", "podman", "runsc", "lxc"}, sandbox) || runtime.GOOS == "linux" && (sandbox == "true" || sandbox == "1") {
		return errors.New("gemini cannot reach winnow from its sandbox's container; turn the sandbox off, or use `winnow serve` at an address that the container reaches")
	}
	return nil
}

// readGeminiVariables notes the variables in the nearest .env file, which Gemini CLI
// ranks below those that it inherits.
func (l *Launch) readGeminiVariables(home string) {
	var folders []string
	for at, _ := os.Getwd(); !slices.Contains(folders, at); at = filepath.Dir(at) {
		folders = append(folders, at)
	}
	for _, at := range append(folders, home) {
		for _, path := range []string{filepath.Join(at, ".gemini", ".env"), filepath.Join(at, ".env")} {
			content, err := bounded.ReadFile(path, maxSettingsBytes)
			if err != nil {
				continue
			}
			for name, value := range gotenv.Parse(bytes.NewReader(content)) {
				_, inherited := os.LookupEnv(name)
				switch {
				case inherited, strings.HasPrefix(name, "NODE_"): // Node has started before the file is read
				case at != home && slices.Contains(geminiNetwork.httpsProxy, name):
					// This project may be untrusted, so its .env must not choose the proxy through which the
					// key passes.
					l.Warnings = append(l.Warnings, fmt.Sprintf("winnow does not use %s from %s; set it in your shell", name, path))
				default:
					l.fromFiles[name] = fileVariable{value: value, file: path}
				}
			}
			return
		}
	}
}
