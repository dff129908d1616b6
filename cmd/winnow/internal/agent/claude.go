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

// Claude Code uses one proxy for both schemes.
var claudeProxies = []string{"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"}

var claudeNetwork = networkRules{
	httpsProxy: claudeProxies, httpProxy: claudeProxies, noProxy: []string{"no_proxy", "NO_PROXY"}, exactHosts: true,
	authorities: []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"}, node: true,
}

func (l *Launch) claude(ctx context.Context) error {
	if l.has("--bg", "--background") {
		return errors.New("a background session would outlive this run; use `winnow serve` for background sessions")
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
	if l.anthropicAddress() == anthropic && !l.usesCloud() { // on a cloud, it fetches no policy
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
	paths, err := l.routeClaude(ctx)
	if err != nil {
		return err
	}
	if err := l.redirectClaude(paths); err != nil {
		return err
	}
	return l.outrankClaudeFiles(flagFile)
}

// routeClaude returns the paths at which winnow serves Claude Code's providers. Each key
// of the map is the variable for that provider's base URL.
func (l *Launch) routeClaude(ctx context.Context) (map[string]string, error) {
	if !l.usesCloud() {
		return map[string]string{"ANTHROPIC_BASE_URL": l.routeAnthropic()}, l.checkUnfetchedPolicy(ctx)
	}
	return l.routeClouds(ctx, l.claudeSigning)
}

// checkClaudeRoute fails if Claude Code would reach its provider in a way that winnow cannot.
func (l *Launch) checkClaudeRoute(settings claudeSettings) error {
	if l.isOn("CLAUDE_CODE_USE_GATEWAY") {
		return errors.New("CLAUDE_CODE_USE_GATEWAY is set, and winnow does not support logging in to a Claude apps gateway")
	}
	if settings.AWSCredentialExport != "" && l.usesCloud() && l.variable("AWS_BEARER_TOKEN_BEDROCK") == "" {
		return errors.New("claude gets its AWS credentials from awsCredentialExport, which winnow does not run; set that command as the credential_process of an AWS profile")
	}
	if l.variable("ANTHROPIC_UNIX_SOCKET") != "" {
		return errors.New("ANTHROPIC_UNIX_SOCKET is set, so claude would not call winnow")
	}
	if settings.ProxyAuthHelper != "" && l.isOn("CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER") && l.variable(claudeProxies...) != "" {
		return errors.New("claude signs in to your HTTP proxy by proxyAuthHelper, which winnow does not run; put the name and password in the proxy's URL")
	}
	return nil
}

func (l *Launch) checkClaudeKey(settings claudeSettings) error {
	if l.usesCloud() {
		return nil
	}
	key := l.variable("ANTHROPIC_API_KEY")
	declined := slices.ContainsFunc(settings.CustomAPIKeyResponses.Rejected, func(end string) bool { return strings.HasSuffix(key, end) })
	others := cmp.Or(l.variable("ANTHROPIC_AUTH_TOKEN"), settings.APIKeyHelper, settings.PrimaryAPIKey)
	if declined && others == "" && !l.has("-p", "--print") {
		return errors.New("claude was told not to use ANTHROPIC_API_KEY, and winnow does not support a subscription's login; allow the key with /config in claude")
	}
	if key+others == "" {
		return needsKey("Claude Code", "ANTHROPIC_API_KEY")
	}
	return nil
}

// redirectClaude sets the base URLs, and passes the secret.
//
// The programs that Claude Code starts inherit its base URL, and all of them keep
// working only if the secret is in it. But Claude Code's debug log shows that URL,
// and everyone can read the log. So a run that asks for the log sends the secret in
// a header. In any other run, a log that /debug begins goes to the private folder.
func (l *Launch) redirectClaude(paths map[string]string) error {
	const logs, headers = "CLAUDE_CODE_DEBUG_LOGS_DIR", "ANTHROPIC_CUSTOM_HEADERS"
	debugFlag := func(word string) bool { return word == "-d" || strings.HasPrefix(word, "--debug") }
	base := l.secretBase()
	if slices.ContainsFunc(l.Command, debugFlag) || l.variable(logs) != "" {
		// Claude Code chooses its model from Bedrock's list of models. It asks for that list
		// without the secret's header, so winnow would refuse the request.
		if named, _ := l.given("--model"); l.isOn("CLAUDE_CODE_USE_BEDROCK") && len(named) == 0 && l.variable("ANTHROPIC_MODEL") == "" {
			return errors.New("with a debug log on Bedrock, claude could choose another model behind winnow; name the model with --model, or start without the log and type /debug in claude")
		}
		base, l.set[headers] = l.Base, strings.TrimSpace(l.variable(headers)+"\n"+secretHeader+": "+l.secret)
	} else {
		l.set[logs] = filepath.Join(l.Scratch, "claude-debug.txt")
	}
	for variable, path := range paths {
		l.set[variable] = base + path
	}
	return nil
}
