package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"winnow/internal/memory/client"
	"winnow/internal/testkit/locomo"
)

// tuned is how many of the first conversations the search was tuned on.
const tuned = 5

var categories = []string{1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

// A result is one question's scores.
type result struct {
	conversation, category int
	scores                 []float64
}

func measureRecall(ctx context.Context, w *winnow, conversations []locomo.Conversation, out io.Writer) error {
	var results []result
	for i, c := range conversations {
		first := len(results)
		for _, q := range c.Questions {
			results = append(results, result{conversation: i, category: q.Category})
		}
		for kind, texts := range [][]locomo.Text{c.Turns, c.Facts} {
			workspace := fmt.Sprintf("locomo-%d-%d", i, kind)
			if err := w.post(ctx, workspace, texts); err != nil {
				return err
			}
			for n, q := range c.Questions {
				found, _, err := w.search(ctx, workspace, q.Question)
				if err != nil {
					return err
				}
				var sources []string
				for _, fact := range found {
					sources = append(sources, strings.Fields(fact.Source)...)
				}
				results[first+n].scores = append(results[first+n].scores, recall(q.Evidence, sources))
			}
		}
	}
	fmt.Fprintf(out, "Evidence recall at %d tokens\n", w.config.Memory.MaxTokens)
	return report(out, results, "turns", "facts")
}

func (w *winnow) post(ctx context.Context, workspace string, texts []locomo.Text) error {
	if err := w.turnOn(ctx, workspace); err != nil || len(texts) == 0 {
		return err
	}
	if _, err := client.Send[struct{}](ctx, &w.caller, http.MethodPost, client.Path(workspace, "facts"), map[string][]locomo.Text{"facts": texts}); err != nil {
		return err
	}
	return w.settle(ctx, workspace)
}

// recall is the share of the evidence that is among the sources. Evidence that
// names no turn counts as missed.
func recall(evidence, sources []string) float64 {
	found := 0
	for _, turn := range evidence {
		if slices.Contains(sources, turn) {
			found++
		}
	}
	return float64(found) / float64(max(len(evidence), 1))
}

func report(out io.Writer, results []result, headings ...string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\tquestions\t%s\n", strings.Join(headings, "\t"))
	row := func(name string, belongs func(result) bool) {
		count, sums := 0, make([]float64, len(headings))
		for _, r := range results {
			if belongs(r) {
				count++
				for i, score := range r.scores {
					sums[i] += score
				}
			}
		}
		if count == 0 {
			return
		}
		fmt.Fprintf(table, "%s\t%d", name, count)
		for _, sum := range sums {
			fmt.Fprintf(table, "\t%.3f", sum/float64(count))
		}
		fmt.Fprintln(table)
	}
	row("all", func(result) bool { return true })
	row("first five (tuned on)", func(r result) bool { return r.conversation < tuned })
	row("the rest (held out)", func(r result) bool { return r.conversation >= tuned })
	for category, name := range categories {
		row(name, func(r result) bool { return r.category == category })
		row(name+", held out", func(r result) bool { return r.category == category && r.conversation >= tuned })
	}
	return table.Flush()
}
