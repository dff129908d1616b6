package proxytest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Output returns what a tool printed at a step. Every line is unlike any other
// and takes about 15 tokens.
func Output(step, lines int) string {
	var text strings.Builder
	for line := range lines {
		fmt.Fprintf(&text, "step %d line %d holds the value v%d_%d here\n", step, line, step*7919%1000, line*31)
	}
	return text.String()
}

// Head returns a system prompt and a task.
func Head() []Message {
	return []Message{{Role: "system", Text: "You are a careful agent."}, {Role: "user", Text: "Find out why the build fails."}}
}

// ToolStep returns a call of the tool "read" and its result.
func ToolStep(step, lines int) []Message {
	call := Call{ID: fmt.Sprintf("call_%d", step), Name: "read", Arguments: fmt.Sprintf(`{"path":"src/file_%d.go"}`, step)}
	return []Message{{Role: "assistant", Calls: []Call{call}}, {Role: "tool", CallID: call.ID, Text: Output(step, lines)}}
}

// TextStep is ToolStep for an agent without tools.
func TextStep(step, lines int) []Message {
	return []Message{{Role: "assistant", Text: fmt.Sprintf("Next I run: cat src/file_%d.go", step)}, {Role: "user", Text: Output(step, lines)}}
}

// ToolRun returns a run whose results each have so many lines. Steps count from 1.
func ToolRun(steps, lines int) Prompt {
	return run(Prompt{Messages: Head(), Tools: []string{"read"}}, ToolStep, steps, lines)
}

// TextRun is ToolRun for an agent without tools.
func TextRun(steps, lines int) Prompt { return run(Prompt{Messages: Head()}, TextStep, steps, lines) }

func run(prompt Prompt, step func(step, lines int) []Message, steps, lines int) Prompt {
	for n := 1; n <= steps; n++ {
		prompt.Messages = append(prompt.Messages, step(n, lines)...)
	}
	return prompt
}

// Recall returns the reply that asks for a chunk, in the form that the request offers.
func Recall(r *Request, id string, chunk int) Reply {
	if slices.Contains(r.Tools, "_recall_meta") {
		return recallCall(r, "_recall", fmt.Sprintf(`{"id":%q,"chunk":%d}`, id, chunk))
	}
	return Reply{Text: fmt.Sprintf("_recall %s %d", id, chunk)}
}

// Search is like Recall, for words.
func Search(r *Request, words string) Reply {
	if slices.Contains(r.Tools, "_recall_meta") {
		return recallCall(r, "_recall_meta", fmt.Sprintf(`{"query":%s}`, encode(words)))
	}
	return Reply{Text: "_recall_meta " + words}
}

func recallCall(r *Request, name, arguments string) Reply {
	return Reply{Calls: []Call{{ID: fmt.Sprintf("recall_%d", len(r.Body)), Name: name, Arguments: arguments}}}
}

var (
	bestMatch = regexp.MustCompile(`matching messages, best first]\n(§[0-9a-f]+) step .*? tokens(?:, chunk (\d+)/\d+)?: `)
	chunkLine = regexp.MustCompile(`\[§[0-9a-f]+ chunk \d+/\d+]\n`)
)

// Seeker returns a model that searches for words, recalls the best match, and
// answers with the chunk that it got. It knows only what it is sent.
func Seeker(words string) Model {
	return func(r *Request) Reply {
		// In the one-line form a tool's text comes at the end of the last result.
		told := r.Last().Text
		for i := len(r.Messages) - 1; strings.HasPrefix(told, "[winnow: what you asked for") && i >= 0; i-- {
			if r.Messages[i].Role == "tool" {
				told = r.Messages[i].Text
			}
		}
		if at := chunkLine.FindStringIndex(told); at != nil {
			return Reply{Text: told[at[1]:]}
		}
		match := bestMatch.FindStringSubmatch(told)
		if match == nil {
			return Search(r, words)
		}
		chunk := 1
		_, _ = fmt.Sscan(match[2], &chunk) // absent for a message of one chunk
		return Recall(r, match[1], chunk)
	}
}
