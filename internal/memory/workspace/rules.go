package workspace

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

// A NewRule is the body that writes a rule, or a new version of one.
type NewRule struct {
	Key string `json:"key"`
	Content
	Status Status `json:"status"`
}

// A Confirmation is the optional body that confirms a rule.
type Confirmation struct {
	Version       int    `json:"version,omitempty"`        // default: the waiting proposal, else the version in use
	SchemaVersion string `json:"schema_version,omitempty"` // default: the workspace's, if the rule depends on one
	ReviewBy      string `json:"review_by,omitempty"`
}

// A Rule is a rule as it is listed: its newest version, and all of them.
type Rule struct {
	Key string `json:"key"`
	Version
	Active   int       `json:"active_version,omitempty"`
	Pending  int       `json:"pending_version,omitempty"`
	Waiting  []int     `json:"waiting_versions,omitempty"` // every undecided proposal; Pending is the last
	Stale    bool      `json:"stale,omitempty"`
	Overdue  bool      `json:"overdue,omitempty"`
	Versions []Version `json:"versions"`
}

// A RuleList is a workspace's rules, in the order of the block.
type RuleList struct {
	Rules []Rule `json:"rules"`
}

func (st *state) describe(key string) Rule {
	r := st.rules[key]
	described := Rule{Key: key, Version: r[len(r)-1], Versions: r, Waiting: r.waiting()}
	if v := r.active(); v != nil {
		described.Active, described.Stale, described.Overdue = v.Number, v.staleUnder(st.schema), v.overdue()
	}
	if v := r.pending(); v != nil {
		described.Pending = v.Number
	}
	return described
}

func (st *state) ruleList() []Rule {
	list := make([]Rule, 0, len(st.rules))
	for key := range st.rules {
		list = append(list, st.describe(key))
	}
	// By the version in use, so that a proposal cannot reorder the block.
	rank := func(r Rule) int { return slices.Index(categories, r.Versions[cmp.Or(r.Active, r.Number)-1].Category) }
	slices.SortFunc(list, func(a, b Rule) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Key, b.Key)) })
	return list
}

// find returns a rule, which must have the numbered version unless that is zero.
func (st *state) find(key string, number int) (rule, error) {
	r := st.rules[key]
	switch {
	case len(r) == 0:
		return nil, apierror.New(http.StatusNotFound, "rule_not_found", "workspace %q has no rule %q", nameOf(st.address), key)
	case number < 0 || number > len(r):
		return nil, apierror.New(http.StatusNotFound, "rule_not_found", "rule %q has versions 1 to %d", key, len(r))
	}
	return r, nil
}

func getRules(_ *http.Request, ws Workspace) (RuleList, error) {
	return RuleList{ws.state.ruleList()}, nil
}

// editRule applies a change to one rule, and describes the result.
func (s *Service) editRule(ctx context.Context, ws Workspace, key string, change change) (Rule, error) {
	st, err := s.edit(ctx, ws, Steward, change)
	if err != nil {
		return Rule{}, err
	}
	return st.describe(key), nil
}

func (s *Service) postRule(r *http.Request, ws Workspace, given NewRule) (Rule, error) {
	if err := cmp.Or(checkKey("key", given.Key), given.check()); err != nil {
		return Rule{}, err
	}
	if given.Status != Proposed && given.Status != Confirmed {
		return Rule{}, invalid("status must be proposed or confirmed")
	}
	return s.editRule(r.Context(), ws, given.Key, func(st *state) ([]store.Row, error) {
		return []store.Row{st.rules[given.Key].plus(given.Content, given.Status, ws.actor()).row(given.Key)}, nil
	})
}

func (s *Service) confirmRule(r *http.Request, ws Workspace, given Confirmation) (Rule, error) {
	key := pathValue(r, "key")
	return s.editRule(r.Context(), ws, key, func(st *state) ([]store.Row, error) { return st.confirm(key, given, ws.actor()) })
}

func (st *state) confirm(key string, given Confirmation, by string) ([]store.Row, error) {
	r, err := st.find(key, given.Version)
	if err != nil {
		return nil, err
	}
	chosen, err := st.choose(key, given.Version)
	if err != nil {
		return nil, err
	}
	content := chosen.Content
	if content.staleUnder(st.schema) {
		content.SchemaVersion = st.schema.Version
	}
	content.SchemaVersion = cmp.Or(given.SchemaVersion, content.SchemaVersion)
	content.ReviewBy = cmp.Or(given.ReviewBy, content.ReviewBy)
	if err := content.check(); err != nil {
		return nil, err
	}
	waiting := r.waiting()
	waits := slices.Contains(waiting, chosen.Number)
	switch {
	case content == chosen.Content && chosen == r.active():
		return nil, nil
	case content == chosen.Content && waits:
		r = slices.Clone(r)
		v := &r[chosen.Number-1]
		v.Status, v.ConfirmedBy, v.ConfirmedAt = Confirmed, by, now()
	default: // the record of what was confirmed before stays as it was
		goesBack := !waits && chosen != r.active()
		r = r.plus(content, Confirmed, by)
		for _, number := range waiting {
			if number > chosen.Number && !goesBack { // nobody has decided on it, so it waits on
				r = r.plus(r[number-1].Content, Proposed, r[number-1].Author)
			}
		}
	}
	return []store.Row{r.row(key)}, nil
}

// choose returns the version that a confirmation means.
func (st *state) choose(key string, number int) (*Version, error) {
	r := st.rules[key]
	active, pending := r.active(), r.pending()
	switch {
	case number > 0:
		return &r[number-1], nil
	case active == nil && pending == nil:
		return nil, apierror.New(http.StatusNotFound, "rule_not_found", "rule %q was %s; name a version to bring it back", key, r[len(r)-1].Status)
	case active != nil && pending != nil && active.staleUnder(st.schema) && pending.SchemaVersion != st.schema.Version:
		// Someone answering workspace_stale must not confirm a proposal unread.
		return nil, apierror.New(http.StatusConflict, "version_needed",
			"rule %q has version %d to reconfirm and version %d proposed; name the version", key, active.Number, pending.Number)
	}
	return cmp.Or(pending, active), nil
}

func (s *Service) deleteRule(r *http.Request, ws Workspace) error {
	number, badNumber := queryNumber(r, "version")
	purge, badFlag := queryFlag(r, "purge")
	if err := cmp.Or(badNumber, badFlag); err != nil {
		return err
	}
	key := pathValue(r, "key")
	_, err := s.edit(store.ForDeletion(r.Context()), ws, Steward, func(st *state) ([]store.Row, error) {
		found, err := st.find(key, number)
		switch {
		case err != nil:
			return nil, err
		case number > 0 && (purge || found[number-1].Status != Proposed):
			return nil, invalid("version is for rejecting a proposal; leave it out to withdraw or purge the whole rule")
		case number > 0:
			return []store.Row{found.removing(number, Rejected, ws.actor()).row(key)}, nil
		case purge:
			return []store.Row{{Key: rulePrefix + key}}, nil
		case found.active() == nil && found.pending() == nil:
			return nil, nil
		}
		return []store.Row{found.removing(len(found), Withdrawn, ws.actor()).row(key)}, nil
	})
	return err
}
