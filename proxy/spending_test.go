package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

// heldKey gives winnow the provider's key, and two clients: the default caller and bob.
func heldKey(c *config.Config) {
	c.UpstreamKey = "paid-key"
	c.Clients = []config.Client{{Name: "ann", Keys: []string{Key}}, {Name: "bob", Keys: []string{"bob-key"}}}
}

var asBob = []string{"Authorization", "Bearer bob-key"}

// reaches sends "METHOD PATH", and reports whether the upstream got the request.
func reaches(w *Winnow, upstream *Upstream, route, body string, header ...string) (bool, Response) {
	method, path, _ := strings.Cut(route, " ")
	upstream.Take()
	reply := w.Do(method, path, []byte(body), header...)
	return len(upstream.Take()) > 0, reply
}

func TestAHeldKeyIsSpentOnlyOnModelCalls(t *testing.T) {
	upstream := NewUpstream(t, nil)
	strict, own := Start(t, upstream, heldKey), Start(t, upstream, nil)
	wider := Start(t, upstream, func(c *config.Config) {
		heldKey(c)
		c.AllowRoutes = []string{"/v1/files*", "POST /v1/audio/*"}
	})
	const vertex = "/v1/projects/p/locations/global/publishers/"
	for _, route := range []string{
		"POST /v1/embeddings", "POST /v1/responses/compact", "POST /v1/responses/input_tokens", "POST /v1/messages/count_tokens",
		"POST /v1/completions", "GET /v1/models", "GET /v1/models/meta%2Fllama:8b", "GET /w/team/v1/models/",
		"POST /openai/deployments/d/embeddings", "GET /openai/v1/models", "GET /v1/inference-profiles",
		"POST /v1/model/us.anthropic.claude-v1:0/count-tokens", "POST " + vertex + "anthropic/models/count-tokens:rawPredict",
		"POST " + vertex + "google/models/gemini-3.5-pro:countTokens",
	} {
		if reached, reply := reaches(strict, upstream, route, "{}"); !reached {
			t.Errorf("%s is refused: %s", route, reply.Body)
		}
	}
	for route, allowed := range map[string]bool{
		"GET /v1/files": true, "DELETE /v1/files/f": true, "POST /v1/audio/speech": true, "GET /v1/audio/voices": false,
		"POST /v1/fine_tuning/jobs": false, "POST /v1/messages/batches": false, "DELETE /v1/models/ft:gpt": false,
		"GET /v1/chat/completions": false, "POST /v1/chat/completions/stored-1": false, "GET /openai/files": false,
		"POST /v1/batches%3F/chat/completions": false, "GET /v1/models/..;/batches": false, "GET /v1/models/%252e%252e/batches": false,
		"POST /v1/threads/t/messages": false, "GET /v1": false,
	} {
		reached, reply := reaches(strict, upstream, route, "{}")
		if reached || reply.Status != http.StatusForbidden || !strings.Contains(reply.Failure().Message, "allow_routes") {
			t.Errorf("%s gives %d: %s", route, reply.Status, reply.Body)
		}
		if reached, _ := reaches(wider, upstream, route, "{}"); reached != allowed {
			t.Errorf("with allow_routes, %s reaches the upstream: %t", route, reached)
		}
	}
	if reached, _ := reaches(own, upstream, "GET /v1/files", ""); !reached {
		t.Error("a caller's own key is limited too")
	}
	if reached, _ := reaches(strict, upstream, "POST /v1/embeddings", "{}", "X-HTTP-Method-Override", "GET"); reached {
		t.Error("a header can change the method")
	}
	if _, reply := reaches(strict, upstream, "GET /v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket"); reply.Status != http.StatusUpgradeRequired {
		t.Errorf("a WebSocket gives %d", reply.Status)
	}
}

func TestAStoredResponseIsOnlyForItsClient(t *testing.T) {
	upstream, faulty := NewUpstream(t, nil), storetest.NewFaulty(storetest.File(t))
	first := StartOn(t, faulty, upstream, heldKey)
	id := first.Ask(Responses{}, Prompt{Messages: Head()}).ID
	first.Stop()

	w := StartOn(t, faulty, upstream, heldKey)
	chained := fmt.Sprintf(`{"model":"m","input":"More.","previous_response_id":%q}`, id)
	for route, body := range map[string]string{
		"GET /v1/responses/" + id: "", "DELETE /v1/responses/" + id: "", "GET /openai/v1/responses/" + id + "/input_items": "",
		"POST /v1/responses/" + id + "/cancel": "", "GET /v1/%72esponses/" + id: "",
		"POST /v1/responses": chained, "POST /v1/responses/compact": chained, "POST /v1/responses/input_tokens": chained,
	} {
		if reached, reply := reaches(w, upstream, route, body); !reached {
			t.Errorf("%s is refused to its owner: %s", route, reply.Body)
		}
		if reached, reply := reaches(w, upstream, route, body, append(asBob, "Content-Type", "text/plain")...); reached || reply.Failure().Code != "response_not_yours" {
			t.Errorf("%s gives another client %d: %s", route, reply.Status, reply.Body)
		}
	}
	for _, tt := range []struct{ body, encoding string }{
		{strings.Replace(chained, "}", `,"previous_response_id":null}`, 1), ""},
		{strings.Replace(chained, "previous", `\u0070revious`, 1), ""},
		{`{"input":"More.","conversation":"conv_1"}`, ""},
		{chained, "br"},
		{"\ufeff" + chained, ""},
	} {
		if reached, _ := reaches(w, upstream, "POST /v1/responses", tt.body, append(asBob, "Content-Encoding", tt.encoding)...); reached {
			t.Errorf("another client's %s in the encoding %q went on", tt.body, tt.encoding)
		}
	}

	faulty.Fail()
	if reached, reply := reaches(StartOn(t, faulty, upstream, heldKey), upstream, "POST /v1/responses", chained); reached || reply.Status != http.StatusServiceUnavailable {
		t.Errorf("with a failing store, going on gives %d: %s", reply.Status, reply.Body)
	}
}

func TestABackgroundResponseCanBeCancelledWhileItStreams(t *testing.T) {
	stream := Responses{}.Render(Reply{Text: "slow"}, "resp_slow", true)
	upstream := NewUpstream(t, Script(Reply{Handler: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(stream[:bytes.Index(stream, []byte("\n\n"))+2])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}}, Reply{Text: "ok"}))
	w := Start(t, upstream, heldKey)
	open := w.Open(t.Context(), http.MethodPost, "/v1/responses", Responses{}.Encode(Prompt{Messages: Head(), Stream: true, Extra: `"background":true`}))
	defer open.Body.Close()
	_, _ = bufio.NewReader(open.Body).ReadString('}')
	if reached, reply := reaches(w, upstream, "POST /v1/responses/resp_slow/cancel", ""); !reached {
		t.Errorf("cancelling gives %s", reply.Body)
	}
}

func TestAHeldKeyIsNotSpentOnStoredFilesUnlessTheyAreAllowed(t *testing.T) {
	upstream := NewUpstream(t, nil)
	var reached atomic.Bool
	lenient := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer lenient.Close()
	start := func(routes ...string) *Winnow {
		return Start(t, upstream, func(c *config.Config) { heldKey(c); c.Upstream, c.AllowRoutes = lenient.URL+"/v1", routes })
	}
	strict, wider := start(), start("GET /v1*/shared")
	const chat, responses, messages, gemini = "/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1beta/models/m:generateContent"
	for _, tt := range []struct {
		path, body string
		stored     bool
	}{
		{chat, `{"messages":[{"role":"user","content":[{"type":"file","file":{"file_id":"ID"}}]}]}`, true},
		{responses, `{"input":[{"role":"user","content":[{"type":"input_file","\u0066ile_id":"ID"}]}]}`, true},
		{responses, `{"input":[{"type":"function_call_output","call_id":"c","output":[{"type":"input_image","file_id":"ID"}]}]}`, true},
		{responses, `{"input":"Hi","prompt":{"id":"p","variables":{"a":{"type":"input_file","file_id":"ID"}}}}`, true},
		{responses, `{"input":"Hi","tools":[{"type":"file_search","vector_store_ids":["shared","ID"]}]}`, true},
		{responses, `{"input":"Hi","tools":[{"type":"code_interpreter","container":"ID"}]}`, true},
		{responses, `{"input":"Hi","tools":[{"type":"code_interpreter","container":{"type":"auto","file_ids":["ID"]}}]}`, true},
		{responses, `{"input":"Hi","conversation":{"id":"ID"}}`, true},
		{messages, `{"messages":[{"role":"user","content":[{"type":"document","source":{"type":"file","file_id":"ID"}}]}]}`, true},
		{messages, `{"messages":[{"role":"user","content":"Hi"}],"container":"ID"}`, true},
		{gemini, `{"contents":[{"parts":[{"file_data":{"file_uri":"https://generativelanguage.googleapis.com/v1beta/files/ID"}}]}]}`, true},
		{gemini, `{"contents":[{"parts":[{"fileData":{"fileUri":"gs://bucket/ID"}}]}]}`, true},
		{gemini, `{"contents":[{"parts":[{"text":"Hi"}]}],"cachedContent":"cachedContents/ID"}`, true},
		{"/model/m/converse", `{"messages":[{"content":[{"document":{"source":{"s3Location":{"uri":"s3://bucket/ID"}}}}]}]}`, true},

		{gemini, `{"contents":[{"parts":[{"fileData":{"fileUri":"https://example.com/ID"}}]}]}`, false},
		{responses, `{"input":"Hi","metadata":{"file_id":"ID"},"tools":[{"type":"function","name":"f","parameters":{"default":{"file_id":"ID"}}}]}`, false},
		{messages, `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{"file_id":"ID"}}]}]}`, false},
		{messages, `{"messages":[{"role":"assistant","content":[{"content":{"content":[{"type":"bash_code_execution_output","file_id":"ID"}]}}]}]}`, false},
	} {
		goesOn := func(w *Winnow, id string) bool {
			w.Do(http.MethodPost, tt.path, []byte(strings.Replace(tt.body, "ID", id, 1)))
			return reached.Swap(false)
		}
		if goesOn(strict, "private") == tt.stored || goesOn(wider, "private") == tt.stored || !goesOn(wider, "shared") {
			t.Errorf("%s is not treated as naming a stored thing: %t", tt.body, tt.stored)
		}
	}
}

func TestAnItemOrAThreadIsOnlyForItsClient(t *testing.T) {
	upstream := NewUpstream(t, nil)
	serveReply := func(body string) {
		upstream.SetModel(Script(Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
			if strings.HasPrefix(body, "data:") {
				w.Header().Set("Content-Type", "text/event-stream")
			}
			_, _ = w.Write([]byte(body))
		}}))
	}
	kept := storetest.NewFaulty(storetest.File(t))
	first := StartOn(t, kept, upstream, heldKey)
	const opening = `data: {"type":"response.created","response":{"id":"r"}}` + "\n\n"
	for id, extra := range map[string]string{"managed": "", "forwarded": `"background":true`} {
		serveReply(`{"id":"r","usage":{},"output":[{"type":"reasoning","id":"` + id + `"}]}`)
		first.Post(Responses{}, Prompt{Messages: Head(), Extra: extra})
		serveReply(opening + `data: {"type":"response.output_item.added","item":{"type":"reasoning","id":"cut-` + id + `"}}` + "\n\n")
		first.Post(Responses{}, Prompt{Messages: Head(), Extra: extra, Stream: true})
	}
	upstream.SetModel(nil)
	thread := first.Ask(Messages{}, Prompt{Messages: Head(), Extra: `"thread":{"type":"create"}`}).ID
	first.Stop()

	w := StartOn(t, kept, upstream, func(c *config.Config) { heldKey(c); c.Upstream = lenientUpstream(t) })
	check := func(path, body string, owner, other int) {
		t.Helper()
		if a, b := w.Do(http.MethodPost, path, []byte(body)), w.Do(http.MethodPost, path, []byte(body), asBob...); a.Status != owner || b.Status != other {
			t.Errorf("%s gives its owner %d, and another client %d", body, a.Status, b.Status)
		}
	}
	for _, id := range []string{"managed", "forwarded", "cut-managed", "cut-forwarded"} {
		for _, kind := range []string{`"type":"item_reference",`, "", `"type":"reasoning","summary":[],`} {
			check("/v1/responses", `{"input":[{`+kind+`"id":"`+id+`"}]}`, 200, 403)
		}
	}
	check("/v1/messages", `{"messages":[],"thread":{"type":"continue","previous_message_id":"`+thread+`"}}`, 200, 403)
	check("/v1/responses", `{"input":[{"type":"item_reference","id":"unknown"}]}`, 403, 403)
	if tenants, _ := kept.Tenants(t.Context()); slices.Contains(tenants, "held-key") {
		t.Errorf("the notes on items show among the tenants %v", tenants)
	}
	kept.Fail()
	check("/v1/responses", `{"input":[{"type":"reasoning","id":"unknown"}]}`, 200, 200)
}
