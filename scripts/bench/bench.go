package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
)

// A bench is what all measures share.
type bench struct {
	*child.Harness
	corpus   corpus
	upstream *upstream
	bare     *child.Server
	client   provider.Client

	// Of the measure under way:
	dialect     provider.Dialect
	storeFolder string
	ownKeys     map[*child.Server]string // of peers that take no other
}

func (b *bench) run(ctx context.Context, chosen []measure, dialects []provider.Dialect, paths []string) (err error) {
	if b.corpus, err = readCorpus(ctx, paths); err != nil {
		return err
	}
	// The log outlasts a failure, so that it can tell the cause.
	if b.Log, err = os.CreateTemp("", "winnow-bench-*.log"); err != nil {
		return err
	}
	b.bare, err = child.Start(ctx, b.Log, func(address string) []string { return []string{"/proc/self/exe", "-bare", address, b.Upstream} })
	if err != nil {
		return err
	}
	defer b.bare.Stop()
	for _, m := range chosen {
		for _, b.dialect = range dialects {
			if err := b.take(ctx, m); err != nil {
				return fmt.Errorf("%s in %s: %w; the servers' log is %s", m.name, b.dialect.Name(), err, b.Log.Name())
			}
			if m.anyFormat {
				break
			}
		}
	}
	return os.Remove(b.Log.Name())
}

// take runs a measure, on a winnow and a store of its own if it needs them.
func (b *bench) take(ctx context.Context, m measure) error {
	title := m.name
	if !m.anyFormat {
		title += " in " + b.dialect.Name()
	}
	if m.store == "" {
		fmt.Printf("\n%s\n", title)
		return m.run(b, ctx, nil)
	}
	fmt.Printf("\n%s, with the store %s\n", title, m.store)
	if _, err := exec.LookPath("redis-server"); err != nil && m.store == onRedis {
		fmt.Println("Redis is not measured:", err)
		return nil
	}
	if m.part != nil {
		return b.growth(ctx, m.part, m.store)
	}
	folder, store, remove, err := b.newStore(ctx, m.store)
	if err != nil {
		return err
	}
	defer remove()
	server, err := b.Serve(ctx, store)
	if err != nil {
		return err
	}
	defer server.Stop()
	b.storeFolder = folder
	return m.run(b, ctx, server)
}

// newStore makes an empty store in a folder of its own, and returns its name for --store.
func (b *bench) newStore(ctx context.Context, place string) (folder, store string, remove func(), err error) {
	if folder, err = os.MkdirTemp(map[string]string{inMemory: "/dev/shm"}[place], "winnow-bench"); err != nil {
		return "", "", nil, err
	}
	removeFolder := func() { _ = os.RemoveAll(folder) } // it is a temporary one
	if place != onRedis {
		return folder, filepath.Join(folder, "store.db"), removeFolder, nil
	}
	redis, err := child.Redis(ctx, b.Log, folder)
	if err != nil {
		removeFolder()
		return "", "", nil, err
	}
	return folder, "redis://" + redis.Address, func() { redis.Stop(); removeFolder() }, nil
}

// encode gives a request of Anthropic's the thinking and the moving cache marker that Claude Code's have,
// and one of Gemini's its signatures.
func (b *bench) encode(prompt provider.Prompt) []byte {
	if provider.IsMessages(b.dialect) {
		prompt = convert.WithThinking(prompt)
		prompt.Cache = "1h"
	}
	if provider.IsGemini(b.dialect) {
		prompt = convert.WithThinking(prompt)
		for i, m := range prompt.Messages {
			if m.Role == "assistant" {
				prompt.Messages[i].Signature = "c2lnbmF0dXJl"
			}
		}
	}
	return b.dialect.Encode(prompt)
}

// post sends a body. winnow remembers nothing of one key for another.
func (b *bench) post(ctx context.Context, server *child.Server, key string, body []byte, header ...string) (provider.Response, error) {
	header = append([]string{"Authorization", "Bearer " + cmp.Or(b.ownKeys[server], key)}, header...)
	return b.client.Post(ctx, server.URL()+provider.Route(b.dialect, provider.Prompt{}), body, header...)
}

// time returns how long a request takes, to the last byte of its reply, less what
// the upstream waited on purpose.
func (b *bench) time(ctx context.Context, server *child.Server, key string, body []byte) (time.Duration, error) {
	start := time.Now()
	reply, err := b.post(ctx, server, key, body)
	return time.Since(start) - time.Duration(reply.Number(waitedHeader)), err
}
