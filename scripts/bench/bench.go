package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"winnow/internal/testkit/child"
)

// A bench is what all measures share.
type bench struct {
	corpus   corpus
	upstream *upstream
	bare     *child.Server
	client   *http.Client

	binary       string
	disk, memory string // folders; a store in memory does not wait for a sync
	log          *os.File
	made         int // names that have been given out
	closers      []func()
}

func newBench(ctx context.Context, paths []string) (b *bench, err error) {
	b = &bench{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}}
	for folder, parent := range map[*string]string{&b.disk: "", &b.memory: "/dev/shm"} {
		if *folder, err = os.MkdirTemp(parent, "winnow-bench"); err != nil {
			return b, err
		}
		b.closers = append(b.closers, func() { _ = os.RemoveAll(*folder) })
	}
	if b.log, err = os.Create(filepath.Join(b.disk, "log")); err != nil {
		return b, err
	}
	if b.corpus, err = readCorpus(ctx, paths); err != nil {
		return b, err
	}
	if b.binary, err = child.BuildWinnow(ctx, b.disk); err != nil {
		return b, err
	}
	if b.upstream, err = startUpstream(ctx); err != nil {
		return b, err
	}
	self, err := os.Executable()
	if err != nil {
		return b, err
	}
	if b.bare, err = child.Start(ctx, b.log, func(address string) []string { return []string{self, "-bare", address, b.upstream.url} }); err != nil {
		return b, err
	}
	b.closers = append(b.closers, b.bare.Stop)
	return b, nil
}

func (b *bench) close() {
	for _, closer := range slices.Backward(b.closers) {
		closer()
	}
}

func (b *bench) name() string {
	b.made++
	return fmt.Sprint("n", b.made)
}

// winnow starts a winnow on a store: a Redis URL, or a folder for a new file.
func (b *bench) winnow(ctx context.Context, store string, flags ...string) (*child.Server, error) {
	if strings.HasPrefix(store, "redis:") {
		return child.Winnow(ctx, b.binary, b.upstream.url+"/v1", store, b.log, flags...)
	}
	path := filepath.Join(store, b.name())
	server, err := child.Winnow(ctx, b.binary, b.upstream.url+"/v1", path, b.log, flags...)
	if err == nil {
		stop := server.Stop
		server.Stop = func() { stop(); _ = os.Remove(path) }
	}
	return server, err
}

// open sends a request. Winnow remembers nothing of one key for another.
func (b *bench) open(ctx context.Context, address, key string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	reply, err := b.client.Do(request)
	if err == nil && reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(reply.Body)
		return nil, errors.Join(fmt.Errorf("%s: %s", reply.Status, text), reply.Body.Close())
	}
	return reply, err
}

// time returns how long a request takes, to the last byte of its reply.
func (b *bench) time(ctx context.Context, address, key string, body []byte) (time.Duration, error) {
	start := time.Now()
	reply, err := b.open(ctx, address, key, body)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return time.Since(start), errors.Join(err, reply.Body.Close())
}
