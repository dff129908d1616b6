// Package convert rewrites recorded Chat Completions runs in another agent
// style or wire format, so that one run can be measured in each. The product
// never uses it: winnow does not translate requests.
package convert

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"winnow/internal/testkit/provider"
)

// Items turns a run into a Responses request.
func Items(body []byte) ([]byte, error) {
	run, err := read(body)
	return provider.Responses{}.Encode(run), err
}

// ToolCalls is WithCalls for a request's body.
func ToolCalls(body []byte) ([]byte, error) {
	run, err := read(body)
	if HasCalls(run) {
		return nil, errors.New("the run calls tools already")
	}
	return provider.Chat{}.Encode(WithCalls(run)), err
}

func read(body []byte) (provider.Prompt, error) {
	run, err := provider.Decode(provider.Chat{}, body)
	switch {
	case err != nil:
		return provider.Prompt{}, fmt.Errorf("reading the run: %w", err)
	case slices.Contains(run.Tools, ""):
		err = fmt.Errorf("tool %d is no function", slices.Index(run.Tools, "")+1)
	case len(run.Messages) == 0:
		err = errors.New("the run is not in Chat Completions form")
	}
	return run.Prompt, err
}

// HasCalls reports whether the model calls a tool anywhere in a run.
func HasCalls(run provider.Prompt) bool {
	return slices.ContainsFunc(run.Messages, func(m provider.Message) bool { return len(m.Calls) > 0 })
}

// WithCalls turns a text agent's run into that of an agent with one tool. An
// assistant message's fenced block becomes the command of a call, and the user
// message after it becomes the result. Without a block, the command is empty.
func WithCalls(run provider.Prompt) provider.Prompt {
	run.Messages, run.Tools = slices.Clone(run.Messages), nil
	for i := range len(run.Messages) - 1 {
		turn, result := &run.Messages[i], &run.Messages[i+1]
		if turn.Role != "assistant" || result.Role != "user" {
			continue
		}
		prose, command := splitCommand(turn.Text)
		arguments, _ := json.Marshal(map[string]string{"command": command}, jsontext.AllowInvalidUTF8(true)) // strings always encode
		result.Role, result.CallID = "tool", fmt.Sprintf("call_%d", i)
		turn.Text, turn.Calls = prose, []provider.Call{{ID: result.CallID, Name: "bash", Arguments: string(arguments)}}
	}
	return run.WithTool(provider.Definition{Name: "bash", Parameters: []byte(`{"type":"object","properties":{"command":{"type":"string"}}}`)})
}

// A command may itself hold fences, so the block runs to the last one.
var fenced = regexp.MustCompile("(?s)```\\w*[ \t]*\r?\n(.*)\n```")

func splitCommand(text string) (prose, command string) {
	// Prose may quote code in other languages before the command.
	start := max(strings.Index(text, "```bash"), 0)
	block := fenced.FindStringSubmatchIndex(text[start:])
	if block == nil {
		return text, ""
	}
	prose = strings.TrimSpace(text[:start+block[0]] + text[start+block[1]:])
	return prose, text[start+block[2] : start+block[3]]
}
