package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/storetest"
)

// Bodies go back to a pool once they are sent, so one that went back too soon
// would reach the upstream with another request's text in it.
func TestConcurrentBodiesArriveIntactOverTLS(t *testing.T) {
	for _, version := range []int{1, 2} {
		upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The header comes first, while the body is still on its way.
			control := http.NewResponseController(w)
			_ = control.EnableFullDuplex()
			if r.URL.Query().Get("early") == "true" {
				_ = control.Flush()
			}
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(append(body, byte('0'+r.ProtoMajor)))
		}))
		upstream.EnableHTTP2 = version == 2
		upstream.StartTLS()
		t.Cleanup(upstream.Close)

		settings := config.Default()
		settings.Upstream = upstream.URL
		p, err := New(Options{Config: settings, Store: storetest.File(t)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(p.Close)
		p.routing.byName[""].Transport.TLSClientConfig = upstream.Client().Transport.(*http.Transport).TLSClientConfig

		var agents sync.WaitGroup
		for agent := range 8 {
			agents.Go(func() {
				for turn := range 6 {
					body := `{"messages":[{"role":"user","content":"` + strings.Repeat(fmt.Sprint(" agent", agent, "turn", turn), 8000) + `"}]}`
					target, reply := fmt.Sprint("/v1/chat/completions?early=", turn%2 == 0), httptest.NewRecorder()
					p.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, target, strings.NewReader(body)))
					if got := reply.Body.String(); got != fmt.Sprint(body, version) {
						t.Errorf("HTTP/%d, agent %d, turn %d: status %d, %d bytes for %d: %.80s", version, agent, turn, reply.Code, len(got), len(body)+1, got)
					}
				}
			})
		}
		agents.Wait()
	}
}
