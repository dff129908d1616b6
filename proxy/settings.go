package proxy

import (
	"fmt"
	"strconv"
	"strings"

	"winnow/config"
	"winnow/internal/ops/experiment"
	"winnow/internal/session"
	"winnow/internal/store"
	"winnow/internal/wire"
	"winnow/policy"
)

// The type "policies" holds a policy for each combination of an experiment's arm and a
// policy's name, since a header may ask for any policy.
type policies map[policyKey]namedPolicy

type policyKey struct{ arm, name string }

type namedPolicy struct {
	*policy.Policy
	// fingerprint identifies the policy's settings, and is the same on every replica.
	fingerprint string
}

func newPolicies(general config.Config) (policies, error) {
	all := policies{}
	for _, arm := range append([]config.Arm{{Eviction: general.Eviction}}, general.Experiment.Arms...) {
		settings := arm.Eviction
		settings.Budget, settings.Window, settings.TokenRatio = 0, 0, 0 // these vary by request
		for _, name := range config.Policies {
			settings.Policy = name
			made, err := policy.New(settings)
			if err != nil {
				return nil, err
			}
			all[policyKey{arm.Name, name}] = namedPolicy{made, fmt.Sprintf("%v", settings)}
		}
	}
	return all, nil
}

// A choice is the settings of one request.
type choice struct {
	config.Eviction
	policy namedPolicy
	limits session.Settings
	// model names the model for which the settings were chosen.
	model      string
	arm        string // empty outside an experiment
	overridden bool   // a header chose the policy or the budget
}

// choose works out a request's settings. It starts from the general settings, and then
// applies these in order: the experiment's arm, the model's entry under "models", a
// local server's window, and the request's headers.
func (p *Proxy) choose(x *exchange, ref store.Ref, request *wire.Request, name string) (choice, error) {
	general, header := p.options.Config, x.r.Header
	c := choice{Eviction: general.Eviction, model: name}
	if arm := experiment.Assign(general.Experiment, ref.Tenant, ref.Conversation); arm.Name != "" {
		c.Eviction, c.arm = arm.Eviction, arm.Name
	}
	c.Eviction = general.ForModel(c.Eviction, name)
	served := 0
	if !general.NamesWindow(name) {
		served = p.localWindow(x, request)
	}
	if c.Automatic() {
		c.Window = served
	}
	model := general.Served(name, served).Within(c.Window) // the arm's window still applies if a header sets the budget

	if text := header.Get(headerBudget); text != "" {
		budget, err := strconv.Atoi(text)
		if err != nil || budget < 1 {
			return c, invalidHeader("%s: %q is not a whole number of tokens, 1 or more", headerBudget, clip(text))
		}
		c.Budget, c.Window, c.overridden = budget, 0, true
	}
	if name := header.Get(headerPolicy); name != "" {
		c.Policy, c.overridden = clip(name), true
	}
	c.limits = session.NewSettings(c.Eviction, model, request.Offer)
	c.limits.KeepWarm, c.limits.Imagined = general.KeepWarm, general.Observe
	c.policy = p.policies[policyKey{c.arm, c.Policy}]
	if c.policy.Policy == nil {
		return c, invalidHeader("%s: policy %q is not one of %s", headerPolicy, c.Policy, strings.Join(config.Policies, ", "))
	}
	return c, nil
}
