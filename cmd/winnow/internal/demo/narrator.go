package demo

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"strings"

	"winnow/internal/testkit/provider"
)

// tokensPerCell is the scale of the bars.
const tokensPerCell = 500

// A round is one request as the upstream received it, and its reply.
type round struct {
	prompt []message
	reply  provider.Reply
}

// A narrator prints a run. What it says was sent is what the upstream received.
type narrator struct {
	out io.Writer

	steps, tokensIn, tokensSent int
	previous                    []message // the last prompt sent

	recallStep int
	recall     []round // that step's rounds
}

func (n *narrator) begin(policy string) {
	fmt.Fprintf(n.out, `An agent's run goes through the real proxy: policy %s, budget %d tokens.
The upstream is scripted. No model is called, and no command is really run.

step  tokens in   sent  %-22s the model's reply
`, policy, budget, "# sent  . left out")
}

func (n *narrator) step(seen exchange, rounds []round) {
	first, last := rounds[0], rounds[len(rounds)-1]
	n.steps++
	n.tokensIn += seen.tokensIn
	for _, r := range rounds {
		n.tokensSent += r.reply.PromptTokens
	}
	if len(first.prompt) < len(n.previous) || n.steps > 1 && !reflect.DeepEqual(first.prompt[:len(n.previous)], n.previous) {
		fmt.Fprintln(n.out, "      -- compaction: old steps give way to a record and excerpts --")
	}
	n.previous = last.prompt
	if len(rounds) > 1 {
		n.recallStep, n.recall = n.steps, rounds
		fmt.Fprintf(n.out, "      -- recall: %d hidden rounds, shown below --\n", len(rounds)-1)
	}
	cells := func(tokens int) int { return (tokens + tokensPerCell - 1) / tokensPerCell }
	bar := strings.Repeat("#", cells(last.reply.PromptTokens)) + strings.Repeat(".", max(cells(seen.tokensIn)-cells(last.reply.PromptTokens), 0))
	fmt.Fprintf(n.out, "%4d  %9d  %5d  %-22s %s\n", n.steps, seen.tokensIn, last.reply.PromptTokens, bar, clip(cmp.Or(seen.command, "(its report)"), 32))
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
	fmt.Fprintf(n.out, "\nThe agent sent %d tokens. The upstream received %d, hidden rounds included:\n%.0f%% fewer, before any discount for caching.\n",
		n.tokensIn, n.tokensSent, 100-100*float64(n.tokensSent)/float64(n.tokensIn))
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
