package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// claudeOtherRoutes are the switches with which Claude Code ignores ANTHROPIC_BASE_URL.
var claudeOtherRoutes = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

// Claude Code uses one proxy for both schemes.
var claudeProxies = []string{"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"}

var claudeNetwork = networkRules{
	httpsProxy: claudeProxies, httpProxy: claudeProxies, noProxy: []string{"no_proxy", "NO_PROXY"}, exactHosts: true,
	authorities: []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"}, node: true,
}

func (l *Launch) claude(ctx context.Context) error {
	if l.has("--bg", "--background") {
		return errors.New("a background session would outlive this run; put it behind winnow serve")
	}
	var settings claudeSettings
	flagFile, err := l.claudeFlagFile()
	if err == nil {
		err = l.readClaudeFiles(&settings, false, append(l.claudeFiles(ctx), flagFile)...)
	}
	if err == nil {
		err = l.readClaudeFiles(&settings, true, claudeManagedFiles()...)
	}
	if err != nil {
		return err
	}
	if l.anthropicAddress() == anthropic {
		if err := l.readClaudePolicy(ctx, &settings); err != nil {
			return err
		}
	}
	if err := cmp.Or(l.checkClaudeRoute(settings), l.checkClaudeKey(settings)); err != nil {
		return err
	}

	l.followNetwork(claudeNetwork)
	if certificate, key := l.variable("CLAUDE_CODE_CLIENT_CERT"), l.variable("CLAUDE_CODE_CLIENT_KEY"); certificate != "" && key != "" {
		if err := l.presentCertificate(certificate, key, l.variable("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE")); err != nil {
			return fmt.Errorf("reading CLAUDE_CODE_CLIENT_CERT and CLAUDE_CODE_CLIENT_KEY: %w", err)
		}
	}
	if err := l.checkUnfetchedPolicy(ctx); err != nil {
		return err
	}
	l.redirectClaude(l.routeAnthropic())
	return l.outrankClaudeFiles(flagFile)
}

// checkClaudeRoute fails if Claude Code would reach its provider in a way that winnow cannot.
func (l *Launch) checkClaudeRoute(settings claudeSettings) error {
	isOn := func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(l.variable(name))))
	}
	if at := slices.IndexFunc(claudeOtherRoutes, isOn); at >= 0 {
		return fmt.Errorf("%s is set, and winnow can stand only in front of Anthropic's own API or a gateway to it", claudeOtherRoutes[at])
	}
	if l.variable("ANTHROPIC_UNIX_SOCKET") != "" {
		return errors.New("ANTHROPIC_UNIX_SOCKET is set, so claude would not call winnow")
	}
	if settings.ProxyAuthHelper != "" && isOn("CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER") && l.variable(claudeProxies...) != "" {
		return errors.New("claude signs in to your HTTP proxy by proxyAuthHelper, which winnow does not run; put the name and password in the proxy's URL")
	}
	return nil
}

func (l *Launch) checkClaudeKey(settings claudeSettings) error {
	key := l.variable("ANTHROPIC_API_KEY")
	declined := slices.ContainsFunc(settings.CustomAPIKeyResponses.Rejected, func(end string) bool { return strings.HasSuffix(key, end) })
	others := cmp.Or(l.variable("ANTHROPIC_AUTH_TOKEN"), settings.APIKeyHelper, settings.PrimaryAPIKey)
	if declined && others == "" && !l.has("-p", "--print") {
		return errors.New("claude was told not to use ANTHROPIC_API_KEY, and winnow does not carry a subscription's login; allow the key in its /config")
	}
	if key+others == "" {
		return needsKey("Claude Code", "ANTHROPIC_API_KEY")
	}
	return nil
}

// redirectClaude sets the base URL, and passes the secret.
//
// The programs that Claude Code starts inherit its base URL, and all of them keep
// working only if the secret is in it. But Claude Code's debug log shows that URL,
// and everyone can read the log. So a run that asks for the log sends the secret in
// a header. In any other run, a log that /debug begins goes to the private folder.
func (l *Launch) redirectClaude(path string) {
	const logs, headers = "CLAUDE_CODE_DEBUG_LOGS_DIR", "ANTHROPIC_CUSTOM_HEADERS"
	debugFlag := func(word string) bool { return word == "-d" || strings.HasPrefix(word, "--debug") }
	if slices.ContainsFunc(l.Command, debugFlag) || l.variable(logs) != "" {
		l.set["ANTHROPIC_BASE_URL"] = l.base + path
		l.set[headers] = strings.TrimSpace(l.variable(headers) + "\n" + secretHeader + ": " + l.secret)
		return
	}
	l.set["ANTHROPIC_BASE_URL"], l.set[logs] = l.secretBase()+path, filepath.Join(l.scratch, "claude-debug.txt")
}
