package workspace

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A site serves the routes, and at /winnow/added/{ws} what a chat request would get.
type site struct {
	*Service
	t   testing.TB
	url string
}

// team has four clients, each of whose key is its name.
func team() config.Config {
	cfg := config.Default()
	for _, name := range []string{"ana", "sam", "vic", "nob"} {
		cfg.Clients = append(cfg.Clients, config.Client{Name: name, Keys: []string{name}})
	}
	return cfg
}

func start(t testing.TB, cfg config.Config, st store.Store, extensions ...Extension) *site {
	service := New(Options{Config: cfg, Store: st})
	service.chatDeadline = storeDeadline // so that a busy machine does not look like a store that is down
	for _, extension := range extensions {
		service.Extend(extension)
	}
	router := chi.NewRouter()
	router.Route("/winnow", func(router chi.Router) {
		router.Use(caller.Identify(cfg.Clients, func(w http.ResponseWriter, _ *http.Request, err error) { apierror.Write(w, err) }))
		service.Mount(router)
		router.Get("/added/{ws}", func(w http.ResponseWriter, r *http.Request) {
			var additions turn.Additions
			if err := service.Add(r.Context(), turn.Prompt{Caller: caller.From(r.Context()), Workspace: chi.URLParam(r, "ws")}, &additions); err != nil {
				apierror.Write(w, err)
			}
			io.WriteString(w, additions.Rules)
		})
	})
	server := httptest.NewServer(router)
	t.Cleanup(server.Close)
	return &site{service, t, server.URL}
}

func startTeam(t testing.TB) *site { return start(t, team(), storetest.File(t)) }

type answer struct {
	status int
	body   string
}

// call takes a route such as "GET /sales/rules".
func (r *site) call(key, route, body string) answer {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if !strings.HasPrefix(path, "/added/") {
		path = "/workspaces" + path
	}
	request, _ := http.NewRequest(method, r.url+"/winnow"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Errorf("%s: %v", route, err)
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text)}
}

// ok makes a call as ana, which must succeed.
func (r *site) ok(route, body string) string {
	r.t.Helper()
	got := r.call("ana", route, body)
	if got.status/100 != 2 {
		r.t.Errorf("%s = %d %s", route, got.status, got.body)
	}
	return got.body
}

func (r *site) refuses(key, route, body string, status int, text string) {
	r.t.Helper()
	if got := r.call(key, route, body); got.status != status || !strings.Contains(got.body, text) {
		r.t.Errorf("%s %.80s = %d %.300s; want %d with %q", route, body, got.status, got.body, status, text)
	}
}

func (r *site) added() string { r.t.Helper(); return r.ok("GET /added/sales", "") }

func (r *site) rule(key, text string, status Status) {
	r.t.Helper()
	r.ok("POST /sales/rules", ruleBody(key, text, status))
}

func ruleBody(key, text string, status Status) string {
	return encode(NewRule{key, Content{Category: "task", Text: Prose(text)}, status})
}

func artifactBody(name, content string) string {
	return `{"name":"` + name + `","content":` + encode(content) + `,"contract":{"tables":[{"name":"t","columns":[{"name":"n","type":"number"}]}]}}`
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("decoding %q: %v", text, err)
	}
	return value
}
