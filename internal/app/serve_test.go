package app_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

func status(t *testing.T, url string) int {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestShutdownLetsOpenStreamsFinish(t *testing.T) {
	stream := proxytest.Chat{}.Render(proxytest.Reply{Text: "a slow answer"}, "r", true)
	half, goOn := bytes.Index(stream, []byte("\n\n"))+2, make(chan struct{})
	upstream := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(stream[:half])
		_ = http.NewResponseController(w).Flush()
		<-goOn
		_, _ = w.Write(stream[half:])
	}}))
	settings := config.Default()
	settings.Upstream, settings.Store = upstream.URL, storetest.Path(t)
	winnow, err := app.New(t.Context(), app.Options{Config: settings})
	if err != nil {
		t.Fatal(err)
	}
	listeners, err := app.Listen(t.Context(), "127.0.0.1:0", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := app.Listen(t.Context(), "127.0.0.1:0", listeners.Main.Addr().String()); err == nil || !strings.Contains(err.Error(), "--admin-listen") {
		t.Errorf("a port in use gives %v", err)
	}
	ctx, signal := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- winnow.Serve(ctx, listeners) }()

	body := bytes.NewReader(proxytest.Chat{}.Encode(proxytest.Prompt{Messages: proxytest.Head(), Stream: true}))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+listeners.Main.Addr().String()+"/v1/chat/completions", body)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	reader := bufio.NewReader(reply.Body)
	first, _ := reader.ReadBytes('\n')

	signal()
	admin := "http://" + listeners.Admin.Addr().String()
	for status(t, admin+"/readyz") == http.StatusOK {
		time.Sleep(time.Millisecond)
	}
	if got := status(t, admin+"/healthz"); got != http.StatusOK {
		t.Errorf("/healthz gives %d while replies are open", got)
	}
	close(goOn)
	if rest, err := io.ReadAll(reader); err != nil || !bytes.Equal(slices.Concat(first, rest), stream) {
		t.Errorf("the stream ended with %v after %s", err, rest)
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestAStreamThatOutlastsShutdownEndsWithAnError(t *testing.T) {
	stream := proxytest.Chat{}.Render(proxytest.Reply{Text: "an endless answer"}, "r", true)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		unfinished, _, _ := bytes.Cut(stream, []byte(`"finish_reason":"stop"`))
		_, _ = w.Write(unfinished) // it stops within an event
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer upstream.Close()
	settings, log := config.Default(), &testenv.Log{}
	settings.Upstream, settings.Store, settings.Budget, settings.ShutdownTimeout = upstream.URL, storetest.Path(t), 3000, time.Millisecond
	winnow, err := app.New(t.Context(), app.Options{Config: settings, Logger: slog.New(slog.NewJSONHandler(log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	listeners, err := app.Listen(t.Context(), "127.0.0.1:0", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, signal := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- winnow.Serve(ctx, listeners) }()

	replies := map[string]io.Reader{}
	for name, tt := range map[string]struct {
		path  string
		steps int
	}{"relayed": {"/chat/completions", 1}, "joined": {"/chat/completions", 20}, "passed through": {"/completions", 1}} {
		prompt := proxytest.ToolRun(tt.steps, 30)
		prompt.Stream = true
		url := "http://" + listeners.Main.Addr().String() + "/v1" + tt.path
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(proxytest.Chat{}.Encode(prompt)))
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		replies[name] = reply.Body
	}
	signal()
	for name, reply := range replies {
		body, err := io.ReadAll(reply)
		events := strings.Split(strings.TrimSpace(string(body)), "\n\n")
		if err != nil || !strings.Contains(events[len(events)-1], `data: {"error":{"message":"winnow: the reply outlasted shutdown_timeout`) {
			t.Errorf("%s: the stream ended with %v after %s", name, err, body)
		}
	}
	if err := <-served; err != nil || strings.Count(log.String(), `"fault":"shutting_down`) != 3 || strings.Contains(log.String(), "hung up") {
		t.Errorf("%v; the log says:\n%s", err, log)
	}
}
