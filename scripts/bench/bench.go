package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// A bench is what all measures share.
type bench struct {
	corpus   corpus
	upstream *upstream
	bare     *child.Server
	client   provider.Client
	dialect  provider.Dialect

	binary       string
	disk, memory string // folders; a store in memory does not wait for a sync
	log          *os.File
	made         int // names that have been given out
	closers      []func()
}

func newBench(ctx context.Context, paths []string) (b *bench, err error) {
	b = &bench{client: provider.NewClient("", ""), dialect: provider.Chat{}}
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
	if b.upstream, err = startUpstream(b.dialect); err != nil {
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

// time returns how long a request takes, to the last byte of its reply. Winnow
// remembers nothing of one key for another.
func (b *bench) time(ctx context.Context, server *child.Server, key string, body []byte) (time.Duration, error) {
	start := time.Now()
	_, err := b.client.Post(ctx, server.URL()+"/v1"+b.dialect.Path(), body, "Authorization", "Bearer "+key)
	return time.Since(start), err
}
