package workspace

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"winnow/internal/store"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const settingsKey = "settings"

// settings is the row whose presence makes a workspace exist.
type settings struct {
	ID      string          `json:"id"`
	Created time.Time       `json:"created"`
	Members map[string]Role `json:"members,omitempty"` // none when a tenant holds it alone
	Facts   bool            `json:"facts,omitempty"`
	Share   bool            `json:"share,omitempty"`
}

// A state is a workspace's table at one version. It never changes, so requests
// share it.
type state struct {
	address  string
	version  store.Version
	settings settings
	schema   Schema
	rules    map[string]rule
	sizes    map[string]int // of each row
	block    func() block
	lines    func() map[string]string // of every version of every rule, by id
}

func emptyState(address string) *state {
	st := &state{address: address, rules: map[string]rule{}, sizes: map[string]int{}}
	st.block, st.lines = sync.OnceValue(st.assemble), sync.OnceValue(st.allLines)
	return st
}

func (st *state) exists() bool { return st.settings.ID != "" }

// after returns the state that the changes lead to.
func (st *state) after(changes store.Changes) (*state, error) {
	if changes.Version == st.version {
		return st, nil
	}
	next := emptyState(st.address)
	next.version = changes.Version
	if !changes.Reset && changes.Version.Epoch == st.version.Epoch {
		next.settings, next.schema = st.settings, st.schema
		next.rules, next.sizes = maps.Clone(st.rules), maps.Clone(st.sizes)
	}
	for _, row := range changes.Rows {
		if err := next.apply(row); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func (st *state) apply(row store.Row) (err error) {
	st.sizes[row.Key] = len(row.Value)
	switch key, isRule := strings.CutPrefix(row.Key, rulePrefix); {
	case row.Value == nil: // only rules are ever deleted
		delete(st.sizes, row.Key)
		delete(st.rules, key)
	case isRule:
		st.rules[key], err = decodeRow[rule](row)
	case row.Key == settingsKey:
		st.settings, err = decodeRow[settings](row)
	case row.Key == schemaKey:
		st.schema, err = decodeRow[Schema](row)
	}
	return err
}

func (st *state) size() (total int) {
	for _, bytes := range st.sizes {
		total += bytes
	}
	return total
}

// view describes the workspace to nobody in particular.
func (st *state) view() Workspace {
	return Workspace{Name: nameOf(st.address), Address: st.address, ID: st.settings.ID, Facts: st.settings.Facts, Share: st.settings.Share, state: st}
}

// admit returns the workspace if the caller has the role. Anybody would own a
// workspace that does not exist yet.
func (st *state) admit(who caller.Caller, need Role) (Workspace, error) {
	found := st.view()
	found.Caller, found.Role = who, Owner
	if st.exists() && who.Name != "" {
		found.Role = st.settings.Members[who.Name]
	}
	switch {
	case found.Role.rank() < 0:
		return Workspace{}, errNoWorkspace(found.Name)
	case found.Role.rank() < need.rank():
		return Workspace{}, apierror.New(http.StatusForbidden, "workspace_forbidden",
			"this needs the role %s in workspace %q, and yours is %s", need, found.Name, found.Role)
	}
	return found, nil
}
