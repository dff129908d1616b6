package main

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"

	"winnow/internal/testkit/provider"
)

// An upstream reads each request to its end and answers at once: checking it
// would add the same time to both sides of a ratio, and flatter winnow. A key
// that has a channel gets a stream: one chunk, and another for each value sent.
type upstream struct {
	url                          string
	whole, opening, word, ending []byte
	streams                      sync.Map // a credential to its channel
}

const word = " the"

func startUpstream(dialect provider.Dialect) (u *upstream, err error) {
	reply := provider.Reply{Text: word}
	events := bytes.SplitAfter(dialect.Render(reply, "chatcmpl-0123456789abcdef", true), []byte("\n\n"))
	at := slices.IndexFunc(events, func(event []byte) bool { return bytes.Contains(event, []byte(word)) })
	u = &upstream{whole: dialect.Render(reply, "r", false), opening: slices.Concat(events[:at]...), word: events[at], ending: slices.Concat(events[at+1:]...)}
	u.url, _, err = provider.Serve(u) // until the process ends
	return u, err
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	next, streams := u.streams.LoadAndDelete(r.Header.Get("Authorization"))
	if !streams {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(u.whole)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(u.opening)
	for open := true; open; _, open = <-next.(chan struct{}) {
		_, _ = w.Write(u.word)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = w.Write(u.ending)
}
