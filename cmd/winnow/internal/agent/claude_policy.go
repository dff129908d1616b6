package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// A company can manage Claude Code's settings on Anthropic's server. Behind winnow,
// Claude Code goes on fetching and obeying that policy because of a variable that
// routeAnthropic sets. This file refuses the runs in which that is not enough.

// claudeKeepsPolicyFrom is the oldest version that was seen to keep its
// company's policy with the variables that routeAnthropic sets.
const claudeKeepsPolicyFrom = "2.1.358"

// readClaudePolicy reads Claude Code's copy of the settings that its company
// manages on Anthropic's server. It fails if Claude Code may be too old to obey
// them behind winnow.
func (l *Launch) readClaudePolicy(ctx context.Context, settings *claudeSettings) error {
	fetched := filepath.Join(folder("CLAUDE_CONFIG_DIR", ".claude"), "remote-settings.json")
	var policy map[string]any
	if err := readJSON(fetched, &policy); err != nil || len(policy) == 0 {
		return err
	}
	answer, err := l.ask(ctx, "", nil, "--version")
	if err != nil {
		return fmt.Errorf("asking for `claude --version`: %w", err)
	}
	said, err := os.ReadFile(answer)
	if version, _, _ := strings.Cut(strings.TrimSpace(string(said)), " "); semver.Compare("v"+version, "v"+claudeKeepsPolicyFrom) < 0 {
		return errors.Join(err, fmt.Errorf("your company manages Claude Code's settings, and a version before %s may ignore that policy behind winnow; run `claude update`", claudeKeepsPolicyFrom))
	}
	return l.readClaudeFiles(settings, true, fetched)
}

// checkUnfetchedPolicy fails if there is a policy that Claude Code would not fetch.
// Behind a base URL, Claude Code fetches the policy only if its key begins with sk-ant-.
// Some sandboxes give it a placeholder key, and put in the real one as the request
// leaves. With such a key, winnow itself asks Anthropic whether there is a policy. If no
// answer comes, the run goes on, as Claude Code would.
func (l *Launch) checkUnfetchedPolicy(ctx context.Context) error {
	key := l.variable("ANTHROPIC_API_KEY")
	if l.anthropicAddress() != anthropic || key == "" || strings.HasPrefix(key, "sk-ant-") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, anthropic+"/api/claude_code/settings", nil) // the URL is valid
	request.Header.Set("X-Api-Key", key)
	transport := &http.Transport{DisableKeepAlives: true}
	l.Network(transport)
	var policy struct{ Settings map[string]any }
	if reply, err := transport.RoundTrip(request); err == nil {
		defer reply.Body.Close()
		_ = json.NewDecoder(io.LimitReader(reply.Body, maxSettingsBytes)).Decode(&policy) // an error's body has no settings
	}
	if len(policy.Settings) > 0 {
		return errors.New("your company manages Claude Code's settings, and behind winnow Claude Code would ignore that policy, because ANTHROPIC_API_KEY does not begin with sk-ant-")
	}
	return nil
}
