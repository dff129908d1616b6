// Sweep sends recorded runs through a winnow serve that it starts, to an
// upstream that checks each request with a parser of its own.
//
//	go run ./scripts/sweep FILE...             every step of every run
//	go run ./scripts/sweep --needles FILE...   a value planted in every message
//
// It prints the counts, and fails if any check did.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/pflag"

	"winnow/config"
	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
	"winnow/replay/transcript"
)

func main() {
	var job job
	pflag.StringSliceVar(&job.policies, "policy", config.EvictingPolicies, "the policies")
	pflag.IntSliceVar(&job.budgets, "budget", []int{4000, 16_000}, "the budgets")
	pflag.IntVar(&job.recallEvery, "recall-every", 10, "recall an evicted message at about one step in this many; 0 for never")
	pflag.BoolVar(&job.needles, "needles", false, "ask for a planted value from every message, in place of the recorded steps")
	pflag.IntVar(&job.atLeast, "at-least", 0, "leave out runs of fewer tokens")
	pflag.BoolVar(&job.items, "items", false, "convert the runs to Responses items")
	pflag.BoolVar(&job.messages, "messages", false, "convert the runs to Anthropic's Messages, with thinking")
	pflag.StringVar(&job.model, "model", "gpt-4o", "the model to name; the upstream always counts as this default does")
	pflag.IntVar(&job.fleet.size, "replicas", 1, "how many winnows take turns")
	pflag.BoolVar(&job.restarts, "restart", false, "restart them halfway through each run")
	store := pflag.String("store", "", "their store (default: a new file)")
	binary := pflag.String("winnow", "", "the binary to run (default: build this module's)")
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, &job, *binary, *store, pflag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, job *job, binary, store string, paths []string) error {
	if len(paths) == 0 || job.fleet.size < 1 {
		return errors.New("name the transcripts to send, and at least one replica")
	}
	folder, err := os.MkdirTemp("", "winnow-sweep-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	if binary == "" {
		if binary, err = child.BuildWinnow(ctx, folder); err != nil {
			return err
		}
	}
	upstream, stop, err := provider.Serve(job.upstream())
	if err != nil {
		return err
	}
	defer stop()
	store = cmp.Or(store, filepath.Join(folder, "store.db"))
	job.fleet.start = func(ctx context.Context) (string, func(), error) {
		winnow, err := child.Winnow(ctx, binary, upstream+"/v1", store, os.Stderr, "--log-level", "warn")
		if err != nil {
			return "", nil, err
		}
		return winnow.URL(), winnow.Stop, nil
	}
	defer job.fleet.stop()
	if err := job.fleet.restart(ctx); err != nil {
		return err
	}
	results, swept, err := job.sweep(ctx, transcript.Source{Paths: paths})
	if err != nil {
		return err
	}
	fmt.Println(swept, "runs")
	return results.report(os.Stdout)
}
