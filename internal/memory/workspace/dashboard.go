package workspace

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"winnow/internal/ops/admin"
	"winnow/internal/store"
	"winnow/internal/tokens"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

//go:embed page
var pageFiles embed.FS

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

// AddDashboard shows every workspace to operators, and lets them decide on its proposals.
func (s *Service) AddDashboard(handler *admin.Handler) {
	files, _ := fs.Sub(pageFiles, "page") // fails only for an invalid name
	handler.AddPage(admin.Page{Name: "workspaces", Title: "Workspaces", Files: files})
	handler.API(func(router chi.Router) {
		router.Get("/workspaces", apierror.Handler(s.serveOverviews))
		router.Get("/workspace", s.ForOperators("address", Gives(s.getDetail)))
		router.Post("/workspace/decision", s.ForOperators("address", Takes(http.StatusOK, s.decide)))
	})
}

func (st *state) overview() overview {
	o := overview{Address: st.address, Summary: st.summary(caller.Caller{}), Stale: len(st.block().stale)}
	o.Role = ""
	for _, r := range st.rules {
		if r.active() != nil {
			o.Active++
		}
		if r.pending() != nil {
			o.Pending++
		}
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

// ForOperators serves a handler on the admin listener, in the workspace whose
// address is the given parameter of the query.
func (s *Service) ForOperators(parameter string, handle Handler) http.HandlerFunc {
	return apierror.Handler(func(w http.ResponseWriter, r *http.Request) error {
		address := r.URL.Query().Get(parameter)
		ws, err := s.At(r.Context(), address)
		if err != nil {
			return err
		}
		if !ws.Exists() {
			return apierror.New(http.StatusNotFound, "workspace_not_found", "no workspace has the address %q", address)
		}
		ws.Operator = true
		ws.body, err = readBody(r.Body, smallBody)
		if err != nil {
			return err
		}
		return handle(w, r, ws)
	})
}

func (s *Service) getDetail(r *http.Request, ws Workspace) (detail, error) {
	artifacts, err := s.getArtifacts(r, ws)
	return detail{ws.state.overview(), ws.state.ruleList(), ws.state.preview(tokens.O200k()), artifacts.Artifacts}, err
}

// A decision is an operator's answer to a version that waits for one.
type decision struct {
	Key     string `json:"key"`
	Version int    `json:"version"`
	Confirm bool   `json:"confirm"`
	By      string `json:"by"` // on their own word: all operators have one token
}

func (s *Service) decide(r *http.Request, ws Workspace, d decision) (Rule, error) {
	if err := checkLabel("by", d.By); err != nil {
		return Rule{}, err
	}
	by := strings.TrimSpace("operator " + strings.TrimSpace(d.By))
	return s.editRule(r.Context(), ws, d.Key, func(st *state) ([]store.Row, error) {
		found, err := st.find(d.Key, d.Version)
		if err != nil {
			return nil, err
		}
		switch now := st.describe(d.Key); {
		case d.Version == 0, d.Version != now.Pending && (d.Version != now.Active || !now.Stale || !d.Confirm):
			return nil, apierror.New(http.StatusConflict, "already_decided", "version %d of rule %q no longer waits; reload the page", d.Version, d.Key)
		case d.Confirm:
			return st.confirm(d.Key, Confirmation{Version: d.Version}, by)
		}
		return []store.Row{found.removing(d.Version, Rejected, by).row(d.Key)}, nil
	})
}
