package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// WriteFile makes a file and its folders. The file can be run, so that it may
// stand in for a program.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
}

var agentVariable = regexp.MustCompile(`_API_KEY$|_PROXY$|_proxy$|_CA_BUNDLE$|^SSL_CERT_FILE$|^(ANTHROPIC|AWS|OPENAI|_?CLAUDE|CODEX|OPENCODE|PI|NODE|XDG)_`)

// EmptyHome gives the test a new home folder, which it returns, and hides the
// developer's own keys and agent settings.
func EmptyHome(t testing.TB) string {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); agentVariable.MatchString(name) {
			t.Setenv(name, "") // which restores it after the test
			_ = os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}
