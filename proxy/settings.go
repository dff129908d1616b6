package proxy

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"winnow/config"
	"winnow/internal/ops/experiment"
	"winnow/internal/store"
	"winnow/policy"
)

// policies holds a policy for each arm and each name that a header may ask for.
type policies struct {
	mu   sync.Mutex
	made map[policyKey]*namedPolicy
}

type policyKey struct{ arm, name string }

type namedPolicy struct {
	*policy.Policy
	fingerprint string // of its settings; the same on every replica
}

// newPolicies makes the configured policies now, so that a bad weights file
// stops start-up.
func newPolicies(settings config.Config) (*policies, error) {
	p := &policies{made: map[policyKey]*namedPolicy{}}
	for _, arm := range append([]config.Arm{{Eviction: settings.Eviction}}, settings.Experiment.Arms...) {
		if _, err := p.get(arm.Name, arm.Eviction); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *policies) get(arm string, settings config.Eviction) (*namedPolicy, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := policyKey{arm, settings.Policy}
	if p.made[key] == nil {
		made, err := policy.New(settings)
		if err != nil {
			return nil, err
		}
		settings.Budget, settings.Window, settings.TokenRatio = 0, 0, 0 // these vary by request
		p.made[key] = &namedPolicy{made, fmt.Sprintf("%v", settings)}
	}
	return p.made[key], nil
}

// A choice is the settings of one request.
type choice struct {
	config.Eviction
	policy     *namedPolicy
	arm        string // empty outside an experiment
	overridden bool   // a header chose the policy or the budget
}

// choose applies, in turn, the arm, the model's entry and the headers.
func (p *Proxy) choose(header http.Header, ref store.Ref, model string) (choice, error) {
	general := p.options.Config
	c := choice{Eviction: general.Eviction}
	if arm := experiment.Assign(general.Experiment, ref.Tenant, ref.Conversation); arm.Name != "" {
		c.Eviction, c.arm = arm.Eviction, arm.Name
	}
	c.Eviction = general.ForModel(c.Eviction, model)

	if text := header.Get(headerBudget); text != "" {
		budget, err := strconv.Atoi(text)
		if err != nil {
			return c, invalidHeader("%s: %q is not a whole number of tokens", headerBudget, clip(text))
		}
		c.Budget, c.Window, c.overridden = budget, 0, true
		if err := c.Validate(); err != nil {
			return c, invalidHeader("%s: %v", headerBudget, err)
		}
	}
	if name := header.Get(headerPolicy); name != "" {
		c.Policy, c.overridden = clip(name), true
	}
	var err error
	c.policy, err = p.policies.get(c.arm, c.Eviction)
	if err != nil {
		return c, invalidHeader("%s: %v", headerPolicy, err)
	}
	return c, nil
}
