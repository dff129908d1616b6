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
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"winnow/config"
	"winnow/internal/testkit/child"
	"winnow/replay/transcript"
)

func main() {
	var job job
	pflag.StringSliceVar(&job.policies, "policy", config.EvictingPolicies, "the policies")
	pflag.IntSliceVar(&job.budgets, "budget", []int{automatic, 4000, 16_000}, "the budgets; 0 is automatic mode")
	keep := pflag.Int("keep", config.Default().Keep, "winnow's setting for automatic mode; lower it to have short runs compacted")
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

	child.Main("sweep", func(ctx context.Context) error {
		if pflag.NArg() == 0 || job.fleet.size < 1 || slices.ContainsFunc(job.budgets, func(budget int) bool { return budget < 0 }) {
			return errors.New("name the transcripts to send, at least one replica, and no budget below 0")
		}
		return child.WithHarness(ctx, *binary, job.upstream(), func(h *child.Harness) error {
			job.fleet.start = func(ctx context.Context) (string, func(), error) {
				winnow, err := h.Serve(ctx, *store, "--log-level", "warn", "--keep", strconv.Itoa(*keep))
				if err != nil {
					return "", nil, err
				}
				return winnow.URL(), winnow.Stop, nil
			}
			return run(ctx, &job, pflag.Args())
		})
	})
}

func run(ctx context.Context, job *job, paths []string) error {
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
