package app_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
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
