// Convert rewrites recorded runs for measurements, as JSON Lines on standard output.
//
//	go run ./scripts/convert calls FILE...      a text agent's runs, with tool calls
//	go run ./scripts/convert items FILE...      Chat Completions runs, as Responses items
//	go run ./scripts/convert messages FILE...   the same, as Anthropic's Messages with thinking
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
	"winnow/replay/transcript"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "convert:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	conversions := map[string]func([]byte) ([]byte, error){"calls": convert.ToolCalls, "items": convert.Items, "messages": convert.Messages}
	if len(args) < 2 || conversions[args[0]] == nil {
		return errors.New("usage: convert calls|items|messages FILE [FILE ...]")
	}
	return convert.Each(ctx, transcript.Source{Paths: args[1:]}, func(_ string, run *provider.Request) error {
		converted, err := conversions[args[0]](run.Body)
		if err == nil {
			_, err = os.Stdout.Write(append(converted, '\n'))
		}
		return err
	})
}
