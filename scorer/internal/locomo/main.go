// Command locomo measures the conversation scorer on LoCoMo, as the LRE paper
// does: it trains on all conversations but one, takes the AUC on that one
// against the turns that the questions cite, and averages.
//
//	go run ./scorer/internal/locomo locomo10.json
//
// LoCoMo's licence forbids commercial use, so the command writes no weights.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"winnow/internal/history"
	"winnow/scorer"
	"winnow/scorer/internal/chat"
	"winnow/scorer/internal/logit"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: locomo PATH, where PATH is locomo10.json, gzipped or not")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "locomo:", err)
		os.Exit(1)
	}
}

// A method scores the turns of all[held], and may learn from the others.
type method func(all []conversation, held int) ([]float64, error)

func run(path string, out io.Writer) error {
	all, err := read(path)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%-34s%s\n", "scorer", "macro-AUC")
	for _, row := range []struct {
		name  string
		score method
	}{
		{"supervised", trainedOn(func(c conversation) []chat.Turn { return c.cited })},
		{"self-supervised", trainedOn(func(c conversation) []chat.Turn { return c.answering })},
		{"shipped weights (never saw LoCoMo)", shippedWeights},
		{"recency", recency},
	} {
		sum := 0.0
		for held, c := range all {
			scores, err := row.score(all, held)
			if err != nil {
				return fmt.Errorf("%s: %w", row.name, err)
			}
			guesses := make([]logit.Guess, len(scores))
			for i, turn := range c.cited {
				guesses[i] = logit.Guess{Score: scores[i], Positive: turn.Positive, Weight: 1}
			}
			sum += logit.AUC(guesses)
		}
		fmt.Fprintf(out, "%-38s%.3f\n", row.name, sum/float64(len(all)))
	}
	return nil
}

func trainedOn(labelled func(conversation) []chat.Turn) method {
	return func(all []conversation, held int) ([]float64, error) {
		var others [][]chat.Turn
		for _, c := range slices.Concat(all[:held], all[held+1:]) {
			others = append(others, labelled(c))
		}
		model, err := chat.Fit(others, 1)
		if err != nil {
			return nil, err
		}
		var scores []float64
		for _, turn := range all[held].cited {
			scores = append(scores, model.Logit(turn))
		}
		return scores, nil
	}
}

func shippedWeights(all []conversation, held int) ([]float64, error) {
	var messages []*history.Message
	for _, turn := range all[held].cited {
		messages = append(messages, &history.Message{Role: history.User, Content: history.Plain(turn.Text)})
	}
	return scorer.Shipped().ScoreChat(history.New(messages, 0, nil)), nil
}

func recency(all []conversation, held int) ([]float64, error) {
	scores := make([]float64, len(all[held].cited))
	for i := range scores {
		scores[i] = float64(i)
	}
	return scores, nil
}
