package workspace

import (
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A Route is served under /winnow/workspaces/{ws}. One for the role [Operator] is
// served under the admin listener's /api, with the address in ?workspace=.
type Route struct {
	Method  string
	Pattern string // such as "/facts/{id}"
	Role    Role   // the least that a caller needs
	// Creates lets the request through when the workspace does not exist yet.
	// Handle then calls [Service.Ensure] once it knows that the request is
	// good, so that a refused write creates nothing.
	Creates bool
	Cost    Cost
	Handle  Handler
}

func (s *Service) routes() []Route {
	const ok, created = http.StatusOK, http.StatusCreated
	light, heavy, data, file := Cost{}, Cost{Heavy: true}, Cost{MaxData, true}, Cost{MaxDocument, true}
	return append([]Route{
		{http.MethodGet, "/", Viewer, false, light, Gives(getWorkspace)},
		{http.MethodPut, "/", Steward, true, light, Takes(ok, s.putWorkspace)},
		{http.MethodDelete, "/", Owner, false, light, Does(s.deleteWorkspace)},
		{http.MethodPut, "/members/{client}", Owner, true, light, Takes(ok, s.putMember)},
		{http.MethodDelete, "/members/{client}", Owner, false, light, Gives(s.deleteMember)},
		{http.MethodGet, "/rules", Viewer, false, light, Gives(getRules)},
		{http.MethodPost, "/rules", Steward, true, light, Takes(created, s.postRule)},
		{http.MethodPost, "/rules/{key}/confirm", Steward, false, light, Takes(ok, s.confirmRule)},
		{http.MethodDelete, "/rules/{key}", Steward, false, light, Does(s.deleteRule)},
		{http.MethodPost, "/proposals", Steward, true, heavy, Takes(ok, s.postProposals)},
		{http.MethodGet, "/schema", Viewer, false, light, Gives(getSchema)},
		{http.MethodPut, "/schema", Steward, true, light, Takes(ok, s.putSchema)},
		{http.MethodGet, "/prompt", Viewer, false, light, Gives(getPrompt)},
		{http.MethodPost, "/profile", Viewer, true, data, Gives(postProfile)}, // comes before the first write, and stores nothing
		{http.MethodGet, "/artifacts", Viewer, false, light, Gives(s.getArtifacts)},
		{http.MethodPost, "/artifacts", Steward, true, Cost{MaxBody: maxArtifactBody}, Takes(created, s.postArtifact)},
		{http.MethodGet, "/artifacts/{name}", Viewer, false, light, Gives(s.getArtifact)},
		{http.MethodDelete, "/artifacts/{name}", Steward, false, light, Does(s.deleteArtifact)},
		{http.MethodPost, "/artifacts/{name}/restore", Steward, false, light, Takes(created, s.restoreArtifact)},
		{http.MethodPost, "/artifacts/{name}/refresh", Viewer, false, data, s.postRefresh},
		{http.MethodGet, "/export", Viewer, false, heavy, s.getExport},
		{http.MethodPost, "/import", Steward, true, file, Gives(s.postImport)},
		{http.MethodGet, "/workspace", Operator, false, light, Gives(s.getDetail)},
		{http.MethodPost, "/workspace/decision", Operator, false, light, Takes(ok, s.decide)},
	}, s.extension.Routes...)
}

// Mount adds the members' routes to a router that serves /winnow behind [caller.Identify].
func (s *Service) Mount(router chi.Router) {
	if s.routesOff { // any key, or none, would be a tenant that can fill the store
		router.Mount("/workspaces", apierror.Handler(func(http.ResponseWriter, *http.Request) error {
			return apierror.New(http.StatusNotFound, "workspaces_off", "workspace routes are off: the listener is not loopback and no clients are configured")
		}))
		return
	}
	router.Route("/workspaces", func(router chi.Router) {
		router.Get("/", apierror.Handler(s.listWorkspaces))
		router.Route("/{ws}", func(router chi.Router) { s.mount(router, false, s.findForMember) })
	})
}

// MountForOperators adds the operators' routes to the admin listener's API.
func (s *Service) MountForOperators(router chi.Router) {
	router.Get("/workspaces", apierror.Handler(s.serveOverviews))
	s.mount(router, true, s.findForOperator)
}

func (s *Service) mount(router chi.Router, forOperators bool, find func(*http.Request, Route) (Workspace, error)) {
	for _, route := range s.routes() {
		if (route.Role == Operator) != forOperators {
			continue
		}
		router.Method(route.Method, route.Pattern, apierror.Handler(func(w http.ResponseWriter, r *http.Request) error {
			ws, err := find(r, route)
			if err != nil {
				return err
			}
			return s.admission.serve(w, r, ws, route)
		}))
	}
}

func (s *Service) findForMember(r *http.Request, route Route) (Workspace, error) {
	who := caller.From(r.Context())
	address, err := addressOf(who, pathValue(r, "ws"))
	if err != nil {
		return Workspace{}, err
	}
	st, err := s.load(r.Context(), address)
	if err != nil {
		return Workspace{}, err
	}
	if !st.exists() && !route.Creates {
		return Workspace{}, errNoWorkspace(nameOf(address))
	}
	return st.admit(who, route.Role)
}

func (s *Service) findForOperator(r *http.Request, _ Route) (Workspace, error) {
	address := r.URL.Query().Get("workspace")
	ws, err := s.At(r.Context(), address)
	if err == nil && !ws.Exists() {
		err = apierror.New(http.StatusNotFound, "workspace_not_found", "there is no workspace at %.256q; it may have been deleted", address)
	}
	ws.Role = Operator
	return ws, err
}

// pathValue undoes the escapes that chi leaves when it routes by the raw path.
func pathValue(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if plain, err := url.PathUnescape(value); err == nil && r.URL.RawPath != "" {
		return plain
	}
	return value
}
