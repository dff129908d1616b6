package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

type variables = map[string]string

// sources are the three places that settings come from.
type sources struct {
	flags string
	env   variables
	file  string
}

// load supplies an upstream, unless the sources mention one.
func (s sources) load(t *testing.T) (Config, error) {
	t.Helper()
	args := strings.Fields(s.flags)
	narrowed := strings.ReplaceAll(s.file, "\x00", "") // it may be UTF-16
	if !strings.Contains(s.flags, "--upstream=") && !strings.Contains(narrowed, "upstream:") {
		args = append(args, "--upstream=http://upstream.test/v1")
	}
	if s.file != "" {
		path := filepath.Join(t.TempDir(), "winnow.yaml")
		if err := os.WriteFile(path, []byte(s.file), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--config", path)
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags, func(name string) string { return s.env[name] })
}

func (s sources) mustLoad(t *testing.T) Config {
	t.Helper()
	c, err := s.load(t)
	if err != nil {
		t.Fatalf("loading %+v: %v", s, err)
	}
	return c
}

// mustRefuse checks that the error has each part, and no secret. Every secret in
// these tests has "hunter" in it.
func (s sources) mustRefuse(t *testing.T, parts ...string) {
	t.Helper()
	_, err := s.load(t)
	if err == nil {
		t.Errorf("%+v loaded, want an error with %q", s, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%+v: the error %q lacks %q", s, err, part)
		}
	}
	if strings.Contains(err.Error(), "hunter") {
		t.Errorf("%+v: the error %q shows a secret", s, err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestOnlyTheUpstreamIsNeeded(t *testing.T) {
	want := Default()
	want.Upstream = "http://upstream.test/v1"
	equal(t, "the configuration", sources{}.mustLoad(t), want)
	sources{flags: "--upstream="}.mustRefuse(t, "upstream", "is not set", "https://api.openai.com/v1")
}

func TestACommandWithoutTheFlagNeedsNoUpstream(t *testing.T) {
	c, err := Load(pflag.NewFlagSet("report", pflag.ContinueOnError), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the configuration", c, Default())
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	c := sources{
		flags: "--recent 1 --recall=false --protect-tools read --protect-tools grep,ls --observe",
		env:   variables{"WINNOW_RECENT": "2", "WINNOW_MEMORY_MODEL": "small", "WINNOW_PROTECT_PATTERNS": "a{1,2}\nb c", "WINNOW_FILL": ""},
		file:  "recent: 3\nfill: 0.7\nprotect_tools: [edit]\nmemory: {model: large, idle: 1m}",
	}.mustLoad(t)
	equal(t, "recent", c.Recent, 1)
	equal(t, "fill", c.Fill, 0.7)
	equal(t, "recall and observe", []bool{c.Recall, c.Observe}, []bool{false, true})
	equal(t, "protect_tools", c.ProtectTools, []string{"read", "grep", "ls"})
	equal(t, "protect_patterns", c.ProtectPatterns, []string{"a{1,2}", "b c"})
	equal(t, "memory.model", c.Memory.Model, "small")
	equal(t, "memory.idle", c.Memory.Idle, time.Minute)
}

func TestTheStrongerOfBudgetAndWindowWins(t *testing.T) {
	for want, s := range map[int]sources{
		100: {flags: "--budget 100", env: variables{"WINNOW_WINDOW": "8000"}},
		200: {env: variables{"WINNOW_BUDGET": "200"}, file: "window: 8000"},
		300: {flags: "--window 400", file: "budget: 9000"},
		400: {flags: "--reply-reserve 0.5", file: "window: 800"},
		500: {file: "budget: 500\nwindow: 0"},
	} {
		equal(t, "the budget", s.mustLoad(t).TokenBudget(), want)
	}
	sources{flags: "--budget 1 --window 2"}.mustRefuse(t, "--budget", "--window", "one or the other")
	sources{file: "budget: 1\nwindow: 2"}.mustRefuse(t, "line 1", "line 2", "one or the other")
}

func TestTheFileMayBeNamedByAVariable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.yaml")
	s := sources{env: variables{"WINNOW_CONFIG": path}}
	s.mustRefuse(t, "WINNOW_CONFIG", "other.yaml")
	if err := os.WriteFile(path, []byte("budget: 7"), 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, "budget", s.mustLoad(t).Budget, 7)
	s.file = "budget: 8"
	equal(t, "budget with --config too", s.mustLoad(t).Budget, 8)
}

func TestOnlyAMisspeltVariableIsRefused(t *testing.T) {
	env := variables{"WINNOW_PORT": "tcp://service:8484", "WINNOW_SERVICE_HOST": "service", "WINNOW_URL": "u", "WINNOW_KEY": "k", "WINNOW_ADMIN_TOKEN2": "t"}
	for name, value := range env {
		t.Setenv(name, value)
	}
	s := sources{env: env, file: "admin_token: ${WINNOW_ADMIN_TOKEN2}"}
	s.mustLoad(t)

	env["WINNOW_BUGDET"] = "5"
	t.Setenv("WINNOW_BUGDET", "5")
	s.mustRefuse(t, "WINNOW_BUGDET", "did you mean WINNOW_BUDGET?")
}

func TestHelpShowsDefaultsAsTheyAreTyped(t *testing.T) {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	for _, want := range []string{"--retention duration", "(default 30d)", "(default 64MiB)", "--prices-input number", "--memory-base-url string"} {
		if !strings.Contains(flags.FlagUsages(), want) {
			t.Errorf("the help lacks %q:\n%s", want, flags.FlagUsages())
		}
	}
	var typed []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.DefValue != "" {
			typed = append(typed, "--"+flag.Name+"="+flag.DefValue)
		}
	})
	equal(t, "the defaults, typed back in", sources{flags: strings.Join(typed, " ")}.mustLoad(t), sources{}.mustLoad(t))
}
