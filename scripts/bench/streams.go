package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// A tap is an open stream.
type tap struct {
	next   chan<- struct{}
	body   io.ReadCloser
	reader *bufio.Reader
}

func (b *bench) tap(ctx context.Context, url, key string, prompt provider.Prompt) (*tap, error) {
	next := make(chan struct{})
	b.upstream.streams.Store("Bearer "+key, next)
	prompt.Stream = true
	reply, err := b.client.Open(ctx, http.MethodPost, url+"/v1"+b.dialect.Path(), b.encode(prompt), "Authorization", "Bearer "+key) //nolint:bodyclose // closeAll does
	if err != nil {
		return nil, err
	}
	t := &tap{next, reply.Body, bufio.NewReader(reply.Body)}
	return t, t.read()
}

// read waits for the next chunk.
func (t *tap) read() error {
	for {
		if line, err := t.reader.ReadSlice('\n'); err != nil || bytes.Contains(line, []byte(word)) {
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
	for i, url := range []string{b.upstream.url, b.bare.URL(), server.URL(), server.URL()} {
		t, err := b.tap(ctx, url, rand.Text(), []provider.Prompt{small, small, small, large}[i])
		if err != nil {
			return err
		}
		taps = append(taps, t)
	}
	times := make([][]time.Duration, len(taps))
	for n := range 20_000 {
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

// streams opens 200 streams at once, each of another history.
func (b *bench) streams(ctx context.Context, server *child.Server) error {
	taps := make([]*tap, 200)
	var group errgroup.Group
	for n := range taps {
		key, prompt := rand.Text(), b.corpus.sample(n, usualBytes).prompt(0)
		group.Go(func() (err error) {
			taps[n], err = b.tap(ctx, server.URL(), key, prompt)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	err := closeAll(taps)
	fmt.Printf("%-58s %6d MB at the peak\n", "memory with 200 streams of 400 KB", megabytes(server.PID, "VmHWM"))
	return err
}

// soak plays 10,000 conversations of two turns, both over their budget.
func (b *bench) soak(ctx context.Context, server *child.Server) error {
	fmt.Printf("%-58s", "memory after each 1,000 of 10,000 conversations, in MB")
	for thousand := range 10 {
		var group errgroup.Group
		group.SetLimit(8)
		for n := range 1000 {
			s, key := b.corpus.sample(thousand*1000+n, 50_000), rand.Text()
			group.Go(func() error {
				_, first := b.time(ctx, server, key, b.encode(s.prompt(1)))
				_, second := b.time(ctx, server, key, b.encode(s.prompt(0)))
				return errors.Join(first, second)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf(" %d", megabytes(server.PID, "RssAnon")) // mapped files are the kernel's to evict
	}
	fmt.Println()
	return nil
}

// megabytes reads a figure from a process's status, or gives -1.
func megabytes(pid int, name string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), name+":")
	kibibytes := 0
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return -1
	}
	return kibibytes * 1024 / 1e6
}
