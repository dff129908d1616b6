package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"winnow/replay/transcript"
	"winnow/scorer"
)

type trainFlags struct {
	out   string
	input inputFlags
}

func trainCommand() *cobra.Command {
	var given trainFlags
	cmd := &cobra.Command{
		Use:   "train [FILE | FOLDER | -]... --out FILE",
		Short: "Learn from your own sessions what is worth keeping in a prompt",
		Long: `Train the small models that choose what stays in a prompt. The policies "excerpt" and "lre" use them.
Training needs no labels, because a finished run shows what the agent went on to use.

The command first holds back a fifth of the tasks as a test. It prints the AUC on that test (0.5 is
chance, 1 is perfect) for the new weights and for the weights that ship with winnow. It then trains
on all runs, and writes the weights to a file. Pass that file to other commands as --weights.

The inputs are the same as for winnow replay.
A bad record is reported and left out, and the exit status is then 1.`,
		Example: `  winnow train logs/ --out weights.json
  winnow train --store redis://localhost:6379 --out weights.json
  winnow serve --upstream https://api.openai.com/v1 --weights weights.json`,
		RunE: given.run,
	}
	cmd.Flags().StringVar(&given.out, "out", "", "the weights file to write")
	given.input.add(cmd.Flags())
	return cmd
}

func (f *trainFlags) run(cmd *cobra.Command, paths []string) error {
	// Made first, so that a wrong path fails before the work.
	draft, err := f.createDraft(paths)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	return f.input.read(cmd, paths, func(runs *transcript.Set) error {
		weights, report, err := train(cmd.Context(), runs)
		if err != nil {
			return err
		}
		data, err := weights.Marshal()
		if err != nil {
			return err
		}
		_, err = draft.Write(data)
		err = errors.Join(err, draft.Close()) // it stays private, as it holds words from the logs
		if err == nil {
			err = os.Rename(draft.Name(), f.out)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", f.out, err)
		}
		return writeTrainReport(cmd.OutOrStdout(), report, f.out)
	})
}

// createDraft opens the file that will replace f.out, so that a reader never
// sees half of one.
func (f *trainFlags) createDraft(inputs []string) (*os.File, error) {
	if f.out == "" {
		return nil, errors.New("--out must name the weights file to write")
	}
	if old, err := os.Stat(f.out); err == nil {
		if !old.Mode().IsRegular() {
			return nil, fmt.Errorf("--out %s is not a regular file", f.out)
		}
		for _, path := range append([]string{f.input.store}, inputs...) {
			if input, err := os.Stat(path); err == nil && os.SameFile(old, input) {
				return nil, fmt.Errorf("--out %s is also an input, and would be lost", f.out)
			}
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(f.out), ".weights-*.tmp")
	if err != nil {
		return nil, fmt.Errorf("--out %s cannot be written: %w", f.out, errors.Unwrap(err))
	}
	return draft, nil
}

func train(ctx context.Context, runs *transcript.Set) (*scorer.Weights, scorer.Report, error) {
	var trainer scorer.Trainer
	for _, err := range transcript.Map(ctx, runs, func(run *transcript.Run) struct{} {
		trainer.Add(run.History, run.Group)
		return struct{}{}
	}) {
		if err != nil {
			return nil, scorer.Report{}, err
		}
	}
	return trainer.Fit(ctx)
}

func writeTrainReport(out io.Writer, report scorer.Report, path string) error {
	figure := func(auc float64) string {
		if math.IsNaN(auc) {
			return "-"
		}
		return fmt.Sprintf("%.3f", auc)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Runs: %d, of which %d were held out for the AUCs.\n\n", report.Runs, report.HeldOut)
	fmt.Fprintln(table, "scorer\texamples\tpositive\tyour AUC\tshipped AUC\tin the file")
	worse := false
	for _, s := range report.Scorers {
		source := "yours"
		if !s.Fitted {
			source = "shipped: too few examples"
		}
		worse = worse || s.AUC < s.ShippedAUC
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\n", s.Name, s.Examples, s.Positives, figure(s.AUC), figure(s.ShippedAUC), source)
	}
	fmt.Fprintf(table, "\nWrote %s. Give it to serve or replay with --weights.\n", path)
	if worse {
		fmt.Fprintln(table, "The shipped weights did better in places, so compare the two with replay first.")
	}
	return table.Flush()
}
