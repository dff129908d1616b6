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
	url     string
	replies map[string]canned // by path
	streams sync.Map          // a credential to its channel
}

// A canned reply is one word, whole and as the three parts of a stream.
type canned struct{ whole, opening, word, ending []byte }

const word = " the"

func startUpstream() (u *upstream, err error) {
	u = &upstream{replies: map[string]canned{}}
	for _, dialect := range provider.Spoken {
		reply := provider.Reply{Text: word}
		events := bytes.SplitAfter(dialect.Render(reply, "chatcmpl-0123456789abcdef", true), []byte("\n\n"))
		at := slices.IndexFunc(events, func(event []byte) bool { return bytes.Contains(event, []byte(word)) })
		u.replies["/v1"+dialect.Path()] = canned{dialect.Render(reply, "r", false), slices.Concat(events[:at]...), events[at], slices.Concat(events[at+1:]...)}
	}
	u.url, _, err = provider.Serve(u) // until the process ends
	return u, err
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	reply := u.replies[r.URL.Path]
	next, streams := u.streams.LoadAndDelete(r.Header.Get("Authorization"))
	if !streams {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply.whole)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(reply.opening)
	for open := true; open; _, open = <-next.(chan struct{}) {
		_, _ = w.Write(reply.word)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = w.Write(reply.ending)
}
