// Package forget lets an operator delete an end user in any tenant, with no need
// for the key that stored their text.
package forget

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"winnow/internal/ops/admin"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const everyTenant = "*"

type routes struct {
	tenants func(context.Context) ([]string, error)
	forget  func(context.Context, caller.Caller) (known bool, err error)
}

// AddTo adds the routes. The function forget deletes one tenant's end user.
func AddTo(handler *admin.Handler, tenants func(context.Context) ([]string, error), forget func(context.Context, caller.Caller) (bool, error)) {
	s := routes{tenants, forget}
	handler.API(func(router chi.Router) {
		router.Get("/tenants", apierror.Handler(s.listTenants))
		router.Delete("/user", apierror.Handler(s.deleteUser))
	})
}

func writeTenants(w http.ResponseWriter, tenants []string) error {
	return web.WriteJSON(w, http.StatusOK, map[string][]string{"tenants": append([]string{}, tenants...)})
}

func (s routes) listTenants(w http.ResponseWriter, r *http.Request) error {
	tenants, err := s.tenants(r.Context())
	if err != nil {
		return err
	}
	return writeTenants(w, tenants)
}

// deleteUser answers with the tenants that had something of the end user.
func (s routes) deleteUser(w http.ResponseWriter, r *http.Request) (err error) {
	tenant, user := r.URL.Query().Get("tenant"), r.URL.Query().Get("user")
	if tenant == "" || strings.TrimSpace(user) == "" {
		return apierror.New(http.StatusBadRequest, "invalid_query", "give the end user's id as user, and as tenant one of /api/tenants, or * for all")
	}
	tenants := []string{tenant}
	if tenant == everyTenant {
		if tenants, err = s.tenants(r.Context()); err != nil {
			return err
		}
	}
	var found []string
	for _, tenant := range tenants {
		known, err := s.forget(r.Context(), caller.Caller{Tenant: tenant}.For(user))
		if err != nil {
			return apierror.Store(err)
		}
		if known {
			found = append(found, tenant)
		}
	}
	if len(found) == 0 {
		return apierror.New(http.StatusNotFound, "user_not_found", "nothing is stored of an end user %.256q in the tenant %.256q", user, tenant)
	}
	return writeTenants(w, found)
}
