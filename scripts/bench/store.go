package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/proxytest"
)

// size plays the warm measure's load, and compares the store's files with the last
// request of each conversation.
func (b *bench) size(ctx context.Context, server *child.Server) error {
	return b.sizeAfter(ctx, server, scaled(60), warmTurns)
}

// sizeOfWholeRuns is size for conversations that are played from their first turn.
func (b *bench) sizeOfWholeRuns(ctx context.Context, server *child.Server) error {
	return b.sizeAfter(ctx, server, scaled(20), math.MaxInt)
}

func (b *bench) sizeAfter(ctx context.Context, server *child.Server, conversations, turns int) error {
	histories, requests := 0, 0
	for n := range conversations {
		s, key := b.corpus.sample(n, usualBytes), rand.Text()
		var body []byte
		for less := min(turns, len(s.units)); less >= 0; less-- {
			body, requests = b.encode(s.prompt(less)), requests+1
			if _, err := b.post(ctx, server, key, body); err != nil {
				return err
			}
		}
		histories += len(body)
	}
	running, err := bytesIn(b.storeFolder)
	if err != nil {
		return err
	}
	reportSize(fmt.Sprintf("the store's files after %d requests / their histories", requests), running, histories)
	server.Stop()
	stopped, err := bytesIn(b.storeFolder)
	reportSize("  after a shutdown", stopped, histories)
	return err
}

func bytesIn(folder string) (total int, err error) {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		total += int(info.Size())
	}
	return total, err
}

// deleteUser times the deletion of an end user with 1,000 conversations, first
// alone in the store and then among 20,000 of the same tenant.
func (b *bench) deleteUser(ctx context.Context, server *child.Server) error {
	own := scaled(1000)
	alone, err := b.timeDeletion(ctx, server, "first", own)
	if err != nil {
		return err
	}
	for other := range 19 {
		if err := b.converse(ctx, server, fmt.Sprint("other-", other), own); err != nil {
			return err
		}
	}
	among, err := b.timeDeletion(ctx, server, "second", own)
	if err == nil {
		report(fmt.Sprintf("deleting %d conversations among %d / among %[1]d", own, 20*own), among, alone)
	}
	return err
}

const tenantKey = "tenant"

// converse stores short conversations of one end user.
func (b *bench) converse(ctx context.Context, server *child.Server, user string, conversations int) error {
	var group errgroup.Group
	group.SetLimit(8)
	for n := range conversations {
		group.Go(func() error {
			prompt := proxytest.ToolRun(2, 10)
			prompt.Messages[1].Text = fmt.Sprint("Task ", n, " of ", user)
			_, err := b.post(ctx, server, tenantKey, b.encode(prompt), "X-Winnow-User", user, "X-Winnow-Conversation", fmt.Sprint("c", n))
			return err
		})
	}
	return group.Wait()
}

func (b *bench) timeDeletion(ctx context.Context, server *child.Server, user string, conversations int) (time.Duration, error) {
	if err := b.converse(ctx, server, user, conversations); err != nil {
		return 0, err
	}
	header := []string{"Authorization", "Bearer " + tenantKey, "X-Winnow-User", user}
	listed := func() (int, error) {
		reply, err := b.client.Do(ctx, http.MethodGet, server.URL()+"/winnow/conversations", nil, header...)
		return bytes.Count(reply.Body, []byte(`"id"`)), err
	}
	// A reply does not wait for all writes, and those must not count as the deletion's time.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if stored, err := listed(); stored == conversations {
			break
		} else if err != nil || time.Now().After(deadline) {
			return 0, errors.Join(err, fmt.Errorf("%d of %d conversations were stored", stored, conversations))
		}
	}
	start := time.Now()
	if _, err := b.client.Do(ctx, http.MethodDelete, server.URL()+"/winnow/users/"+user, nil, header...); err != nil {
		return 0, err
	}
	took := time.Since(start)
	left, err := listed()
	if left > 0 {
		err = fmt.Errorf("%d conversations are left after the deletion", left)
	}
	return took, err
}
