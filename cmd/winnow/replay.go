package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"winnow/config"
	"winnow/replay"
	"winnow/replay/transcript"
)

// replayedSettings are the flags of serve that shape a view, or price it.
var replayedSettings = []string{
	"budget", "window", "keep", "reply-reserve", "weights", "fill", "recent", "every-turn", "recall",
	"tool-kinds", "protect-tools", "protect-patterns", "protect-share", "config",
	"cache-ttl", "prices-currency", "prices-input", "prices-output", "prices-cache-read", "prices-cache-write",
}

// comparingFlags ask for the tables of settings, as --compare and --json do.
var comparingFlags = []string{"policy", "budget", "window", "html"}

type replayFlags struct {
	settings *pflag.FlagSet // those that replay shares with serve
	options  replay.Options
	input    inputFlags
	compare  bool
	json     bool
	html     string
	viewStep int
	runName  string
}

func replayCommand() *cobra.Command {
	given := replayFlags{settings: pflag.NewFlagSet("settings", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "replay [FILE | FOLDER | -]...",
		Short: "Show what winnow would have saved on your own sessions",
		Long: `Play recorded sessions through the proxy's own code. The report says where the money went, what
the sessions would have cost through winnow, and how much the model would still have seen.

With no arguments, replay reads the sessions of Claude Code, Codex, Gemini CLI, opencode and pi on
this machine. You can also name JSON or JSON Lines files that hold lists of messages or logged requests.

Nothing is sent anywhere. A bad record is reported and left out, and the exit status is then 1.`,
		Example: `  winnow replay
  winnow replay --compare
  winnow replay runs.jsonl.gz --budget 16000
  winnow replay logs/ --policy mask,excerpt --html report.html
  winnow replay --store redis://localhost:6379 --json`,
		RunE: given.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&given.compare, "compare", false, "also try other policies and budgets, and recommend a setting")
	flags.StringSliceVar(&given.options.Policies, "policy", config.EvictingPolicies, "compare these policies")
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(all)
	for _, name := range replayedSettings {
		given.settings.AddFlag(all.Lookup(name))
		flags.AddFlag(all.Lookup(name))
	}
	given.input.add(flags)
	flags.BoolVar(&given.options.Quick, "quick", false, "compare only the policies; skip the other budgets and the recommendation")
	flags.BoolVar(&given.json, "json", false, "print JSON in place of the text")
	flags.StringVar(&given.html, "html", "", "also write the comparison to this `file`, as a web page with charts")
	flags.IntVar(&given.viewStep, "view", 0, "print only the prompt that the model would have got at this `step`")
	flags.StringVar(&given.runName, "run", "", "the run that --view shows, by its `name` or a part of the name")
	cmd.MarkFlagsMutuallyExclusive("view", "html")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	settings, err := config.Load(f.settings, os.Getenv)
	if err != nil {
		return err
	}
	if f.input.store == defaultStore && settings.Store != "" {
		f.input.store = settings.Store
	}
	f.options.Settings, f.options.Page = settings, f.html != ""
	if !f.compare && !f.json && !slices.ContainsFunc(comparingFlags, cmd.Flags().Changed) {
		f.options.Policies = nil
	}
	if f.runName != "" && !cmd.Flags().Changed("view") {
		return errors.New("--run only chooses the run that --view shows; give --view too")
	}
	if err := checkPagePath(f.html); err != nil {
		return err
	}
	prepared, err := replay.New(f.options)
	if err != nil {
		return err
	}
	return f.input.read(cmd, paths, func(runs *transcript.Set) error {
		if cmd.Flags().Changed("view") {
			return f.show(cmd, prepared, runs)
		}
		report, err := prepared.Run(cmd.Context(), runs)
		if err != nil {
			return err
		}
		return f.write(cmd.OutOrStdout(), report)
	})
}

func (f *replayFlags) show(cmd *cobra.Command, prepared *replay.Replay, runs *transcript.Set) error {
	shown, err := prepared.Show(cmd.Context(), runs, f.runName, f.viewStep)
	if err != nil {
		return fmt.Errorf("--view: %w", err)
	}
	if !f.json {
		return shown.WriteText(cmd.OutOrStdout())
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", shown.Body)
	return err
}

func (f *replayFlags) write(out io.Writer, report *replay.Report) error {
	write := report.WriteTable
	if f.json {
		write = report.WriteJSON
	}
	if err := write(out); err != nil || f.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(f.html, page.Bytes(), 0o600) // only for its owner, as it quotes the transcripts
}

// checkPagePath refuses before the long part of the work. A forgotten name after
// --html would otherwise overwrite the first transcript.
func checkPagePath(path string) error {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("--html %s: there is no folder %s", path, filepath.Dir(path))
	}
	if transcript.IsFileName(path) {
		return fmt.Errorf("--html %s: that name looks like a transcript's name; give the page a name such as report.html", path)
	}
	return nil
}
