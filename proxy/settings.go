package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/ops/experiment"
	"winnow/internal/web/apierror"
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

// nameConversation groups the request with others. The name picks the arm and
// the place in the store; it never decides what a view holds.
func (x *exchange) nameConversation() error {
	name := x.r.Header.Get(headerConversation)
	if clip(name) != name {
		return apierror.New(http.StatusBadRequest, "invalid_header", "%s must be UTF-8 of at most %d bytes", headerConversation, maxName)
	}
	if name = cmp.Or(name, x.r.Header.Get(headerSession)); name == "" || clip(name) != name {
		h := x.request.History
		opening := fmt.Appendf(nil, "%q%q", name, x.request.CacheKey)
		for _, m := range h.Messages[:h.Head] {
			if m.Role == history.User {
				opening = append(opening, m.Sum[:]...)
			}
		}
		name = shortHash(opening)
	}
	x.record.Conversation = name
	return nil
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// chooseSettings applies, in turn, the arm, the model's entry and the headers.
func (x *exchange) chooseSettings() (config.Eviction, *namedPolicy, error) {
	general := x.options.Config
	settings := general.Eviction
	arm := experiment.Assign(general.Experiment, x.record.Caller.Tenant, x.record.Conversation)
	if arm.Name != "" {
		settings, x.record.Arm = arm.Eviction, arm.Name
	}
	settings = general.ForModel(settings, x.request.Model)

	invalid := func(header string, cause error) error {
		return apierror.New(http.StatusBadRequest, "invalid_header", "%s: %v", header, cause)
	}
	if text := x.r.Header.Get(headerBudget); text != "" {
		budget, err := strconv.Atoi(text)
		if err != nil {
			return settings, nil, invalid(headerBudget, fmt.Errorf("%q is not a whole number of tokens", clip(text)))
		}
		settings.Budget, settings.Window, x.record.Overridden = budget, 0, true
		if err := settings.Validate(); err != nil {
			return settings, nil, invalid(headerBudget, err)
		}
	}
	if name := x.r.Header.Get(headerPolicy); name != "" {
		settings.Policy, x.record.Overridden = clip(name), true
	}
	chosen, err := x.policies.get(arm.Name, settings)
	if err != nil {
		return settings, nil, invalid(headerPolicy, err)
	}
	x.record.Policy, x.record.Budget = settings.Policy, settings.TokenBudget()
	return settings, chosen, nil
}
