package workspace

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/go-chi/chi/v5"

	"winnow/internal/ops/admin"
	"winnow/internal/tokens"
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

// AddDashboard shows every workspace to operators. The page only reads: a
// confirmation needs a member's name, which the admin listener does not have.
func (s *Service) AddDashboard(handler *admin.Handler) {
	files, _ := fs.Sub(pageFiles, "page") // fails only for an invalid name
	handler.AddPage(admin.Page{Name: "workspaces", Title: "Workspaces", Files: files})
	handler.API(func(router chi.Router) {
		router.Get("/workspaces", s.serveOverviews)
		router.Get("/workspace", s.serveDetail)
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

func (s *Service) serveOverviews(w http.ResponseWriter, r *http.Request) {
	states, err := s.loadAll(r.Context(), "")
	if err != nil {
		apierror.Write(w, err)
		return
	}
	overviews := make([]overview, len(states))
	for i, st := range states {
		overviews[i] = st.overview()
	}
	admin.WriteJSON(w, map[string][]overview{"workspaces": overviews})
}

func (s *Service) serveDetail(w http.ResponseWriter, r *http.Request) {
	address := r.URL.Query().Get("address")
	st, err := s.load(r.Context(), address)
	if err == nil && !st.exists() {
		err = apierror.New(http.StatusNotFound, "workspace_not_found", "there is no workspace at %q", address)
	}
	var artifacts []ArtifactHistory
	if err == nil {
		artifacts, err = s.artifactList(r.Context(), st.view())
	}
	if err != nil {
		apierror.Write(w, err)
		return
	}
	admin.WriteJSON(w, detail{st.overview(), st.ruleList(), st.preview(tokens.O200k()), artifacts})
}
