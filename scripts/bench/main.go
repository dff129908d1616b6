// Bench measures winnow serve beside a bare httputil.ReverseProxy, each in a
// process of its own on loopback, and prints ratios within that one run.
//
//	go run ./scripts/bench [-only warm,cold] [-formats chat] [-stores disk] [-winnow BINARY] [TRANSCRIPT...]
//
// Every winnow has default settings. Histories are cut from the transcripts, or
// generated if none are given. It needs Linux, and redis-server on the PATH for the
// Redis rows. The peers, headroom and litellm, are measured if they are on the PATH
// and there is no network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// The places of a store. One in memory does not wait for a sync.
const inMemory, onDisk, onRedis = "in memory", "on disk", "on Redis"

type measure struct {
	name      string
	store     string // "" if it needs no server
	run       func(*bench, context.Context, *child.Server) error
	part      *part // in place of run, for a table of jobs
	anyFormat bool  // the wire format makes no difference to it
}

var measures = []measure{
	{name: "warm", store: inMemory, run: (*bench).warm},
	{name: "warm", store: onDisk, run: (*bench).warm},
	{name: "warm", store: onRedis, run: (*bench).warm},
	{name: "slow", store: onDisk, run: (*bench).slow},
	{name: "cold", store: inMemory, run: (*bench).cold},
	{name: "large", store: inMemory, run: (*bench).large},
	{name: "chunks", store: inMemory, run: (*bench).chunks},
	{name: "streams", store: onDisk, run: (*bench).streams},
	{name: "size", store: onDisk, run: (*bench).size},
	{name: "size", store: onDisk, run: (*bench).sizeOfWholeRuns},
	{name: "parts", store: onDisk, run: (*bench).parts},
	{name: "bodies", store: onDisk, run: (*bench).bodies},
	{name: "replay", run: (*bench).replay},
	{name: "delete", store: onDisk, run: (*bench).deleteUser, anyFormat: true},
	{name: "delete", store: onRedis, run: (*bench).deleteUser, anyFormat: true},
	{name: "conversations", store: onDisk, part: &conversationJobs, anyFormat: true},
	{name: "conversations", store: onRedis, part: &conversationJobs, anyFormat: true},
	{name: "workspaces", store: onDisk, part: &workspaceJobs, anyFormat: true},
	{name: "workspaces", store: onRedis, part: &workspaceJobs, anyFormat: true},
	{name: "runs", store: onDisk, part: &runJobs, anyFormat: true},
	{name: "runs", store: onRedis, part: &runJobs, anyFormat: true},
	{name: "lines", run: (*bench).lines, anyFormat: true},
	{name: "shapes", store: inMemory, run: (*bench).shapes},
	{name: "peers", store: inMemory, run: (*bench).peers},
	{name: "soak", store: onDisk, run: (*bench).soak},
}

var scale = flag.Float64("scale", 1, "multiplies the counts and the largest sizes; below 1, for a quick look, the figures do not compare")

// scaled returns a count or a size under -scale.
func scaled(n int) int { return max(int(*scale*float64(n)), 1) }

func main() {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	names = slices.Compact(names)
	only := flag.String("only", strings.Join(names, ","), "the measures to run")
	formats := flag.String("formats", "", "the wire formats and endpoints to measure (default: all)")
	stores := flag.String("stores", "", "the stores to measure, of memory, disk and Redis (default: all)")
	binary := flag.String("winnow", "", "the binary to measure (default: build this module's)")
	bare := flag.String("bare", "", "be the bare proxy, on this address, for the upstream that is the argument")
	flag.Parse()
	child.Main("bench", func(ctx context.Context) error {
		if *bare != "" {
			return serveBare(ctx, *bare, flag.Arg(0))
		}
		chosen, badMeasure := pick(measures, "-only", *only, func(m measure) string { return m.name })
		dialects, badFormat := pick(measured, "-formats", *formats, provider.Dialect.Name)
		places, badStore := pick([]string{inMemory, onDisk, onRedis}, "-stores", *stores, func(place string) string { return strings.Fields(place)[1] })
		if err := errors.Join(badMeasure, badFormat, badStore); err != nil {
			return err
		}
		chosen = slices.DeleteFunc(chosen, func(m measure) bool { return m.store != "" && !slices.Contains(places, m.store) })
		b := &bench{client: provider.NewClient("", ""), upstream: newUpstream()}
		return child.WithHarness(ctx, *binary, b.upstream, func(h *child.Harness) error {
			b.Harness = h
			return b.run(ctx, chosen, dialects, flag.Args())
		})
	})
}

// pick returns the items that a flag's list names, or all if that is empty.
func pick[T any](all []T, flagName, list string, name func(T) string) ([]T, error) {
	if list == "" {
		return all, nil
	}
	wanted := strings.Split(list, ",")
	for _, want := range wanted {
		if !slices.ContainsFunc(all, func(item T) bool { return name(item) == want }) {
			return nil, fmt.Errorf("%s: there is no %q", flagName, want)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !slices.Contains(wanted, name(item)) }), nil
}

func serveBare(ctx context.Context, address, upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	server := http.Server{Addr: address, Handler: httputil.NewSingleHostReverseProxy(target), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // the process is ending
	return server.ListenAndServe()
}

func median(times []time.Duration) time.Duration { return quantile(times, 0.5) }

func quantile(times []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)-1))]
}

func report(name string, own, against time.Duration) {
	fmt.Printf("%-58s %9.3f ms / %9.3f ms = %5.2fx\n", name, own.Seconds()*1000, against.Seconds()*1000, float64(own)/float64(against))
}

func reportSize(name string, own, against int) {
	fmt.Printf("%-58s %9.1f MB / %9.1f MB = %5.2fx\n", name, float64(own)/1e6, float64(against)/1e6, float64(own)/float64(against))
}
