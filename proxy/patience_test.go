package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"winnow/config"
	"winnow/internal/testkit/storetest"
)

// A pipeListener is a network in memory, on which synctest can skip the waiting.
type pipeListener struct {
	net.Listener
	arrivals chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l.arrivals; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l.arrivals); return nil }

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l.arrivals <- far
	return near, nil
}

func serveOnPipes(t *testing.T, handler http.Handler) pipeListener {
	var ended sync.WaitGroup // a proxy may be closed only when no request is open
	held := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ended.Add(1)
		defer ended.Done()
		handler.ServeHTTP(w, r)
	})
	listener, server := pipeListener{arrivals: make(chan net.Conn)}, &http.Server{Handler: held, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		ended.Wait()
	})
	return listener
}

// streamOnPipes sends a request that fits its budget to an upstream that streams.
func streamOnPipes(t *testing.T, upstream func(send func(data string) error)) *http.Response {
	settings := config.Default()
	settings.Upstream = "http://upstream.test/v1"
	p, err := New(Options{Config: settings, Store: storetest.File(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	p.routing.byName[""].Transport.Proxy = nil
	p.routing.byName[""].Transport.DialContext = serveOnPipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		upstream(func(data string) error {
			_, _ = io.WriteString(w, "data: "+data+"\n\n")
			return http.NewResponseController(w).Flush()
		})
	})).dial

	client := http.Client{Transport: &http.Transport{DialContext: serveOnPipes(t, p).dial}}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://winnow.test/v1/chat/completions",
		strings.NewReader(`{"stream":true,"messages":[{"role":"user","content":"Think."}]}`))
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestModelMayBeSilentForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := streamOnPipes(t, func(send func(string) error) {
			for _, data := range []string{`"early"`, "[DONE]"} {
				time.Sleep(time.Hour)
				_ = send(data)
			}
		})
		defer reply.Body.Close()
		if body, err := io.ReadAll(reply.Body); err != nil || string(body) != "data: \"early\"\n\ndata: [DONE]\n\n" {
			t.Errorf("got %q, %v", body, err)
		}
	})
}

func TestClientThatStopsReadingIsLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, cancelled := time.Now(), make(chan struct{})
		reply := streamOnPipes(t, func(send func(string) error) {
			for send(`"more"`) == nil {
				time.Sleep(time.Second)
			}
			close(cancelled)
		})
		defer reply.Body.Close()
		<-cancelled
		if waited := time.Since(start); waited < 5*time.Minute || waited > 11*time.Minute {
			t.Errorf("the upstream call ended after %v", waited)
		}
	})
}
