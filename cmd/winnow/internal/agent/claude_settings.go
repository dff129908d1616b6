package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// claudeManagedFolder holds the settings that a company has put on the machine.
var claudeManagedFolder = cmp.Or(map[string]string{
	"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
}[runtime.GOOS], "/etc/claude-code")

type claudeSettings struct {
	Env                 map[string]any
	APIKeyHelper        string
	ProxyAuthHelper     string
	AWSCredentialExport string
	PrimaryAPIKey       string // from logging in to the Console
	// Claude Code asks once whether to use ANTHROPIC_API_KEY, and keeps the end of the key.
	CustomAPIKeyResponses struct{ Rejected []string }
}

// readClaudeFiles reads each file on top of settings, and records the variables under
// its "env" in l.fromFiles.
func (l *Launch) readClaudeFiles(settings *claudeSettings, final bool, paths ...string) error {
	for _, path := range paths {
		settings.Env = nil
		if err := readJSON(path, settings); err != nil {
			return err
		}
		for name, value := range settings.Env {
			if value != nil {
				l.fromFiles[name] = fileVariable{value: fmt.Sprint(value), file: path, final: final}
			}
		}
	}
	return nil
}

// claudeFlagFile returns the path of the settings that --settings gives, or "".
func (l *Launch) claudeFlagFile() (string, error) {
	given, _ := l.given("--settings")
	if len(given) == 0 {
		return "", nil
	}
	last := given[len(given)-1] // the others do not count
	if !strings.HasPrefix(strings.TrimSpace(last), "{") {
		return last, nil
	}
	path := filepath.Join(l.Scratch, "given.json")
	return path, os.WriteFile(path, []byte(last), 0o600)
}

// outrankClaudeFiles makes winnow's variables win where the user's files set the same
// ones. It writes them to a new file, and passes that with --settings. The new file
// takes the place of flagFile, and holds its settings. It is passed only when needed,
// because Claude Code repeats the flag in the command that it suggests for resuming, and
// by then the file has been deleted.
func (l *Launch) outrankClaudeFiles(flagFile string) error {
	merged := map[string]any{}
	if err := readJSON(flagFile, &merged); err != nil {
		return err
	}
	needed := false
	for name, value := range l.set {
		if own, found := l.fromFiles[name]; found && own.value != value {
			object(merged, "env")[name], needed = value, true
		}
	}
	if !needed {
		return nil
	}
	path := filepath.Join(l.Scratch, "claude.json")
	switch _, at := l.given("--settings"); {
	case flagFile == "":
		l.insert(1, "--settings", path)
	case l.Command[at] == "--settings":
		l.Command[at+1] = path
	default:
		l.Command[at] = "--settings=" + path
	}
	return os.WriteFile(path, encode(merged), 0o600)
}

// claudeManagedFiles lists the settings that a company has put on the machine, the weakest first.
func claudeManagedFiles() []string {
	more, _ := filepath.Glob(filepath.Join(claudeManagedFolder, "managed-settings.d", "*.json")) // the pattern is valid
	return append([]string{filepath.Join(claudeManagedFolder, "managed-settings.json")}, more...)
}

// claudeFiles lists the user's settings that this run reads, the weakest first.
func (l *Launch) claudeFiles(ctx context.Context) []string {
	paths := []string{filepath.Join(folder("CLAUDE_CONFIG_DIR"), ".claude.json")}
	if l.has("--restricted") {
		return paths
	}
	chosen, _ := l.given("--setting-sources")
	reads := func(source string) bool { return len(chosen) == 0 || strings.Contains(chosen[len(chosen)-1], source) }
	if reads("user") {
		paths = append(paths, filepath.Join(folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
	}
	if reads("project") {
		paths = append(paths, ".claude/settings.json")
	}
	if reads("local") {
		paths = append(paths, ".claude/settings.local.json", filepath.Join(mainCheckout(ctx), ".claude/settings.local.json"))
	}
	return paths
}

// mainCheckout returns the root of the repository, also from a worktree of it, or "".
func mainCheckout(ctx context.Context) string {
	said, _ := exec.CommandContext(ctx, "git", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir").Output()
	top, common, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return top
}
