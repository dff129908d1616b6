package app_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

// A served is a winnow on its real listeners. Unlike proxytest's, it is sent no
// credential that the test does not name.
type served struct {
	*app.App
	t           *testing.T
	main, admin string
	upstream    *proxytest.Upstream
	log         *testenv.Log
	stop        func()
	transport   http.RoundTripper // nil for the default one
}

func serve(t *testing.T, change func(*config.Config)) *served {
	t.Helper()
	s := &served{t: t, upstream: proxytest.NewUpstream(t, nil), log: &testenv.Log{}}
	settings := config.Default()
	settings.Upstream, settings.Store = s.upstream.URL, storetest.Path(t)
	if change != nil {
		change(&settings)
	}
	var err error
	if s.App, err = app.New(t.Context(), app.Options{Config: settings, Logger: slog.New(slog.NewJSONHandler(s.log, nil))}); err != nil {
		t.Fatal(err)
	}
	listeners, err := app.Listen(t.Context(), "127.0.0.1:0", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.main, s.admin = "http://"+listeners.Main.Addr().String(), "http://"+listeners.Admin.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listeners) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

// do sends "METHOD PATH" to a listener, with headers as "Name: value".
func (s *served) do(listener, route, body string, headers ...string) provider.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(s.t.Context(), method, listener+path, strings.NewReader(body))
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	reply, err := cmp.Or(s.transport, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return provider.Read(reply)
}

func (s *served) expect(want int, listener, route, body string, headers ...string) provider.Response {
	s.t.Helper()
	reply := s.do(listener, route, body, headers...)
	if reply.Status != want {
		s.t.Errorf("%s with %q gives %d, want %d: %.300s", route, headers, reply.Status, want, reply.Body)
	}
	return reply
}

func (s *served) asOwner() string { return bearer(s.Admin.Token) }

func bearer(key string) string { return "Authorization: Bearer " + key }

const (
	chatRoute = "POST /v1/chat/completions"
	chatBody  = `{"model":"m","messages":[{"role":"user","content":"My private words"}]}`
)

// store leaves a conversation c1, and waits until its caller could read it.
func (s *served) store(headers ...string) {
	s.t.Helper()
	s.expect(200, s.main, chatRoute, chatBody, append(headers, "X-Winnow-Conversation: c1")...)
	if len(headers) == 0 {
		headers = []string{s.asOwner()}
	}
	redistest.Eventually(s.t, "the history to be stored", func() bool {
		return s.do(s.main, "GET /winnow/conversations/c1", "", headers...).Status == 200
	})
}

func TestTheAdminListenerNeedsACredentialByDefault(t *testing.T) {
	s := serve(t, nil)
	s.store(bearer("k"))
	for _, route := range []string{
		"GET /api/conversations", "GET /api/conversation/messages?id=c1", "GET /api/spend?by=user", "GET /api/workspaces", "GET /api/facts",
		"GET /%61pi/conversations", "GET //api/conversations", "POST /api/workspace/decision", "DELETE /api/facts/1", "DELETE /api/user?tenant=*&user=u",
	} {
		s.expect(401, s.admin, route, "")
		s.expect(401, s.admin, route, "", bearer("k"))
		s.expect(401, s.admin, route, "", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:")))
	}
	if reply := s.do(s.admin, "GET /assets/../api/conversations", ""); strings.Contains(string(reply.Body), "c1") {
		t.Errorf("a path through the assets gives %s", reply.Body)
	}
	for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /"} {
		s.expect(200, s.admin, route, "")
	}
	if reply := s.expect(200, s.admin, "GET /api/conversations", "", s.asOwner()); reply.Header.Get("Set-Cookie") != "" {
		t.Error("a cookie is set, which every port of this host would get")
	}
	if s.stop(); strings.Contains(s.log.String(), s.Admin.Token) {
		t.Errorf("the log has the token:\n%s", s.log)
	}
}

func TestWhatWasStoredWithNoKeyNeedsTheAdminToken(t *testing.T) {
	s := serve(t, nil)
	s.store()
	s.expect(200, s.main, "PUT /winnow/workspaces/w", "{}", s.asOwner())
	for _, route := range []string{
		"GET /winnow/conversations", "GET /winnow/conversations/c1", "DELETE /winnow/conversations/c1", "DELETE /winnow/users/u",
		"GET /winnow/workspaces", "GET /winnow/workspaces/w/facts", "POST /winnow/workspaces/w/facts", "GET /winnow/workspaces/w/export",
	} {
		for _, empty := range []string{"X-Other: 1", "Cookie: ", "X-Api-Key: ", "X-Winnow-Key: "} {
			s.expect(401, s.main, route, "{}", empty)
		}
	}
	s.expect(404, s.main, "GET /winnow/conversations/c1", "", bearer("another"))
	s.expect(200, s.main, "POST /winnow/outcomes", `{"conversation":"c1","score":1}`)
}

func TestWebPagesCanDoNothingOnTheMainListener(t *testing.T) {
	const browser = "User-Agent: Mozilla/5.0"
	pages := map[string][]string{
		"another site":        {"Origin: https://other.example", "Content-Type: text/plain"},
		"another local port":  {"Origin: http://127.0.0.1:3000"},
		"a sandboxed page":    {"Origin: null"},
		"an image or a link":  {"Sec-Fetch-Site: cross-site"},
		"a local port's link": {"Sec-Fetch-Site: same-site"},
		"a rebound name":      {"Host: other.example:8484", "Origin: http://other.example:8484"},
		"a WebSocket":         {"Origin: https://other.example", "Connection: Upgrade", "Upgrade: websocket"},
		"a preflight":         {"Origin: https://other.example", "Access-Control-Request-Method: POST"},
	}
	withClients := func(c *config.Config) {
		c.Listen, c.Clients = ":8484", []config.Client{{Name: "ann", Keys: []string{"k"}}}
	}
	for _, s := range []*served{serve(t, nil), serve(t, withClients)} {
		for name, headers := range pages {
			for _, route := range []string{
				chatRoute, "POST /w/team/v1/chat/completions", "GET /v1/models", "OPTIONS /v1/responses", "GET /winnow/conversations",
				"POST /winnow/outcomes", "POST /winnow/workspaces/team/facts",
			} {
				reply := s.expect(403, s.main, route, chatBody, append(headers, bearer("k"))...)
				if message := reply.Failure().Message; !strings.Contains(message, "allow_origins") || reply.Header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s is told %q, with %v", name, message, reply.Header)
				}
			}
		}
		if reached := s.upstream.Take(); len(reached) > 0 {
			t.Errorf("%d requests of pages reached the upstream", len(reached))
		}
		s.expect(200, s.main, chatRoute, chatBody, bearer("k"), "Host: host.docker.internal:8484", "Sec-Fetch-Mode: cors", browser)
	}

	s := serve(t, nil)
	s.expect(403, s.main, "GET /v1/responses/r", "", "Host: other.example:8484", browser)
	if reply := s.expect(403, s.main, "GET /winnow/conversations", "", bearer("k"), "Host: other.example"); !strings.Contains(reply.Failure().Message, "allow_hosts") {
		t.Errorf("a foreign host is told %s", reply.Body)
	}
	if s.do(s.main, "GET /v1/models", "", "Host: host.docker.internal:8484"); len(s.upstream.Take()) != 1 {
		t.Error("a container cannot list the models")
	}
}

func TestAllowedPagesAndHostsAreLetIn(t *testing.T) {
	const chat, proxy = "http://localhost:3000", "winnow.example"
	s := serve(t, func(c *config.Config) { c.AllowOrigins, c.AllowHosts = []string{chat}, []string{proxy} })
	asked := s.expect(204, s.main, "OPTIONS /v1/chat/completions", "", "Origin: "+chat, "Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization")
	if h := asked.Header; h.Get("Access-Control-Allow-Origin") != chat || h.Get("Access-Control-Allow-Headers") != "authorization" || len(s.upstream.Take()) > 0 {
		t.Errorf("a preflight gives %v", h)
	}
	s.upstream.SetModel(proxytest.Script(proxytest.Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		_, _ = w.Write([]byte("{}"))
	}}))
	for _, route := range []string{chatRoute, "POST /v1/embeddings", "GET /winnow/conversations"} {
		reply := s.expect(200, s.main, route, chatBody, bearer("k"), "Origin: "+chat, "Sec-Fetch-Site: cross-site")
		if got := reply.Header.Values("Access-Control-Allow-Origin"); len(got) != 1 || got[0] != chat {
			t.Errorf("%s may be read by %q", route, got)
		}
	}
	s.expect(403, s.main, chatRoute, chatBody, "Origin: "+chat+"0")
	s.expect(403, s.admin, "GET /api/conversations", "", s.asOwner(), "Origin: "+chat)

	s.expect(200, s.main, "GET /winnow/conversations", "", bearer("k"), "Host: "+proxy)
	s.expect(200, s.admin, "GET /api/conversations", "", s.asOwner(), "Host: "+proxy, "Origin: https://"+proxy)
	s.expect(403, s.admin, "GET /api/conversations", "", s.asOwner(), "Host: "+proxy, "Origin: https://"+proxy+":3000")
}

func TestTheMetricsTokenOpensOnlyTheMetrics(t *testing.T) {
	for _, adminToken := range []string{"", "operator"} {
		s := serve(t, func(c *config.Config) { c.AdminToken, c.MetricsToken = adminToken, "scraper" })
		s.expect(200, s.admin, "GET /metrics", "", bearer("scraper"))
		s.expect(200, s.admin, "GET /metrics", "", s.asOwner())
		s.expect(401, s.admin, "GET /metrics", "")
		s.expect(401, s.admin, "GET /api/conversations", "", bearer("scraper"))
		s.expect(401, s.admin, "GET /api/stats", "", bearer("scraper"))
	}
}

func TestReadsAndRefusedTokensLeaveAuditLines(t *testing.T) {
	s := serve(t, func(c *config.Config) { c.Clients = []config.Client{{Name: "ann", Keys: []string{"k"}}} })
	s.store(bearer("k"))
	s.expect(200, s.admin, "GET /api/conversation/message?tenant=client-ann&id=c1&index=0", "", s.asOwner())
	s.expect(200, s.admin, "GET /api/stats", "", s.asOwner())
	s.expect(401, s.admin, "GET /api/conversations", "", bearer("guessed-token"))
	s.expect(401, s.main, chatRoute, chatBody, bearer("guessed-key"))
	s.stop()
	log := s.log.String()
	for want, count := range map[string]int{
		`"msg":"audit"`: 3, `"status":200,"tenant":"client-ann","id":"c1","index":"0"`: 1, `"event":"token_refused"`: 2, "guessed": 0, "private words": 0,
	} {
		if strings.Count(log, want) != count {
			t.Errorf("the log must have %s %d times:\n%s", want, count, log)
		}
	}
}
