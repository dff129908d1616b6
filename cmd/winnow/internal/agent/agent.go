// Package agent finds the providers that a program would call, and sends one run
// of it through winnow instead. It reads the user's files and changes none.
//
// What winnow sets outranks the user's settings. So this package must read exactly
// the settings that the agent reads, or a key could go to the wrong host.
//
// Each agent has its own file and one entry function, listed in [agents]. That function
// reads the agent's settings, refuses what winnow cannot keep the same, calls
// followNetwork, and gives the agent the base URLs from route and the run's secret.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/jsonc"

	"winnow/config"
	"winnow/internal/base/bounded"
)

// maxSettingsBytes is generous, since Claude Code keeps its history among its settings.
const maxSettingsBytes = 256 << 20

const (
	openAI    = "https://api.openai.com/v1"
	anthropic = "https://api.anthropic.com"
)

// claudeThreads turns Anthropic's threads on or off in Claude Code. With them the
// history stays at the provider, where winnow cannot trim it.
const claudeThreads = "CLAUDE_CODE_TETHER_LIVE"

// Options says how a command is to be launched.
type Options struct {
	Base    string // winnow's URL
	Scratch string // a folder that lasts for the run, and that only the user can read
	// ChatGPTLogin means that the user allows winnow to forward requests that use Codex's
	// ChatGPT login.
	ChatGPTLogin bool
}

// A Launch is a command, changed so that it calls winnow.
type Launch struct {
	Options
	Command   []string
	Upstreams []config.Upstream
	Warnings  []string // for the user, before the agent starts

	fromFiles map[string]fileVariable
	set       map[string]string // the variables that winnow gives the agent

	secret   string
	borrowed borrowedHeader
	clouds   []cloudRoute
	chatGPT  chatGPTRoute
	google   googlePaths

	proxy func(*http.Request) (*url.URL, error)
	tls   *tls.Config
}

// agents has the programs that need more than a variable with the base URL.
var agents = map[string]func(*Launch, context.Context) error{
	"claude": (*Launch).claude, "codex": (*Launch).codex, "gemini": (*Launch).gemini, "opencode": (*Launch).opencode, "pi": (*Launch).pi,
}

// Prepare returns the launch of a command behind winnow.
func Prepare(ctx context.Context, command []string, options Options) (*Launch, error) {
	l := &Launch{
		Options: options, Command: slices.Clone(command), secret: rand.Text(),
		fromFiles: map[string]fileVariable{}, set: map[string]string{}, tls: &tls.Config{},
	}
	name := filepath.Base(command[0])
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if options.ChatGPTLogin && name != "codex" {
		return l, errors.New("--chatgpt-login works only with codex")
	}
	prepare := agents[name]
	if prepare == nil {
		prepare = (*Launch).anyProgram
	}
	if err := prepare(l, ctx); err != nil {
		return l, err
	}
	return l, l.checkVariables()
}

// anyProgram sets the variables that the vendors' SDKs read, and follows the
// network settings of Python and Node.
func (l *Launch) anyProgram(ctx context.Context) error {
	l.followNetwork(networkRules{
		httpsProxy:  []string{"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
		httpProxy:   []string{"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"},
		noProxy:     []string{"no_proxy", "NO_PROXY"},
		authorities: []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"},
	})
	forOpenAI := l.secretBase() + l.route("openai", cmp.Or(l.variable("OPENAI_BASE_URL", "OPENAI_API_BASE"), openAI))
	l.set["OPENAI_BASE_URL"], l.set["OPENAI_API_BASE"] = forOpenAI, forOpenAI
	l.set["ANTHROPIC_BASE_URL"] = l.secretBase() + l.routeAnthropic()
	l.redirectGoogleSDK()
	paths, err := l.routeClouds(ctx)
	for variable, path := range paths {
		l.set[variable] = l.secretBase() + path
	}
	return err
}

// route adds an upstream, and returns the path at which winnow serves it.
func (l *Launch) route(provider, address string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(provider))
	name = cmp.Or(strings.Trim(name[:min(len(name), 48)], "-"), "provider")
	if slices.ContainsFunc(l.Upstreams, func(u config.Upstream) bool { return u.Name == name }) {
		name += fmt.Sprint(".", len(l.Upstreams))
	}
	l.Upstreams = append(l.Upstreams, config.Upstream{Name: name, URL: address})
	return "/u/" + name + "/v1"
}

// anthropicAddress returns the base URL of Anthropic's clients, which add /v1 themselves.
func (l *Launch) anthropicAddress() string {
	return strings.TrimRight(cmp.Or(l.variable("ANTHROPIC_BASE_URL"), anthropic), "/")
}

// routeAnthropic is route for Anthropic's clients. It also sets the variables that
// Claude Code needs behind winnow, since any program may be a script that starts it.
func (l *Launch) routeAnthropic() string {
	l.set[claudeThreads] = "0"
	// Behind a base URL that it takes for a gateway, Claude Code stops fetching
	// and obeying its company's settings.
	if l.anthropicAddress() == anthropic {
		l.set["_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"] = "1"
	}
	return strings.TrimSuffix(l.route("anthropic", l.anthropicAddress()+"/v1"), "/v1")
}

func (l *Launch) insert(at int, args ...string) { l.Command = slices.Insert(l.Command, at, args...) }

// given returns the values that the agent's command gives to a flag with one of these
// names, and the index in Command of the last such flag.
func (l *Launch) given(names ...string) (values []string, last int) {
	for i, arg := range l.Command {
		name, value, joined := strings.Cut(arg, "=")
		if arg == "--" {
			break
		}
		if len(name) > 2 && slices.Contains(names, arg[:2]) { // as in -pwork
			name, value, joined = arg[:2], arg[2:], true
		}
		if !slices.Contains(names, name) || !joined && i+1 == len(l.Command) {
			continue
		}
		if !joined {
			value = l.Command[i+1]
		}
		values, last = append(values, value), i
	}
	return values, last
}

// has reports whether the agent is given any of these words before a "--".
func (l *Launch) has(words ...string) bool {
	at := slices.IndexFunc(l.Command[1:], func(word string) bool { return word == "--" || slices.Contains(words, word) })
	return at >= 0 && l.Command[at+1] != "--"
}

// ask runs the agent without winnow. It runs in folder, or in the current folder if that
// is "". It writes the agent's output to a private file, and returns the file's path.
func (l *Launch) ask(ctx context.Context, folder string, variables []string, args ...string) (path string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	program, err := exec.LookPath(l.Command[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", err
	}
	// A program that exits at once may leave a pipe half written, but not a file.
	answer, err := os.CreateTemp(l.Scratch, "answer-")
	if err != nil {
		return "", err
	}
	defer answer.Close()
	var complaints strings.Builder
	question := exec.CommandContext(ctx, program, args...)
	question.Dir, question.Stdout, question.Stderr, question.WaitDelay = folder, answer, &complaints, time.Second
	question.Env = append(question.Environ(), variables...)
	if err := question.Run(); err != nil {
		return "", fmt.Errorf("%w: %s", err, strings.TrimSpace(complaints.String()))
	}
	return answer.Name(), nil
}

func needsKey(agent, variable string) error {
	return fmt.Errorf("%s needs an API key to run behind winnow, which does not support a subscription's login; set %s", agent, variable)
}

// folder returns the folder that an environment variable names, or else the path
// underHome in the user's home.
func folder(variable string, underHome ...string) string {
	home, _ := os.UserHomeDir() // without one, there are no settings to find
	return cmp.Or(os.Getenv(variable), filepath.Join(append([]string{home}, underHome...)...))
}

// readJSON decodes a JSON file, which may have comments, on top of the values that into
// already holds. A missing file changes nothing.
func readJSON[T any](path string, into *T) error {
	content, err := bounded.ReadFile(path, maxSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(content)) == "" {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(jsonc.ToJSON(content), into)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // callers pass only strings, and values decoded from settings
	return encoded
}

// object returns the object at a path, and makes it if it is missing.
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
