package workspace

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A Summary is the answer to reading or changing a workspace.
type Summary struct {
	Name          string          `json:"name"`
	Role          Role            `json:"role,omitempty"`
	Members       map[string]Role `json:"members"`
	SchemaVersion string          `json:"schema_version,omitempty"`
	Facts         bool            `json:"facts"`
	Share         bool            `json:"share"`
	Created       time.Time       `json:"created"`
}

// An Update changes a workspace's settings. A nil field stays as it is.
type Update struct {
	// Members replaces the members, except that the sender stays unless named.
	Members map[string]Role `json:"members,omitzero"`
	Facts   *bool           `json:"facts,omitempty"`
	// Share lets what is said in chats reach everyone, and not only its speaker.
	Share *bool `json:"share,omitempty"`
}

// A Membership is the body that gives one client a role.
type Membership struct {
	Role Role `json:"role"`
}

// A List is the workspaces of one caller.
type List struct {
	Workspaces []Summary `json:"workspaces"`
}

func (st *state) summary(who caller.Caller) Summary {
	ws, _ := st.admit(who, Viewer) // one who has just left has no role
	summary := Summary{
		Name: nameOf(st.address), Role: ws.Role, Members: map[string]Role{},
		SchemaVersion: st.schema.Version, Facts: st.settings.Facts, Share: st.settings.Share, Created: st.settings.Created,
	}
	maps.Copy(summary.Members, st.settings.Members)
	return summary
}

func (s *Service) listWorkspaces(w http.ResponseWriter, r *http.Request) error {
	who := caller.From(r.Context())
	all, err := s.loadAll(r.Context(), scopeOf(who))
	if err != nil {
		return err
	}
	list := List{Workspaces: []Summary{}}
	for _, ws := range all {
		if summary := ws.state.summary(who); summary.Role != "" {
			list.Workspaces = append(list.Workspaces, summary)
		}
	}
	return web.WriteJSON(w, http.StatusOK, list)
}

func getWorkspace(_ *http.Request, ws Workspace) (Summary, error) {
	return ws.state.summary(ws.Caller), nil
}

func (s *Service) putWorkspace(r *http.Request, ws Workspace, update Update) (Summary, error) {
	need := Steward
	if update.Members != nil || update.Share != nil {
		need = Owner
	}
	return s.editSettings(r.Context(), ws, need, func(next *settings) error {
		next.update(update, ws.Caller)
		return nil
	})
}

func (s *settings) update(update Update, who caller.Caller) {
	if update.Facts != nil {
		s.Facts = *update.Facts
	}
	if update.Share != nil {
		s.Share = *update.Share
	}
	if update.Members != nil {
		own := s.Members[who.Name]
		s.Members = maps.Clone(update.Members)
		if _, named := s.Members[who.Name]; !named && who.Name != "" {
			s.Members[who.Name] = own
		}
	}
}

func (s *Service) putMember(r *http.Request, ws Workspace, membership Membership) (Summary, error) {
	return s.editSettings(r.Context(), ws, Owner, func(next *settings) error {
		next.Members[pathValue(r, "client")] = membership.Role
		return nil
	})
}

func (s *Service) deleteMember(r *http.Request, ws Workspace) (Summary, error) {
	client := pathValue(r, "client")
	return s.editSettings(r.Context(), ws, Owner, func(next *settings) error {
		if _, ok := next.Members[client]; !ok {
			return apierror.New(http.StatusNotFound, "member_not_found", "%q is no member of workspace %q", client, ws.Name)
		}
		delete(next.Members, client)
		return nil
	})
}

func (s *Service) editSettings(ctx context.Context, ws Workspace, need Role, alter func(*settings) error) (Summary, error) {
	st, err := s.edit(ctx, ws, need, func(st *state) ([]store.Row, error) {
		next := st.settings
		next.Members = map[string]Role{}
		maps.Copy(next.Members, st.settings.Members)
		if err := alter(&next); err != nil {
			return nil, err
		}
		return s.settingsRows(st.settings, next)
	})
	if err != nil {
		return Summary{}, err
	}
	return st.summary(ws.Caller), nil
}

// settingsRows checks new settings, and returns no row if nothing differs.
func (s *Service) settingsRows(old, next settings) ([]store.Row, error) {
	if !maps.Equal(old.Members, next.Members) {
		if err := s.checkMembers(old.Members, next.Members); err != nil {
			return nil, err
		}
	} else if old.Facts == next.Facts && old.Share == next.Share {
		return nil, nil
	}
	return []store.Row{encodeRow(settingsKey, next)}, nil
}

func (s *Service) checkMembers(old, next map[string]Role) error {
	if !s.HasClients() {
		return invalid("a workspace can have members only when the config file names clients")
	}
	owned := false
	for _, client := range slices.Sorted(maps.Keys(next)) {
		role := next[client]
		if role.rank() < 0 {
			return invalid("the role of %q must be owner, steward or viewer", client)
		}
		// A client that has left the config file may stay listed, but cannot act.
		if !s.isClient(client) && old[client] == "" {
			return invalid("%q is not a client in the config file", client)
		}
		owned = owned || role == Owner && s.isClient(client)
	}
	if !owned {
		return invalid("that would leave the workspace without an owner; make another client an owner first")
	}
	return nil
}
