package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
)

// A bench is what all measures share.
type bench struct {
	store    string // the location of the running measure's store
	corpus   corpus
	upstream *upstream
	bare     *child.Server
	client   provider.Client
	dialect  provider.Dialect

	ownKeys map[*child.Server]string // of peers that take no other

	binary string
	log    *os.File
}

func (b *bench) prepare(ctx context.Context, folder string, paths []string) error {
	var failures [4]error
	b.log, failures[0] = os.Create(filepath.Join(folder, "log"))
	b.corpus, failures[1] = readCorpus(ctx, paths)
	b.binary, failures[2] = child.BuildWinnow(ctx, folder)
	b.upstream, failures[3] = startUpstream()
	err := errors.Join(failures[:]...)
	if err == nil {
		b.bare, err = child.Start(ctx, b.log, func(address string) []string { return []string{"/proc/self/exe", "-bare", address, b.upstream.url} })
	}
	return err
}

// take runs a measure on a winnow and a store of its own.
func (b *bench) take(ctx context.Context, m measure) error {
	folder, err := os.MkdirTemp(map[string]string{inMemory: "/dev/shm"}[m.store], "winnow-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	b.store = filepath.Join(folder, "store.db")
	if m.store == onRedis {
		redis, err := child.Redis(ctx, b.log, folder)
		if err != nil {
			fmt.Println("Redis is not measured:", err)
			return nil
		}
		defer redis.Stop()
		b.store = "redis://" + redis.Address
	}
	server, err := child.Winnow(ctx, b.binary, b.upstream.url+"/v1", b.store, b.log, m.flags...)
	if err != nil {
		return err
	}
	defer server.Stop()
	fmt.Printf("\n%s in %s, with the store %s\n", m.name, b.dialect.Name(), m.store)
	return m.run(b, ctx, server)
}

// encode gives a request of Anthropic's the thinking and the moving cache marker that Claude Code's have.
func (b *bench) encode(prompt provider.Prompt) []byte {
	if b.dialect == (provider.Messages{}) {
		prompt = convert.WithThinking(prompt)
		prompt.Cache = "1h"
	}
	return b.dialect.Encode(prompt)
}

// time returns how long a request takes, to the last byte of its reply. Winnow
// remembers nothing of one key for another.
func (b *bench) time(ctx context.Context, server *child.Server, key string, body []byte) (time.Duration, error) {
	start := time.Now()
	_, err := b.client.Post(ctx, server.URL()+"/v1"+b.dialect.Path(), body, "Authorization", "Bearer "+cmp.Or(b.ownKeys[server], key))
	return time.Since(start), err
}
