package admin

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-chi/chi/v5"

	"winnow/config"
	"winnow/internal/web"
)

func newHandler(t *testing.T, listen, token string) *Handler {
	t.Helper()
	settings := config.Default()
	settings.AdminListen, settings.AdminToken = listen, token
	h := New(settings, slog.New(slog.DiscardHandler))
	answer := func(w http.ResponseWriter, _ *http.Request) { _ = web.WriteJSON(w, http.StatusOK, "private") }
	h.API(func(r chi.Router) { r.HandleFunc("/thing", answer) })
	h.Handle("/metrics", http.HandlerFunc(answer))
	files := fstest.MapFS{
		"one.html": {Data: []byte("<h1>First page</h1>")},
		"two.html": {Data: []byte("<h1>Second page</h1>")},
		"two.js":   {Data: []byte("export {};")},
	}
	h.AddPage(Page{Name: "one", Title: "One", Files: files})
	h.AddPage(Page{Name: "two", Title: "Two & more", Files: files})
	return h
}

// send takes headers as "Name: value".
func send(h http.Handler, method, path string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://127.0.0.1:8485"+path, nil)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestHealthChecksPassTheGuardsAndFollowShutdown(t *testing.T) {
	h := newHandler(t, "127.0.0.1:8485", "secret")
	expect := func(path string, want int) {
		t.Helper()
		if got := send(h, "GET", path, "Host: pod.example", "Origin: http://other.example").Code; got != want {
			t.Errorf("%s = %d, want %d", path, got, want)
		}
	}
	expect("/healthz", 200)
	expect("/readyz", 200)
	h.Drain()
	expect("/healthz", 200)
	expect("/readyz", 503)
}

func TestPagesShareTheFrame(t *testing.T) {
	h := newHandler(t, "127.0.0.1:8485", "")
	for _, tt := range []struct{ path, want string }{
		{"/", "<h1>First page</h1>"},
		{"/", `<a href="two">Two &amp; more</a>`},
		{"/two", `<a href="two" aria-current="page">`},
		{"/two", `src="assets/two/two.js"`},
		{"/assets/two/two.js", "export {};"},
		{"/assets/ui.js", "export function el"},
		{"/api/absent", `no route \"/api/absent\"`},
	} {
		w := send(h, "GET", tt.path, "Authorization: Bearer "+h.Token)
		if !strings.Contains(w.Body.String(), tt.want) {
			t.Errorf("%s lacks %s:\n%s", tt.path, tt.want, w.Body)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the content policy %q", tt.path, policy)
		}
	}
}
