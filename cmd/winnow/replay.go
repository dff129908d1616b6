package main

import (
	"github.com/spf13/cobra"

	"winnow/config"
	"winnow/replay"
)

type replayFlags struct {
	options replay.Options
	store   string
	json    bool
}

func replayCommand() *cobra.Command {
	given := replayFlags{options: replay.Options{Settings: config.Default().Eviction}}
	cmd := &cobra.Command{
		Use:   "replay [FILE | FOLDER | -]...",
		Short: "Measure the policies on your own transcripts, and recommend a budget",
		Long: `Replay plays recorded runs through the proxy's policies, turn by turn. It reports how much of the
old text that the agent went on to use was still in view, and what the prompts would have cost.

It reads JSON or JSON Lines, gzipped or not: lists of messages, records that hold one, and logged
request bodies. A bad record is reported and left out, and the exit status is then 1.`,
		Example: `  winnow replay runs.jsonl.gz --budget 16000
  winnow replay logs/ --policy mask,excerpt --html report.html
  winnow replay --store redis://localhost:6379 --json`,
		RunE: given.run,
	}
	flags, settings := cmd.Flags(), &given.options.Settings
	flags.SortFlags = false
	flags.IntVar(&settings.Budget, "budget", settings.Budget, "the most tokens in a prompt")
	flags.StringSliceVar(&given.options.Policies, "policy", []string{"recent", "mask", "lre", "excerpt"}, "the policies to compare")
	flags.StringVar(&settings.Weights, "weights", "", "a weights file made by winnow train")
	flags.Float64Var(&settings.Fill, "fill", settings.Fill, "the share of the room left by the pins that a compaction fills")
	flags.IntVar(&settings.Recent, "recent", settings.Recent, "the units in the recent window")
	flags.BoolVar(&settings.EveryTurn, "every-turn", false, "select anew on every turn, as the LRE paper does")
	flags.BoolVar(&settings.Recall, "recall", settings.Recall, "count the offer of recall in each view")
	flags.StringArrayVar(&settings.ProtectTools, "protect-tools", nil, "keep the results of this tool; may be repeated")
	flags.StringArrayVar(&settings.ProtectPatterns, "protect-patterns", nil, "keep results that match this regular expression; may be repeated")
	flags.Float64Var(&settings.ProtectShare, "protect-share", settings.ProtectShare, "the most of the budget that protected results may take")
	flags.BoolVar(&given.options.Quick, "quick", false, "try no other budgets, and so recommend none")
	flags.BoolVar(&given.json, "json", false, "print JSON in place of the tables")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	var bar progress
	f.options.Played = func() { bar.step() }
	prepared, err := replay.New(f.options)
	if err != nil {
		return err
	}
	runs, done, err := openTranscripts(cmd, paths, f.store)
	if err != nil {
		return err
	}
	defer done()

	bar = newProgress(cmd.ErrOrStderr(), "replaying", runs.Len())
	report, err := prepared.Run(cmd.Context(), runs)
	bar.end()
	if err != nil {
		return err
	}
	write := report.WriteTable
	if f.json {
		write = report.WriteJSON
	}
	if err := write(cmd.OutOrStdout()); err != nil {
		return err
	}
	return badRecords(runs)
}
