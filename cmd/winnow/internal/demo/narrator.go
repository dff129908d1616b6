package demo

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"strings"

	"winnow/internal/models"
	"winnow/internal/testkit/provider"
)

const (
	tokensPerCell = 5000 // the scale of the bars
	rowEvery      = 20   // of the steps at which nothing happens
)

// A round is one request as the upstream received it, and its reply.
type round struct {
	prompt []message
	reply  provider.Reply
}

// A total is what the upstream billed for a run.
type total struct {
	tokens int
	cost   float64
}

func (t *total) add(r round, model models.Model) {
	t.tokens += r.reply.PromptTokens
	t.cost += model.Cost(models.Reported(r.reply.PromptTokens, r.reply.Cached.Read, r.reply.Cached.Write, 0, r.reply.OutputTokens))
}

// A narrator prints a run. Every figure is the upstream's, and none is winnow's.
type narrator struct {
	out   io.Writer
	model models.Model

	direct        []int // each step's prompt tokens without winnow
	without, with total

	steps    int
	previous []message // the last prompt sent

	recallStep int
	recall     []round // that step's rounds
}

func (n *narrator) begin() {
	fmt.Fprintf(n.out, `An agent's run goes straight to an upstream, and then through winnow at its
default settings. The upstream is scripted, with a prompt cache and the prices
of %s. No model is called, and no command is really run.

       prompt tokens
step  direct  winnow  %-22s the model's reply
`, n.model.Name, "# sent  . left out")
}

func (n *narrator) directStep(r round) {
	n.direct = append(n.direct, r.reply.PromptTokens)
	n.without.add(r, n.model)
}

func (n *narrator) step(command string, rounds []round) {
	first, last := rounds[0], rounds[len(rounds)-1]
	n.steps++
	for _, r := range rounds {
		n.with.add(r, n.model)
	}
	compacted := len(first.prompt) < len(n.previous) || n.steps > 1 && !reflect.DeepEqual(first.prompt[:len(n.previous)], n.previous)
	n.previous = last.prompt
	switch {
	case len(rounds) > 1:
		n.recallStep, n.recall = n.steps, rounds
		fmt.Fprintf(n.out, "      -- recall: %d hidden rounds, shown below --\n", len(rounds)-1)
	case compacted:
		fmt.Fprintln(n.out, "      -- compaction: old steps give way to a record and excerpts --")
	case n.steps%rowEvery != 0 && command != readSettings && command != "":
		return
	}
	cells := func(tokens int) int { return (tokens + tokensPerCell - 1) / tokensPerCell }
	direct, sent := n.direct[n.steps-1], last.reply.PromptTokens
	bar := strings.Repeat("#", cells(sent)) + strings.Repeat(".", max(cells(direct)-cells(sent), 0))
	fmt.Fprintf(n.out, "%4d  %6d  %6d  %-22s %s\n", n.steps, direct, sent, bar, clip(cmp.Or(command, "(its report)"), 34))
}

// end explains the recall, given the file that was recalled.
func (n *narrator) end(file string) {
	fmt.Fprintf(n.out, "\nAt step %d the model had to put back %s, which it had read and\n", n.recallStep, settingsPath)
	fmt.Fprintln(n.out, "then overwritten. winnow had evicted it, and the model sees only what it is sent:")
	for i, r := range n.recall[:len(n.recall)-1] {
		asked, next := r.reply.Calls[0], n.recall[i+1].prompt
		answer := strings.Split(strings.TrimSpace(next[len(next)-1].Text), "\n")
		fmt.Fprintf(n.out, "\n  model   %s %s\n  winnow  %s\n", asked.Name, asked.Arguments, answer[0])
		if len(answer) > 1 {
			fmt.Fprintf(n.out, "          %s\n", clip(answer[1], 78))
		}
		if len(answer) > 2 {
			fmt.Fprintf(n.out, "          (and %d more lines)\n", len(answer)-2)
		}
	}
	fmt.Fprintf(n.out, "\nThe agent saw none of that, and got the file back exactly: all %d bytes.\n", len(file))
	if line := missingLine(file, n.recall[0].prompt); line != "" {
		fmt.Fprintf(n.out, "Before the recall, %q was nowhere in the prompt.\n", line)
	}
	fmt.Fprintf(n.out, `
The upstream's bill, with its cache and winnow's hidden rounds:
  direct  %8d prompt tokens  $%.2f
  winnow  %8d prompt tokens  $%.2f  (%+.0f%%)
`, n.without.tokens, n.without.cost, n.with.tokens, n.with.cost, 100*(n.with.cost/n.without.cost-1))
}

// missingLine returns the file's longest setting whose value the prompt lacks.
func missingLine(file string, prompt []message) (longest string) {
	shown := provider.Prompt{Messages: prompt}.Text()
	for line := range strings.SplitSeq(file, "\n") {
		if _, value, _ := strings.Cut(line, " = "); len(line) > len(longest) && !strings.Contains(shown, value) {
			longest = line
		}
	}
	return longest
}

// clip returns the start of text's first line.
func clip(text string, width int) string {
	line, _, _ := strings.Cut(text, "\n")
	if characters := []rune(line); len(characters) > width {
		return string(characters[:width-3]) + "..."
	}
	return line
}
