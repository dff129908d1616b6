// Package agent finds the providers that a program would call, and sends one run
// of it through winnow instead. It reads the user's files and changes none.
//
// What winnow sets outranks the user's settings, so a source of them that is
// missed here, or read though the agent ignores it, sends a key to the wrong host.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// A Launch is a command, made to call winnow.
type Launch struct {
	Command   []string
	Variables []string // beside the inherited ones
	Upstreams []config.Upstream

	base    string // winnow's URL
	scratch string // a folder that lasts for the run
}

// Prepare returns the launch of a command behind the winnow at base. It may
// write to the folder scratch.
func Prepare(ctx context.Context, command []string, base, scratch string) (*Launch, error) {
	l := &Launch{Command: slices.Clone(command), base: base, scratch: scratch}
	// An HTTP proxy of the user's could not reach this machine's loopback.
	direct := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+",127.0.0.1", ",")
	if direct != "*,127.0.0.1" {
		l.Variables = []string{"NO_PROXY=" + direct, "no_proxy=" + direct}
	}
	name := filepath.Base(command[0])
	switch strings.TrimSuffix(name, filepath.Ext(name)) {
	case "claude":
		return l, l.claude(ctx)
	case "codex":
		return l, l.codex()
	case "opencode":
		return l, l.opencode(ctx)
	case "pi":
		return l, l.pi()
	}
	forOpenAI := l.route("openai", cmp.Or(os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_BASE"), openAI))
	l.Variables = append(l.Variables, "OPENAI_BASE_URL="+forOpenAI, "OPENAI_API_BASE="+forOpenAI,
		"ANTHROPIC_BASE_URL="+l.routeAnthropic(os.Getenv("ANTHROPIC_BASE_URL")))
	return l, nil
}

// route adds an upstream, and returns the base URL that leads to it.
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
	return l.base + "/u/" + name + "/v1"
}

// routeAnthropic is for clients that add /v1 themselves.
func (l *Launch) routeAnthropic(address string) string {
	return strings.TrimSuffix(l.route("anthropic", strings.TrimRight(cmp.Or(address, anthropic), "/")+"/v1"), "/v1")
}

func (l *Launch) insert(at int, args ...string) { l.Command = slices.Insert(l.Command, at, args...) }

// given returns the values of a flag of the agent's, and where the last stands.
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

// has reports whether the agent is given a flag that takes no value.
func (l *Launch) has(name string) bool {
	at, end := slices.Index(l.Command, name), slices.Index(l.Command, "--")
	return at > 0 && (end < 0 || at < end)
}

func needsKey(agent, variable string) error {
	return fmt.Errorf("%s needs an API key to run behind winnow, which does not carry a subscription's login; set %s", agent, variable)
}

// folder returns the one that a variable names, or else one under the user's home.
func folder(variable string, underHome ...string) string {
	home, _ := os.UserHomeDir() // without one, there are no settings to find
	return cmp.Or(os.Getenv(variable), filepath.Join(append([]string{home}, underHome...)...))
}

// readJSON decodes a file, which may have comments, over what is in into. An
// absent one changes nothing.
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
