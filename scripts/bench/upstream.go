package main

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"winnow/internal/testkit/provider"
)

// An upstream reads each request to its end and answers at once: checking it
// would add the same time to both sides of a ratio, and flatter winnow. A key
// that has a channel gets a stream: one chunk, and another for each value sent.
type upstream struct {
	delay   atomic.Int64      // nanoseconds to wait before a reply that is no stream
	replies map[string]canned // by path
	streams sync.Map          // a credential to its channel
}

// A canned reply is one word, whole and as the three parts of a stream.
type canned struct{ whole, opening, word, ending []byte }

const (
	word = " the"
	// waitedHeader has the nanoseconds that the upstream really waited.
	waitedHeader = "X-Bench-Waited"
)

func newUpstream() *upstream {
	u := &upstream{replies: map[string]canned{}}
	for _, dialect := range provider.Spoken {
		reply := provider.Reply{Text: word}
		events := bytes.SplitAfter(dialect.Render(reply, "chatcmpl-0123456789abcdef", true), []byte("\n\n"))
		at := slices.IndexFunc(events, func(event []byte) bool { return bytes.Contains(event, []byte(word)) })
		u.replies["/v1"+dialect.Path()] = canned{dialect.Render(reply, "r", false), slices.Concat(events[:at]...), events[at], slices.Concat(events[at+1:]...)}
	}
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	reply, known := u.replies[r.URL.Path]
	if !known { // winnow asks whether this is a local server
		http.NotFound(w, r)
		return
	}
	next, streams := u.streams.LoadAndDelete(r.Header.Get("Authorization"))
	if !streams {
		if start, delay := time.Now(), time.Duration(u.delay.Load()); delay > 0 {
			time.Sleep(delay)
			w.Header().Set(waitedHeader, strconv.Itoa(int(time.Since(start))))
		}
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
