package main

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"winnow/internal/testkit/child"
)

const (
	wholeReply = `{"id":"r","choices":[{"index":0,"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}]}`
	textChunk  = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1700000000,"model":"gpt-4o",` +
		`"system_fingerprint":"fp_0123456789","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
	lastChunks = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
)

// An upstream reads each request to its end and answers at once. A key that has
// a channel gets a stream instead: one chunk, and another for each value sent.
type upstream struct {
	url, address string

	mu      sync.Mutex
	streams map[string]chan struct{}
}

func startUpstream(ctx context.Context) (*upstream, error) {
	listener, err := child.Listen(ctx)
	if err != nil {
		return nil, err
	}
	u := &upstream{url: "http://" + listener.Addr().String(), address: listener.Addr().String(), streams: map[string]chan struct{}{}}
	server := &http.Server{Handler: u, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // until the process ends
	return u, nil
}

// stream makes the next reply to a key a stream, which ends when the result is closed.
func (u *upstream) stream(key string) chan<- struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.streams["Bearer "+key] = make(chan struct{})
	return u.streams["Bearer "+key]
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	u.mu.Lock()
	next := u.streams[r.Header.Get("Authorization")]
	delete(u.streams, r.Header.Get("Authorization"))
	u.mu.Unlock()
	if next == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, wholeReply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for open := true; open; _, open = <-next {
		_, _ = io.WriteString(w, textChunk)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = io.WriteString(w, lastChunks)
}
