package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
)

// The figures of a process's memory. What it holds leaves out mapped files, which
// are the kernel's to evict.
const peak, held = "VmHWM", "RssAnon"

// memory returns one figure in bytes, or -1 if the process has ended.
func memory(server *child.Server, name string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID))
	_, rest, _ := strings.Cut(string(status), name+":")
	kibibytes := 0
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return -1
	}
	return kibibytes * 1024
}

func reportPeak(name string, server *child.Server) {
	if bytes := memory(server, peak); bytes < 0 {
		fmt.Printf("%-58s winnow has died\n", name)
	} else {
		fmt.Printf("%-58s %9d MB at the peak\n", name, bytes/1e6)
	}
}

// streams opens 200 streams at once, each of another history.
func (b *bench) streams(ctx context.Context, server *child.Server) error {
	taps := make([]*tap, scaled(200))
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
	reportPeak(fmt.Sprintf("memory with %d streams of 400 KB", len(taps)), server)
	return err
}

// soak plays 10,000 conversations of two turns, both over the window of their model.
func (b *bench) soak(ctx context.Context, server *child.Server) error {
	batch := scaled(1000)
	fmt.Printf("%-58s", fmt.Sprintf("memory after each %d of %d conversations, in MB", batch, 10*batch))
	for round := range 10 {
		var group errgroup.Group
		group.SetLimit(8)
		for n := range batch {
			s, key := b.corpus.sample(round*batch+n, 50_000), rand.Text()
			s.head.Model = "gpt-4"
			group.Go(func() error {
				_, first := b.time(ctx, server, key, b.encode(s.prompt(1)))
				_, second := b.time(ctx, server, key, b.encode(s.prompt(0)))
				return errors.Join(first, second)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf(" %d", memory(server, held)/1e6)
	}
	fmt.Println()
	return nil
}

// parts sends one message of 3 million empty parts, which are few bytes and many values.
func (b *bench) parts(ctx context.Context, server *child.Server) error {
	small := b.dialect.Encode(provider.Prompt{Messages: []provider.Message{{Role: "user", Text: "PARTS"}}})
	if _, err := b.post(ctx, server, "key", small); err != nil { // it loads the tokenizer
		return err
	}
	parts := scaled(3_000_000)
	body := []byte(strings.Replace(string(small), `"PARTS"`, "["+strings.Repeat("{},", parts-1)+"{}]", 1))
	before, start := memory(server, peak), time.Now()
	reply, err := b.post(ctx, server, "key", body)
	if reply.Status == 0 {
		return err
	}
	took := time.Since(start)
	reportSize(fmt.Sprintf("memory added by %d empty parts / their body", parts), memory(server, peak)-before, len(body))
	fmt.Printf("  the answer is %d after %d ms\n", reply.Status, took.Milliseconds())
	return nil
}

// bodies sends eight bodies of 60 MiB at once, each with a key of its own.
func (b *bench) bodies(ctx context.Context, server *child.Server) error {
	prompt := proxytest.ToolRun(0, 0)
	for step, total := 1, 0; total < scaled(60<<20); step++ {
		unit := proxytest.ToolStep(step, 1000)
		prompt.Messages, total = append(prompt.Messages, unit...), total+size(unit)
	}
	body := b.encode(prompt)
	statuses := make([]int, 8)
	var group sync.WaitGroup
	for i := range statuses {
		group.Go(func() {
			reply, _ := b.post(ctx, server, rand.Text(), body) // a refusal is a result here, and a broken connection is 0
			statuses[i] = reply.Status
		})
	}
	group.Wait()
	reportPeak(fmt.Sprintf("memory with eight bodies of %d MiB at once", len(body)>>20), server)
	fmt.Println("  the answers are", statuses)
	return nil
}
