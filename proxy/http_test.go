package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/sashabaranov/go-openai"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

const chatPath = "/v1/chat/completions"

func TestRequestWithinItsBudgetPassesByteForByte(t *testing.T) {
	const body = "{ \"messages\" : [ {\"role\":\"user\",\"content\":\"caf\\u00e9 \xff\"} ] ,\n\"seed\":9007199254740993,\"model\":\"new\"}\n"
	const reply = " {\"choices\" :[], \"x\":1.50}\n"
	upstream := NewUpstream(t, Script(Raw(201, "application/vendor", reply)))
	w := Start(t, upstream, nil)
	got := w.Do(http.MethodPost, chatPath+"?a=%2F", []byte(body), "X-Winnow-Conversation", "c", "X-Winnow-Other", "x", "X-Own", "kept")
	sent := upstream.Last()
	if string(sent.Body) != body || sent.URI != chatPath+"?a=%2F" || got.Status != 201 || string(got.Body) != reply {
		t.Errorf("sent %s %q, got %d %q", sent.URI, sent.Body, got.Status, got.Body)
	}
	for name := range sent.Header {
		if strings.HasPrefix(name, "X-Winnow") || name == "X-Forwarded-For" {
			t.Errorf("the upstream got %s", name)
		}
	}
	if sent.Header.Get("Authorization") != "Bearer "+Key || sent.Header.Get("X-Own") != "kept" {
		t.Errorf("the upstream got %v", sent.Header)
	}
	if in := got.Number("X-Winnow-Tokens-In"); in == 0 || in != got.Number("X-Winnow-Tokens-Sent") ||
		got.Header.Get("X-Winnow-Conversation") != "c" || got.Header.Get("X-Winnow-Policy") != "excerpt" {
		t.Errorf("the client got %v", got.Header)
	}
	if w.Stop(); strings.Count(w.Log(), `"tokens_sent":`) != 1 || strings.Contains(w.Log(), Key) {
		t.Errorf("the log says:\n%s", w.Log())
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	good := string(Chat{}.Encode(ToolRun(1, 1)))
	tests := []struct {
		name, body string
		header     []string
		status     int
		want       string
	}{
		{"empty", "", nil, 400, "empty"},
		{"cut off", good[:60], nil, 400, "not valid JSON"},
		{"bad message", `{"messages":[{"role":"user","content":"a\qb"}]}`, nil, 400, "offset 40"},
		{"bad envelope", `{"messages":[{"role":"user"}],"n":01}`, nil, 400, "not valid JSON"},
		{"two values", good + good, nil, 400, "follows"},
		{"deep", `{"messages":[],"x":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + "}", nil, 400, "depth"},
		{"large", good + strings.Repeat(" ", 3<<20), nil, 413, "max_body"},
		{"large once unpacked", gzipped(good + strings.Repeat(" ", 3<<20)), []string{"Content-Encoding", "gzip"}, 413, "max_body"},
		{"not gzip", good, []string{"Content-Encoding", "gzip"}, 400, "cannot be read"},
		{"long", string(Chat{}.Encode(ToolRun(60, 0))), nil, 413, "max_messages"},
		{"many values", `{"messages":[{"role":"user","content":[` + strings.Repeat("0,", 1<<20+9) + `0]}]}`, nil, 413, "JSON values"},
		{"policy", good, []string{"X-Winnow-Policy", "best"}, 400, `"best" is not one of`},
		{"budget", good, []string{"X-Winnow-Budget", "lots"}, 400, `"lots"`},
		{"negative budget", good, []string{"X-Winnow-Budget", "-5"}, 400, "-5"},
		{"conversation", good, []string{"X-Winnow-Conversation", strings.Repeat("c", 300)}, 400, "256"},
	}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) { c.MaxBody, c.MaxMessages = 3<<20, 100 })
	for _, tt := range tests {
		reply := w.Do(http.MethodPost, chatPath, []byte(tt.body), tt.header...)
		if failure := reply.Failure(); reply.Status != tt.status || !strings.Contains(failure.Message, tt.want) || failure.Type == "" {
			t.Errorf("%s: %d %.300s, want %d and %q", tt.name, reply.Status, reply.Body, tt.status, tt.want)
		}
	}
	if len(upstream.Take()) > 0 {
		t.Error("a bad request reached the upstream")
	}
}

func TestJSONThatMakesNoSenseIsForwarded(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(100))
	bodies := []string{
		`[]`, `null`, `{}`, `{"messages":null}`, `{"messages":"hi"}`, `{"messages":[]}`, `{"messages":[7]}`,
		`{"messages":[{"role":"narrator"}]}`, `{"messages":[{"role":"user","content":7}]}`, `{"messages":[],"messages":[]}`,
	}
	for _, body := range bodies {
		if reply := w.Do(http.MethodPost, chatPath, []byte(body), UncheckedHeader, "1"); reply.Status != 200 || string(upstream.Last().Body) != body {
			t.Errorf("%s: status %d, and the upstream got %s", body, reply.Status, upstream.Last().Body)
		}
	}
	if w.Stop(); strings.Count(w.Log(), `"unmanaged":"not_understood"`) != len(bodies) {
		t.Errorf("the log says:\n%s", w.Log())
	}
}

func TestTooManyBytesInFlightAreRefusedUntilSomeFinish(t *testing.T) {
	arrived, leave := make(chan struct{}), make(chan struct{})
	upstream := NewUpstream(t, Script(Reply{Handler: func(http.ResponseWriter, *http.Request) { close(arrived); <-leave }}, Reply{Text: "ok"}))
	w := Start(t, upstream, func(c *config.Config) { c.MaxBody, c.MaxInFlight = 1<<20, 1<<20 })
	body := append(Chat{}.Encode(ToolRun(1, 1)), bytes.Repeat([]byte(" "), 600<<10)...)
	first := make(chan Response)
	go func() { first <- w.Do(http.MethodPost, chatPath, body) }()
	<-arrived
	if reply := w.Do(http.MethodPost, chatPath, body); reply.Status != 503 || reply.Header.Get("Retry-After") == "" {
		t.Errorf("status %d: %s", reply.Status, reply.Body)
	}
	close(leave)
	<-first
	// The first handler may still be returning.
	whole := slices.Concat(body, bytes.Repeat([]byte(" "), 1<<20-len(body)))
	for tries := 0; w.Do(http.MethodPost, chatPath, whole).Status != 200; tries++ {
		if tries == 100 {
			t.Fatal("a body of exactly max_body is never served")
		}
	}
}

func TestTinyValuesCountForMoreThanTheirBytesInFlight(t *testing.T) {
	arrived, leave := make(chan struct{}), make(chan struct{})
	upstream := NewUpstream(t, Script(Reply{Handler: func(http.ResponseWriter, *http.Request) { close(arrived); <-leave }}, Reply{Text: "ok"}))
	w := Start(t, upstream, func(c *config.Config) { c.MaxBody, c.MaxInFlight = 2<<20, 8<<20 })
	small := Chat{}.Encode(ToolRun(1, 1))
	first := make(chan Response)
	go func() { first <- w.Do(http.MethodPost, chatPath, small) }()
	<-arrived
	for filling, want := range map[string]int{"  ": 200, "0,": 503} {
		body := slices.Concat([]byte(`{"extra":[`+strings.Repeat(filling, 600_000)+`0],`), small[1:])
		if reply := w.Do(http.MethodPost, chatPath, body); reply.Status != want {
			t.Errorf("filled with %q: status %d, want %d", filling, reply.Status, want)
		}
	}
	close(leave)
	<-first
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.String()
}

func TestCompression(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	packers := map[string]func([]byte) []byte{
		"gzip": func(body []byte) []byte { return []byte(gzipped(string(body))) },
		"zstd": func(body []byte) []byte { return encoder.EncodeAll(body, nil) },
	}
	eachDialect(t, func(t *testing.T, dialect Dialect) {
		packed := func(reply Reply) Reply {
			return Reply{Handler: func(w http.ResponseWriter, sent *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				_, _ = io.WriteString(w, gzipped(string(dialect.Render(reply, fmt.Sprint("r", sent.ContentLength), false))))
			}}
		}
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for name, pack := range packers {
			header := []string{"Content-Encoding", name, "Accept-Encoding", "gzip, br", UncheckedHeader, "1"}
			small := pack(dialect.Encode(ToolRun(1, 1)))
			upstream.SetModel(Script(packed(Reply{Text: "ok", PromptTokens: 4242})))
			reply := w.Do(http.MethodPost, Route(dialect, Prompt{}), small, header...)
			if sent := upstream.Last(); !bytes.Equal(sent.Body, small) || sent.Header.Get("Content-Encoding") != name || reply.Header.Get("Content-Encoding") != "gzip" {
				t.Errorf("%s: an untouched exchange changed: %v, %v", name, sent.Header, reply.Header)
			}

			seek := Seeker("step 2 line 3")
			upstream.SetModel(func(r *Request) Reply { return packed(seek(r)) })
			reply = w.Do(http.MethodPost, Route(dialect, Prompt{}), pack(dialect.Encode(ToolRun(20, 30))), header...)
			answer, err := dialect.Assemble(reply.Body, false)
			if err != nil || answer.Text != Output(2, 30) || reply.Header.Get("Content-Encoding")+upstream.Last().Header.Get("Content-Encoding") != "" {
				t.Errorf("%s: %v: %s", name, err, reply.Body)
			}
		}
		if w.Stop(); strings.Count(w.Log(), `"upstream_tokens":4242`) != 2 {
			t.Errorf("usage was not read from compressed replies:\n%s", w.Log())
		}
	})
}

func TestRoutes(t *testing.T) {
	tests := []struct {
		base, path, want string
		managed          bool
	}{
		{"/api/paas/v4/", chatPath + "?x=1", "/api/paas/v4/chat/completions?x=1", true},
		{"/openai/deployments/d?api-version=1", chatPath, "/openai/deployments/d/chat/completions?api-version=1", true},
		{"", "/openai/deployments/d/chat/completions?api-version=2", "/openai/deployments/d/chat/completions?api-version=2", true},
		{"/openai/v1?api-version=1", "/openai/responses?api-version=2", "/openai/responses?api-version=2", true},
		{"/openai/v1", "/openai/v1/responses", "/openai/v1/responses", true},
		{"/openai/v1", "/v1/responses", "/openai/v1/responses", true},
		{"/v1", "/w/team/v1/chat/completions", chatPath, true},
		{"/v1", "/v1/models/a%2Fb?x=%20;y", "/v1/models/a%2Fb?x=%20;y", false},
		{"/v1", "/v1/responses/compact", "/v1/responses/compact", false},
		{"/v1", "/w/team/v1/embeddings", "/v1/embeddings", false},
	}
	upstream := NewUpstream(t, nil)
	for _, tt := range tests {
		w := Start(t, upstream, func(c *config.Config) { c.Upstream, c.Budget = strings.TrimSuffix(upstream.URL, "/v1")+tt.base, 3000 })
		body := Chat{}.Encode(ToolRun(20, 30))
		if strings.Contains(tt.path, "responses") {
			body = Responses{}.Encode(ToolRun(20, 30))
		}
		reply := w.Do(http.MethodPost, tt.path, body)
		if sent := upstream.Last(); reply.Status != 200 || sent.URI != tt.want || bytes.Equal(sent.Body, body) == tt.managed {
			t.Errorf("%s on %s: status %d, reached %s with %d of %d bytes", tt.path, tt.base, reply.Status, sent.URI, len(sent.Body), len(body))
		}
	}
	w := Start(t, upstream, nil)
	for path, status := range map[string]int{"/chat/completions": 404, "/v1/%2e%2e/admin": 400} {
		if reply := w.Do(http.MethodPost, path, nil); reply.Status != status || reply.Failure().Message == "" {
			t.Errorf("%s: %d %s", path, reply.Status, reply.Body)
		}
	}
}

func TestUpgradePassesThrough(t *testing.T) {
	upstream := NewUpstream(t, Script(Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		line, _ := stream.ReadString('\n')
		_, _ = io.WriteString(conn, "echo "+line)
	}}))
	reply := Start(t, upstream, nil).Open(t.Context(), http.MethodGet, "/v1/responses", nil, "Connection", "Upgrade", "Upgrade", "websocket", UncheckedHeader, "1")
	defer reply.Body.Close()
	socket, ok := reply.Body.(io.ReadWriter)
	if !ok {
		t.Fatalf("status %d", reply.StatusCode)
	}
	_, _ = io.WriteString(socket, "hello\n")
	if line, _ := bufio.NewReader(socket).ReadString('\n'); line != "echo hello\n" {
		t.Errorf("got %q", line)
	}
}

func TestCodexIsToldToUseHTTPInPlaceOfAWebSocket(t *testing.T) {
	upstream := NewUpstream(t, nil)
	reply := Start(t, upstream, nil).Do(http.MethodGet, "/v1/responses", nil, "Connection", "Upgrade", "Upgrade", "websocket", "Originator", "codex_exec")
	if reply.Status != http.StatusUpgradeRequired || len(upstream.Take()) > 0 {
		t.Errorf("status %d: %s", reply.Status, reply.Body)
	}
}

func TestUnreachableUpstreamIsNamed(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	address := closed.Listener.Addr().(*net.TCPAddr).String()
	w := Start(t, &Upstream{URL: closed.URL + "/v1?key=secret"}, nil)
	closed.Close()
	for _, reply := range []Response{w.Post(Chat{}, ToolRun(1, 1)), w.Do(http.MethodGet, "/v1/models", nil)} {
		if message := reply.Failure().Message; reply.Status != 502 || !strings.Contains(message, address) ||
			!strings.Contains(message, "refused") || strings.Contains(message, "secret") {
			t.Errorf("status %d: %s", reply.Status, reply.Body)
		}
	}
}

func TestARequestThatTheUpstreamReadAndDroppedIsNotSentAgain(t *testing.T) {
	hangUp := Reply{Handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}
	upstream := NewUpstream(t, Script(Reply{Text: "first"}, hangUp, Reply{Text: "billed twice"}))
	w := Start(t, upstream, nil)
	w.Ask(Chat{}, ToolRun(1, 1))
	if reply := w.Post(Chat{}, ToolRun(2, 1), "Idempotency-Key", "k"); reply.Status != 502 || len(upstream.Take()) != 2 {
		t.Errorf("status %d: %s", reply.Status, reply.Body)
	}
}

func TestHeldKeyServesOnlyConfiguredClients(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) {
		c.UpstreamKey, c.Clients = "real", []config.Client{{Name: "ann", Keys: []string{Key, "next"}}}
	})
	for _, path := range []string{chatPath, "/v1/models", "/winnow/conversations"} {
		if reply := w.Do(http.MethodPost, path, nil, "Authorization", "Bearer real"); reply.Status != 401 || len(upstream.Take()) > 0 {
			t.Errorf("%s: status %d", path, reply.Status)
		}
	}
	w.Ask(Chat{}, ToolRun(1, 1), "X-Winnow-Conversation", "c")
	w.Do(http.MethodGet, "/v1/models", nil, "Authorization", "", "Api-Key", "next")
	sent := upstream.Take()
	if got := fmt.Sprint(sent[0].Header["Authorization"], sent[1].Header["Authorization"], sent[1].Header["Api-Key"]); got != "[Bearer real] [] [real]" {
		t.Errorf("the upstream got %s", got)
	}
	awaitStored(t, w, "c", ToolRun(1, 1), "Authorization", "Bearer next")
}

func TestGoOpenAIWorksAsAClient(t *testing.T) {
	settings := openai.DefaultConfig(Key)
	settings.BaseURL = Start(t, NewUpstream(t, Seeker("step 2 line 3")), Budget(3000)).URL + "/v1"
	client := openai.NewClientWithConfig(settings)
	request := openai.ChatCompletionRequest{Model: "gpt-4o"}
	for _, m := range TextRun(20, 30).Messages {
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: m.Role, Content: m.Text})
	}
	whole, err := client.CreateChatCompletion(t.Context(), request)
	if err != nil || whole.Choices[0].Message.Content != Output(2, 30) {
		t.Fatalf("got %+v, %v", whole, err)
	}
	stream, err := client.CreateChatCompletionStream(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var text strings.Builder
	for chunk, err := stream.Recv(); !errors.Is(err, io.EOF); chunk, err = stream.Recv() {
		if err != nil {
			t.Fatal(err)
		}
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
		}
	}
	if text.String() != Output(2, 30) {
		t.Errorf("the stream said %q", text.String())
	}
}
