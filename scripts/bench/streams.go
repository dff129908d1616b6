package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// A tap is an open stream.
type tap struct {
	next    chan<- struct{}
	body    io.ReadCloser
	reader  *bufio.Reader
	dialect provider.Dialect
}

func (b *bench) tap(ctx context.Context, url, key string, prompt provider.Prompt) (*tap, error) {
	next := make(chan struct{})
	b.upstream.streams.Store("Bearer "+key, next)
	prompt.Stream = true
	reply, err := b.client.Open(ctx, http.MethodPost, url+provider.Route(b.dialect, prompt), b.encode(prompt), "Authorization", "Bearer "+key) //nolint:bodyclose // closeAll does
	if err != nil {
		return nil, err
	}
	t := &tap{next, reply.Body, bufio.NewReader(reply.Body), b.dialect}
	return t, t.read()
}

// read waits for the next chunk.
func (t *tap) read() error {
	for {
		if _, text, err := provider.ReadEvent(t.dialect, t.reader); err != nil || bytes.Contains(text, []byte(word)) {
			return err
		}
	}
}

func closeAll(taps []*tap) (err error) {
	for _, t := range taps {
		close(t.next)
		_, unread := io.Copy(io.Discard, t.reader)
		err = errors.Join(err, unread, t.body.Close())
	}
	return err
}

// chunks times single chunks, from the upstream's write to the client's read.
func (b *bench) chunks(ctx context.Context, server *child.Server) error {
	small, large := b.corpus.sample(1, 20_000).prompt(0), b.corpus.sample(1, 2*usualBytes).prompt(0)
	var taps []*tap
	for i, url := range []string{b.Upstream, b.bare.URL(), server.URL(), server.URL()} {
		t, err := b.tap(ctx, url, rand.Text(), []provider.Prompt{small, small, small, large}[i])
		if err != nil {
			return err
		}
		taps = append(taps, t)
	}
	times := make([][]time.Duration, len(taps))
	for n := range 4 * scaled(5000) {
		i := (n + n/len(taps)) % len(taps) // each follows each
		start := time.Now()
		taps[i].next <- struct{}{}
		if err := taps[i].read(); err != nil {
			return err
		}
		times[i] = append(times[i], time.Since(start))
	}
	added := func(i int) time.Duration { return median(times[i]) - median(times[0]) }
	report("delay added to a chunk, request untouched / bare", added(2), added(1))
	report("delay added to a chunk, watching for recalls / bare", added(3), added(1))
	return closeAll(taps)
}
