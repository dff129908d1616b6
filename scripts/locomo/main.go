// Locomo measures facts on LoCoMo (Maharana et al., 2024), through the routes of
// a winnow that it starts for the purpose.
//
//	go run ./scripts/locomo [flags] locomo10.json
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"time"

	"winnow/config"
	"winnow/internal/testkit/locomo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "locomo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	memory := config.Default().Memory
	memory.Key, memory.Deadline, memory.Idle = os.Getenv("WINNOW_MEMORY_KEY"), time.Minute, time.Second
	flags := flag.NewFlagSet("locomo", flag.ContinueOnError)
	flags.IntVar(&memory.MaxTokens, "max-tokens", memory.MaxTokens, "the tokens of facts for each question")
	flags.StringVar(&memory.BaseURL, "base-url", "", "an OpenAI-compatible endpoint; its key is $WINNOW_MEMORY_KEY")
	flags.StringVar(&memory.EmbeddingModel, "embedding-model", "", "a model that embeds facts")
	flags.StringVar(&memory.Model, "model", "", "measure answer F1, with this model to write facts, plan searches and answer")
	limit := flags.Int("conversations", 0, "use only the first so many conversations")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New("give the flags, then the path of locomo10.json or locomo10.json.gz")
	}
	if memory.BaseURL == "" && memory.Model+memory.EmbeddingModel != "" {
		return errors.New("a model needs -base-url")
	}
	conversations, err := locomo.Load(flags.Arg(0))
	if err != nil {
		return err
	}
	if *limit > 0 {
		conversations = conversations[:min(*limit, len(conversations))]
	}
	for i, c := range conversations { // category 5 asks about things that were never said
		conversations[i].Questions = slices.DeleteFunc(c.Questions, func(q locomo.Question) bool { return q.Category == 5 })
	}
	w, err := start(ctx, memory)
	if err != nil {
		return err
	}
	if memory.Model != "" {
		err = measureAnswers(ctx, w, conversations, out)
	} else {
		err = measureRecall(ctx, w, conversations, out)
	}
	return errors.Join(err, w.stop())
}
