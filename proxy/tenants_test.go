package proxy_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

func TestAnyCredentialTellsTenantsApart(t *testing.T) {
	w := Start(t, NewUpstream(t, nil), nil)
	places := []string{
		"Ocp-Apim-Subscription-Key", "X-Litellm-Api-Key", "Cf-Aig-Authorization", "X-Portkey-Api-Key", "X-Portkey-Virtual-Key",
		"Helicone-Auth", "X-Auth-Token", "X-Bf-Vk", "Cf-Access-Client-Secret", "Cookie", "?key", "?api_key", "?subscription-key", "?access_token",
		"Cf-Access-Jwt-Assertion", "X-Api-Keys", "X-Access-Code", "X-Pat", "?sig",
	}
	for _, placeholder := range []string{"", "Bearer unused"} {
		for _, place := range places {
			if place == "Cookie" && placeholder != "" {
				continue
			}
			do := func(method, path string, body []byte, key string) Response {
				if place[0] == '?' {
					return w.Do(method, path+place+"="+key, body, "Authorization", placeholder)
				}
				return w.Do(method, path, body, "Authorization", placeholder, place, key)
			}
			own, other := "own-"+place[1:], "other"
			do(http.MethodPost, "/v1/chat/completions", Chat{}.Encode(chat("private")), own)
			eventually(t, func() bool {
				return strings.Contains(string(do(http.MethodGet, "/winnow/conversations", nil, own).Body), `"id"`)
			})
			withOther, withNone := do(http.MethodGet, "/winnow/conversations", nil, other), w.Do(http.MethodGet, "/winnow/conversations", nil, "Authorization", placeholder)
			if strings.Contains(string(withOther.Body)+string(withNone.Body), `"id"`) {
				t.Errorf("beside %q, a key in %s does not keep its conversation to itself", placeholder, place)
			}
		}
	}
}

func TestAKeyKeepsItsTenant(t *testing.T) {
	w := Start(t, NewUpstream(t, nil), nil)
	for n, name := range []string{"Idempotency-Key", "X-Idempotency-Key", "Cf-Aig-Cache-Key", "X-Csrf-Token", "Cookie", "X-Request-Id"} {
		w.Ask(Chat{}, chat(name), name, fmt.Sprint("value", n))
	}
	w.Ask(Chat{}, chat("twice"), "X-Litellm-Api-Key", "Bearer "+Key)
	w.Stop()
	sum := sha256.Sum256([]byte(Key)) // as stores have always had it
	if tenants, err := w.Store.Tenants(t.Context()); len(tenants) != 1 || tenants[0] != fmt.Sprintf("key-%x", sum[:16]) {
		t.Errorf("the tenants are %v, %v", tenants, err)
	}
}

func TestARotatingTokenStaysOneTenantByItsClientKey(t *testing.T) {
	for _, clients := range [][]config.Client{nil, {{Name: "app", Keys: []string{"steady"}}}} {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, func(c *config.Config) { c.Clients = clients })
		for _, token := range []string{"Bearer hour1", "Bearer hour2"} {
			send(t, w, chat(token), "Authorization", token, "X-Winnow-Key", "steady")
			if got := upstream.Last().Header; got.Get("Authorization") != token || strings.Contains(fmt.Sprint(got), "steady") {
				t.Errorf("the upstream got %v", got)
			}
		}
		if list := listed(t, w, "Authorization", "Bearer steady"); len(list) != 2 {
			t.Errorf("the client key lists %v", list)
		}
		if reply := w.Do(http.MethodGet, "/winnow/conversations", nil, "Authorization", "Bearer hour1", "X-Winnow-Key", "wrong"); strings.Contains(string(reply.Body), `"id"`) {
			t.Errorf("a wrong client key lists %s", reply.Body)
		}
	}
}

// A watchedStore fails its test when anything is kept under a conversation or in a table.
type watchedStore struct {
	store.Store
	t *testing.T
}

func (s watchedStore) Save(_ context.Context, ref store.Ref, _ store.Snapshot, _ ...store.Note) error {
	s.t.Errorf("a history was stored under %q", ref)
	return nil
}

func (s watchedStore) SaveStep(_ context.Context, ref store.Ref, _ store.EncodedStep, _ ...store.Note) error {
	s.t.Errorf("a step was stored under %q", ref)
	return nil
}

func (s watchedStore) PutNotes(_ context.Context, notes ...store.Note) error {
	s.t.Errorf("the notes %q were stored", notes)
	return nil
}

func (s watchedStore) Write(_ context.Context, table string, _ *store.Version, rows ...store.Row) (store.Version, error) {
	for _, row := range rows {
		if namelessSum := strings.HasPrefix(table, store.SumTables) && !strings.Contains(row.Key, "key-"); row.Key != "arms" && !namelessSum {
			s.t.Errorf("the row %s was stored in %s", row.Key, table)
		}
	}
	return store.Version{}, nil
}

func TestAMadeUpKeyStoresNothing(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := StartOn(t, watchedStore{storetest.File(t), t}, upstream, twoArms)
	for _, status := range []int{200, 400, 401, 403, 404, 429, 500} {
		upstream.SetModel(Script(Raw(status, "application/json", `{"error":{"message":"no"}}`)))
		if reply := w.Post(Chat{}, ToolRun(2, 1)); reply.Status != status {
			t.Errorf("got %d for %d", reply.Status, status)
		}
	}

	ctx, hangUp := context.WithCancel(t.Context())
	upstream.SetModel(Script(Reply{Handler: func(_ http.ResponseWriter, r *http.Request) {
		hangUp()
		<-r.Context().Done()
	}}))
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.URL+"/v1/chat/completions", strings.NewReader(string(Chat{}.Encode(ToolRun(2, 1)))))
	if reply, err := http.DefaultClient.Do(request); err == nil {
		reply.Body.Close()
		t.Error("the request was answered")
	}
	w.Stop()
}

func TestAKeyRefusedInsideA200StoresNothing(t *testing.T) {
	const refusal = `{"error":{"message":"bad key"}}`
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte("data: " + refusal + "\n\n"))
	_ = zipper.Close()
	replies := []Reply{
		Raw(200, "application/json", refusal),
		Raw(200, "text/event-stream", "data: "+refusal+"\n\n"),
		Raw(200, "text/html", "<p>Sign in</p>"),
		{Handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(zipped.Bytes())
		}},
	}
	for name, change := range map[string]func(*config.Config){
		"default": nil,
		"full":    func(c *config.Config) { c.Policy = "full" },
		"observe": func(c *config.Config) { c.Observe = true },
	} {
		t.Run(name, func(t *testing.T) {
			upstream := NewUpstream(t, nil)
			w := StartOn(t, watchedStore{storetest.File(t), t}, upstream, change)
			for _, reply := range replies {
				upstream.SetModel(Script(reply))
				if got := w.Post(Chat{}, ToolRun(2, 1)); got.Status != 200 {
					t.Errorf("the client got %d: %s", got.Status, got.Body)
				}
			}
			w.Stop()
		})
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}
