package workspace

import (
	"net/http"
	"slices"
	"strings"

	"winnow/internal/store"
	"winnow/internal/tokens"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// An overview is one line of the operators' list.
type overview struct {
	Address string `json:"address"`
	Summary
	Active  int `json:"active"`
	Pending int `json:"pending"`
	Stale   int `json:"stale"`
}

type detail struct {
	overview
	Rules     []Rule            `json:"rules"`
	Prompt    Preview           `json:"prompt"`
	Artifacts []ArtifactHistory `json:"artifacts"`
}

func (st *state) overview() overview {
	o := overview{Address: st.address, Summary: st.summary(caller.Caller{}), Stale: len(st.block().stale)}
	o.Role = ""
	for _, r := range st.rules {
		if r.active() != nil {
			o.Active++
		}
		o.Pending += len(r.waiting())
	}
	return o
}

func (s *Service) serveOverviews(w http.ResponseWriter, r *http.Request) error {
	all, err := s.All(r.Context())
	if err != nil {
		return err
	}
	overviews := make([]overview, len(all))
	for i, ws := range all {
		overviews[i] = ws.state.overview()
	}
	return web.WriteJSON(w, http.StatusOK, map[string][]overview{"workspaces": overviews})
}

func (s *Service) getDetail(r *http.Request, ws Workspace) (detail, error) {
	artifacts, err := s.getArtifacts(r, ws)
	return detail{ws.state.overview(), ws.state.ruleList(), ws.state.preview(tokens.O200k()), artifacts.Artifacts}, err
}

// A decision is an operator's answer to a version that waits for one.
type decision struct {
	Key     string `json:"key"`
	Version int    `json:"version"`
	Action  string `json:"action"` // confirm, reject or undo
	// Schema is the workspace's schema version as the operator saw it.
	Schema string `json:"schema_version"`
	By     string `json:"by"` // on their own word: all operators have one token
}

// decide refuses a decision that was made on a page which is out of date.
func (s *Service) decide(r *http.Request, ws Workspace, d decision) (Rule, error) {
	if !slices.Contains([]string{"confirm", "reject", "undo"}, d.Action) || d.Version < 1 {
		return Rule{}, invalid("a decision needs a version, and confirm, reject or undo as its action")
	}
	if err := checkLabel("by", d.By); err != nil {
		return Rule{}, err
	}
	by := strings.TrimSpace(string(Operator) + " " + strings.TrimSpace(d.By))
	return s.editRule(r.Context(), ws, d.Key, func(st *state) ([]store.Row, error) {
		found, err := st.find(d.Key, d.Version)
		if err != nil {
			return nil, err
		}
		now := st.describe(d.Key)
		waits, stale := slices.Contains(now.Waiting, d.Version), d.Version == now.Active && now.Stale
		switch {
		case d.Action == "confirm" && (waits || stale) && d.Schema == st.schema.Version:
			return st.confirm(d.Key, Confirmation{Version: d.Version}, by)
		case d.Action == "reject" && waits:
			return []store.Row{found.removing(d.Version, Rejected, by).row(d.Key)}, nil
		case d.Action == "undo":
			if before, ok := found.undoing(d.Version, by); ok {
				return []store.Row{before.row(d.Key)}, nil
			}
		}
		return nil, apierror.New(http.StatusConflict, "already_decided", "rule %q or the schema has changed since the page was loaded; reload it", d.Key)
	})
}

// undoing returns the rule as it was before someone rejected or confirmed the
// numbered version. It reports false if the decision was another's, or has been overtaken.
func (r rule) undoing(number int, by string) (rule, bool) {
	r = slices.Clone(r)
	v := &r[number-1]
	switch {
	case v.Status == Rejected && v.RemovedBy == by:
	case v != r.active() || v.ConfirmedBy != by:
		return nil, false
	case v.Author == by:
		// The confirmation added this version for a new schema, and after it
		// copies of the proposals that were waiting.
		before := r[:number-1]
		isNew := func(later Version) bool {
			return later.Status != Proposed || !slices.ContainsFunc(before, func(old Version) bool { return old.Content == later.Content })
		}
		isCopy := slices.ContainsFunc(before, func(old Version) bool { return old.Text == v.Text })
		return before, isCopy && !slices.ContainsFunc(r[number:], isNew)
	}
	*v = Version{Number: number, Content: v.Content, Status: Proposed, Origin: v.Origin}
	return r, slices.Contains(r.waiting(), number)
}
