// Convert rewrites recorded runs for measurements, as JSON Lines on standard output.
//
//	go run ./scripts/convert calls FILE...   a text agent's runs, with tool calls
//	go run ./scripts/convert items FILE...   Chat Completions runs, as Responses items
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"winnow/internal/testkit/convert"
	"winnow/replay/transcript"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "convert:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	conversions := map[string]func([]byte) ([]byte, error){"calls": convert.ToolCalls, "items": convert.Items}
	if len(args) < 2 || conversions[args[0]] == nil {
		return errors.New("usage: convert calls|items FILE [FILE ...]")
	}
	set, err := transcript.Open(ctx, transcript.Source{Paths: args[1:]})
	if err != nil {
		return err
	}
	defer set.Close()
	if len(set.Bad) > 0 {
		return set.Bad[0]
	}
	for run, err := range set.Runs(ctx) {
		if err != nil {
			return err
		}
		converted, err := conversions[args[0]](run.Body(len(run.History.Messages)))
		if err != nil {
			return fmt.Errorf("%s: %w", run.Place, err)
		}
		if _, err := os.Stdout.Write(append(converted, '\n')); err != nil {
			return err
		}
	}
	return nil
}
