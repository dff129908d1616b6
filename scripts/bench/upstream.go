package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"winnow/internal/testkit/provider"
)

// measured is the formats and endpoints. Gemini is measured once, as it is the same on Vertex.
var measured = append(slices.Clip(provider.Spoken), provider.Vertex{}, provider.Bedrock{})

// An upstream reads each request to its end and answers at once: checking it
// would add the same time to both sides of a ratio, and flatter winnow. A key
// that has a channel gets a stream: one chunk, and another for each value sent.
type upstream struct {
	delay   atomic.Int64      // nanoseconds to wait before a reply that is no stream
	replies map[string]canned // by replyKey
	streams sync.Map          // a credential to its channel
}

// A canned reply is a whole one, and one word as the three parts of a stream.
type canned struct {
	whole, opening, word, ending []byte
	streamType                   string
}

const (
	word = " the"
	// noRules is the whole reply. It also answers a request to propose rules.
	noRules = `{"rules":[]}`
	// waitedHeader has the nanoseconds that the upstream really waited.
	waitedHeader = "X-Bench-Waited"
)

func can(dialect provider.Dialect) canned {
	reply := provider.Reply{Text: word}
	c := canned{whole: dialect.Render(provider.Reply{Text: noRules}, "r", false), streamType: provider.StreamType(dialect)}
	stream := bufio.NewReader(bytes.NewReader(dialect.Render(reply, "chatcmpl-0123456789abcdef", true)))
	for {
		raw, text, err := provider.ReadEvent(dialect, stream)
		if err != nil || bytes.Contains(text, []byte(word)) {
			c.word = raw
			c.ending, _ = io.ReadAll(stream) // it is in memory
			return c
		}
		c.opening = append(c.opening, raw...)
	}
}

// replyKey returns a path's last segment, which neither winnow nor the bare proxy changes.
func replyKey(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return path[strings.LastIndexByte(path, '/'):]
}

func newUpstream() *upstream {
	u := &upstream{replies: map[string]canned{"/embeddings": {whole: []byte(`{"data":[]}`)}}}
	for _, dialect := range measured {
		for _, stream := range []bool{false, true} {
			u.replies[replyKey(provider.Route(dialect, provider.Prompt{Stream: stream}))] = can(dialect)
		}
	}
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	reply, known := u.replies[replyKey(r.URL.Path)]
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
	w.Header().Set("Content-Type", reply.streamType)
	_, _ = w.Write(reply.opening)
	for open := true; open; _, open = <-next.(chan struct{}) {
		_, _ = w.Write(reply.word)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = w.Write(reply.ending)
}
