package agentlog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Places returns where the agents keep their sessions, as their own variables
// may change that: all that were looked at, and those that exist.
func Places(home string, getenv func(string) string) (looked, found []string) {
	folder := func(variable, usual string) string {
		given := cmp.Or(getenv(variable), usual)
		if rest, inHome := strings.CutPrefix(given, "~/"); inHome {
			return filepath.Join(home, rest)
		}
		return given
	}
	codex := folder("CODEX_HOME", "~/.codex")
	opencode := filepath.Join(folder("XDG_DATA_HOME", "~/.local/share"), "opencode")
	gemini := filepath.Join(folder("GEMINI_CLI_HOME", "~/"), ".gemini", "tmp")
	looked = []string{
		filepath.Join(folder("CLAUDE_CONFIG_DIR", "~/.claude"), "projects"),
		filepath.Join(codex, "sessions"),
		folder("PI_CODING_AGENT_SESSION_DIR", filepath.Join(folder("PI_CODING_AGENT_DIR", "~/.pi/agent"), "sessions")),
		opencode, gemini,
	}

	found = append(slices.Clone(looked[:3]), filepath.Join(codex, "archived_sessions"), filepath.Join(folder("XDG_CONFIG_HOME", "~/.config"), "claude", "projects"))
	// The rest of Gemini CLI's folder holds checkpoints and the output of tools.
	for _, chats := range glob(os.DirFS(gemini), "*/chats") {
		found = append(found, filepath.Join(gemini, chats))
	}
	// Beside its databases and any exports, opencode's folder holds keys and copies of projects.
	exports := slices.DeleteFunc(glob(os.DirFS(opencode), "*.json"), func(name string) bool { return strings.Contains(name, "auth") })
	for _, name := range slices.Concat(glob(os.DirFS(opencode), "opencode*.db"), exports, []string{getenv("OPENCODE_DB")}) {
		if name != "" && !filepath.IsAbs(name) {
			name = filepath.Join(opencode, name)
		}
		if !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	if storage := filepath.Join(opencode, "storage"); IsStorage(storage) {
		found = append(found, storage)
	}
	return looked, slices.DeleteFunc(found, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}
