package agent

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// known has the providers that pi and opencode both offer without being set up.
var known = map[string]struct{ address, key string }{
	"openai":     {openAI, "OPENAI_API_KEY"},
	"anthropic":  {anthropic + "/v1", "ANTHROPIC_API_KEY"},
	"openrouter": {"https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	"deepseek":   {"https://api.deepseek.com", "DEEPSEEK_API_KEY"},
	"xai":        {"https://api.x.ai/v1", "XAI_API_KEY"},
	"groq":       {"https://api.groq.com/openai/v1", "GROQ_API_KEY"},
	"cerebras":   {"https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"},
	"moonshotai": {"https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"},
}

// logins is the auth.json of pi or opencode, by provider.
type logins map[string]struct{ Type string }

// addresses returns the base URL of each provider that has a key or settings.
// configured maps each provider in the agent's settings to its base URL, or to "" if the
// settings give none. A provider with a subscription's login is left out.
func (all logins) addresses(agent string, configured map[string]string) (map[string]string, error) {
	found := map[string]string{}
	for name, provider := range known {
		if os.Getenv(provider.key) != "" || all[name].Type != "" {
			found[name] = provider.address
		}
	}
	for name, address := range configured {
		address = cmp.Or(address, known[name].address)
		if strings.HasPrefix(address, "http") {
			found[name] = strings.TrimRight(address, "/")
		} else { // there is no HTTP address to which winnow could forward
			delete(found, name)
		}
	}
	subscribed := false
	for name, login := range all {
		if login.Type == "oauth" {
			subscribed = true
			delete(found, name)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	if subscribed {
		return nil, needsKey(agent, "OPENAI_API_KEY, ANTHROPIC_API_KEY or another provider's key")
	}
	return nil, fmt.Errorf("%s has no provider that winnow knows; set OPENAI_API_KEY or ANTHROPIC_API_KEY, or give the provider's base URL in its settings", agent)
}
