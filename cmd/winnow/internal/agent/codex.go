package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var codexNetwork = networkRules{
	httpsProxy:  []string{"HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "HTTP_PROXY", "http_proxy"},
	httpProxy:   []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"},
	noProxy:     []string{"NO_PROXY", "no_proxy"},
	authorities: []string{"CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"},
}

// codexLogin is Codex's auth.json.
type codexLogin struct {
	Key    string    `json:"OPENAI_API_KEY"`
	Tokens *struct{} // of a ChatGPT login; winnow does not read them
}

// codex changes only the base URL of Codex's provider. Codex files its sessions
// under the provider's name, and offers web search only with its built-in one.
func (l *Launch) codex(ctx context.Context) error {
	if l.has("--oss") {
		return errors.New("winnow does not support --oss; add a provider with the server's base_url to Codex's config.toml")
	}
	if remote, _ := l.given("--remote"); len(remote) > 0 || l.has("--cloud") {
		return errors.New("with --remote or --cloud, Codex calls the model from another machine, so its requests cannot pass through winnow")
	}
	home := folder("CODEX_HOME", ".codex")
	settings, err := l.readCodexSettings(home)
	if err != nil {
		return err
	}
	var login codexLogin
	if err := cmp.Or(l.readCodexVariables(home), readJSON(filepath.Join(home, "auth.json"), &login)); err != nil {
		return err
	}
	l.followNetwork(codexNetwork)
	switch provider := settings.Providers[settings.Provider]; {
	case settings.Provider == "openai":
		err = l.redirectBuiltInProvider(ctx, settings, login)
	case strings.Contains(settings.Provider, "."):
		err = fmt.Errorf("winnow cannot redirect the provider %q; give it a name without a dot", settings.Provider)
	case !provider.isOwn():
		err = fmt.Errorf("winnow needs a name and a base_url for the provider %q in Codex's config.toml", settings.Provider)
	case provider.OpenAIAuth && provider.EnvKey == "":
		err = l.checkCodexLogin(login)
	}
	l.redirectOwnProviders(settings)
	return err
}

// redirectOwnProviders covers all of the user's providers, because a resumed
// session goes on with the provider that it began with.
func (l *Launch) redirectOwnProviders(settings codexSettings) {
	const variable = "WINNOW_RUN_SECRET"
	for _, name := range slices.Sorted(maps.Keys(settings.Providers)) {
		// -c has no way to name a provider with a dot.
		if provider := settings.Providers[name]; provider.isOwn() && !strings.Contains(name, ".") {
			if l.set[variable] == "" {
				l.passSecretToCodex(variable, "", settings)
			}
			l.setForCodex("model_providers."+name+".env_http_headers."+secretHeader, variable)
			l.setForCodex("model_providers."+name+".base_url", l.Base+l.route(name, provider.BaseURL))
		}
	}
}

func (l *Launch) redirectBuiltInProvider(ctx context.Context, settings codexSettings, login codexLogin) (err error) {
	if err := l.checkCodexLogin(login); err != nil {
		return err
	}
	// No header can be added to the built-in provider. But it fills these two headers from
	// variables, so the secret travels in one of them.
	header, variable := "OpenAI-Project", "OPENAI_PROJECT"
	if l.fromFiles[variable].final {
		header, variable = "OpenAI-Organization", "OPENAI_ORGANIZATION"
	}
	var path string
	if l.ChatGPTLogin && settings.OpenAIBaseURL == "" {
		if path, err = l.routeChatGPT(ctx); err != nil {
			return err
		}
	} else {
		path = l.route("openai", cmp.Or(settings.OpenAIBaseURL, openAI))
	}
	if settings.OpenAIBaseURL == "" && settings.Catalog == "" {
		l.keepCodexModels(ctx)
	}
	l.borrowed = borrowedHeader{name: header, value: strings.TrimSpace(l.variable(variable))}
	l.passSecretToCodex(variable, l.borrowed.value, settings)
	l.setForCodex("openai_base_url", l.Base+path)
	return nil
}

// checkCodexLogin fails unless Codex will use an API key, or the ChatGPT login that the user asked for.
func (l *Launch) checkCodexLogin(login codexLogin) error {
	key := l.variable("CODEX_API_KEY", "OPENAI_API_KEY")
	takesVariable := l.has("exec", "e", "review") // the other commands use only the saved login
	switch {
	case l.ChatGPTLogin && takesVariable && l.variable("CODEX_API_KEY") != "":
		return errors.New("--chatgpt-login is given, but codex would use CODEX_API_KEY; unset the variable, or leave out the flag")
	case l.ChatGPTLogin, login.Key != "" && login.Tokens == nil:
	case key != "" && takesVariable:
		l.set["CODEX_API_KEY"] = key
	case login.Tokens != nil:
		return errors.New("codex is logged in with ChatGPT, which winnow supports only with `winnow run --chatgpt-login -- codex`; to use an API key, run `printenv OPENAI_API_KEY | codex login --with-api-key`")
	case key == "":
		return errors.New("codex needs an API key to run behind winnow; set OPENAI_API_KEY, or use a ChatGPT login with `winnow run --chatgpt-login -- codex`")
	}
	return nil
}

// keepCodexModels passes Codex the list of models that it would have fetched.
// Behind a base URL it uses the list that it was built with, which may have
// another default model. Codex also does that when it cannot fetch the list.
func (l *Launch) keepCodexModels(ctx context.Context) {
	args := append([]string{"debug", "models"}, l.codexFlags()...)
	var catalog struct{ Models []struct{} }
	answer, err := l.ask(ctx, "", []string{"CODEX_API_KEY=" + cmp.Or(l.set["CODEX_API_KEY"], os.Getenv("CODEX_API_KEY"))}, args...)
	if err == nil && readJSON(answer, &catalog) == nil && len(catalog.Models) > 0 {
		l.setForCodex("model_catalog_json", answer)
	}
}

// codexFlags returns the -c flags, for another of Codex's commands.
func (l *Launch) codexFlags() (args []string) {
	flags, _ := l.given("-c", "--config")
	for _, flag := range flags {
		args = append(args, "-c", flag)
	}
	return args
}

// passSecretToCodex puts the secret in a variable, because -c would show it to
// all users. The shell commands that Codex runs get the variable's former value. That
// also keeps the secret out of Codex's snapshot of the shell, which everyone can read.
func (l *Launch) passSecretToCodex(variable, former string, settings codexSettings) {
	l.setForCodex("shell_environment_policy.set."+variable, cmp.Or(settings.Shell.Set[variable], former))
	l.set[variable] = l.secret
}

// setForCodex adds a -c flag after the user's last one. It must come after, because a
// later flag wins. It must be adjacent, because Codex does not combine -c flags from
// before and after a subcommand.
func (l *Launch) setForCodex(key, value string) {
	_, at := l.given("-c", "--config")
	if slices.Contains([]string{"-c", "--config"}, l.Command[at]) {
		at++ // past its value
	}
	l.insert(at+1, "-c", key+"="+string(encode(value)))
}
