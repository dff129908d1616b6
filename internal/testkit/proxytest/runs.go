package proxytest

import (
	"fmt"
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
