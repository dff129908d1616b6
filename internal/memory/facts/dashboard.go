package facts

import (
	"context"
	"embed"
	"io/fs"
	"net/http"

	"github.com/go-chi/chi/v5"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/workspace"
	"winnow/internal/ops/admin"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
)

//go:embed page
var pageFiles embed.FS

// Mount adds the operators' page and its routes, which reach every workspace.
func (s *Service) Mount(dashboard *admin.Handler) {
	files, _ := fs.Sub(pageFiles, "page") // fails only for an invalid name
	dashboard.AddPage(admin.Page{Name: "facts", Title: "Facts", Files: files})
	dashboard.API(func(router chi.Router) {
		within := s.options.Workspaces.ForOperators
		router.Get("/facts/workspaces", apierror.Handler(s.listWorkspaces))
		router.Get("/facts", within("workspace", workspace.Gives(s.getFacts)))
		router.Get("/facts/totals", within("workspace", workspace.Gives(s.getTotals)))
		router.Delete("/facts/{id}", within("workspace", workspace.Does(s.deleteFact)))
	})
}

func (s *Service) listWorkspaces(w http.ResponseWriter, r *http.Request) error {
	all, err := s.options.Workspaces.All(r.Context())
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, all)
}

func (s *Service) getTotals(r *http.Request, ws workspace.Workspace) (ledger.Totals, error) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return ledger.Totals{}, storeError(err)
	}
	return l.Totals(), nil
}
