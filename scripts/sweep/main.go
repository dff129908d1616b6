// Sweep sends recorded runs through a winnow serve that it starts, to an
// upstream that checks each request with a parser of its own.
//
//	go run ./scripts/sweep FILE...             every step of every run
//	go run ./scripts/sweep --needles FILE...   a value planted in every message
//
// It prints the counts, and fails if any check did.
package main

import (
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
	binary := pflag.String("winnow", "", "the binary to run (default: build this module's)")
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, &job, *binary, pflag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, job *job, binary string, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name the transcripts to send")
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
	winnow, err := child.Winnow(ctx, binary, upstream+"/v1", filepath.Join(folder, "store.db"), os.Stderr, "--log-level", "error")
	if err != nil {
		return err
	}
	defer winnow.Stop()
	job.client = provider.NewClient(winnow.URL(), "sweep")

	results, swept, err := job.sweep(ctx, transcript.Source{Paths: paths})
	if err != nil {
		return err
	}
	fmt.Println(swept, "runs")
	return results.report(os.Stdout)
}
