package facts

import (
	"context"
	"embed"
	"io/fs"
	"net/http"

	"github.com/go-chi/chi/v5"

	"winnow/internal/memory/workspace"
	"winnow/internal/ops/admin"
	"winnow/internal/web/apierror"
)

//go:embed page
var pageFiles embed.FS

// Mount adds the operators' page and its routes, which reach every workspace.
func (s *Service) Mount(dashboard *admin.Handler) {
	files, _ := fs.Sub(pageFiles, "page") // fails only for an invalid name
	dashboard.AddPage(admin.Page{Name: "facts", Title: "Facts", Files: files})
	dashboard.API(func(router chi.Router) {
		router.Get("/facts/workspaces", s.listWorkspaces)
		router.Get("/facts", s.inWorkspace(s.getFacts))
		router.Get("/facts/totals", s.inWorkspace(s.getTotals))
		router.Delete("/facts/{id}", s.inWorkspace(s.deleteFact))
	})
}

func (s *Service) listWorkspaces(w http.ResponseWriter, r *http.Request) {
	all, err := s.options.Workspaces.All(r.Context())
	if err != nil {
		apierror.Write(w, err)
		return
	}
	type entry struct {
		Name    string `json:"name"`
		Address string `json:"address"`
		Facts   bool   `json:"facts"`
	}
	entries := make([]entry, len(all))
	for i, ws := range all {
		entries[i] = entry{ws.Name, ws.Address, ws.Facts}
	}
	admin.WriteJSON(w, entries)
}

// inWorkspace finds the workspace whose address is in the query.
func (s *Service) inWorkspace(handle func(http.ResponseWriter, *http.Request, workspace.Workspace) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		address := r.URL.Query().Get("workspace")
		ws, err := s.options.Workspaces.At(r.Context(), address)
		if err == nil && !ws.Exists() {
			err = apierror.New(http.StatusNotFound, "workspace_not_found", "no workspace has the address %q", address)
		}
		if err == nil {
			err = handle(w, r, ws)
		}
		if err != nil {
			apierror.Write(w, err)
		}
	}
}

func (s *Service) getTotals(w http.ResponseWriter, r *http.Request, ws workspace.Workspace) error {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return storeError(err)
	}
	return workspace.WriteJSON(w, http.StatusOK, l.Totals())
}
