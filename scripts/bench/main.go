// Bench measures winnow serve beside a bare httputil.ReverseProxy, each in a
// process of its own on loopback, and prints ratios within that one run.
//
//	go run ./scripts/bench [-only warm,cold] [-formats chat] [TRANSCRIPT...]
//
// Histories are cut from the transcripts, or generated if none are given. It
// needs Linux, and redis-server on the PATH for the Redis row. The peers, headroom
// and litellm, are measured if they are on the PATH and there is no network.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// The places of a store. One in memory does not wait for a sync.
const inMemory, onDisk, onRedis = "in memory", "on disk", "on Redis"

type measure struct {
	name, store string
	run         func(*bench, context.Context, *child.Server) error
	flags       []string
}

var measures = []measure{
	{"warm", inMemory, (*bench).warm, nil},
	{"warm", onDisk, (*bench).warm, nil},
	{"warm", onRedis, (*bench).warm, nil},
	{"size", onDisk, (*bench).size, nil},
	{"cold", inMemory, (*bench).cold, nil},
	{"large", inMemory, (*bench).large, nil},
	{"chunks", inMemory, (*bench).chunks, nil},
	{"streams", onDisk, (*bench).streams, nil},
	{"shapes", inMemory, (*bench).shapes, nil},
	{"peers", inMemory, (*bench).peers, nil},
	{"soak", onDisk, (*bench).soak, []string{"--budget", "8000"}},
}

func main() {
	only := flag.String("only", "", "the measures to run: warm, size, cold, large, chunks, streams, shapes, peers, soak")
	formats := flag.String("formats", "chat,responses,anthropic", "the wire formats to measure")
	bare := flag.String("bare", "", "be the bare proxy, on this address, for the upstream that is the argument")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *bare != "" {
		err = serveBare(*bare, flag.Arg(0))
	} else {
		err = run(ctx, *only, *formats, flag.Args())
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func serveBare(address, upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	server := http.Server{Addr: address, Handler: httputil.NewSingleHostReverseProxy(target), ReadHeaderTimeout: time.Minute}
	return server.ListenAndServe()
}

func run(ctx context.Context, only, formats string, paths []string) error {
	chosen := slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return only != "" && !slices.Contains(strings.Split(only, ","), m.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("-only %q names no measure", only)
	}
	dialects := slices.DeleteFunc(slices.Clone(provider.Spoken), func(d provider.Dialect) bool { return !slices.Contains(strings.Split(formats, ","), d.Name()) })
	if len(dialects) == 0 {
		return fmt.Errorf("-formats %q names no format", formats)
	}
	b := &bench{client: provider.NewClient("", "")}
	folder, err := os.MkdirTemp("", "winnow-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := b.prepare(ctx, folder, paths); err != nil {
		return err
	}
	defer b.bare.Stop()
	for _, m := range chosen {
		for _, b.dialect = range dialects {
			if err := b.take(ctx, m); err != nil {
				return fmt.Errorf("%s in %s: %w", m.name, b.dialect.Name(), err)
			}
		}
	}
	return nil
}

func median(times []time.Duration) time.Duration { return quantile(times, 0.5) }

func quantile(times []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)-1))]
}

func report(name string, own, against time.Duration) {
	fmt.Printf("%-58s %9.3f ms / %9.3f ms = %5.2fx\n", name, own.Seconds()*1000, against.Seconds()*1000, float64(own)/float64(against))
}
