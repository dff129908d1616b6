package replay

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"winnow/config"
	"winnow/replay/transcript"
)

type message struct {
	Role       string            `json:"role"`
	Content    string            `json:"content"`
	ToolCalls  []json.RawMessage `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
}

type record struct {
	ID       string          `json:"id,omitempty"`
	Tools    json.RawMessage `json:"tools,omitempty"`
	Messages []message       `json:"messages"`
}

// textRun has a user and an assistant take turns.
func textRun(id string, texts ...string) record {
	run := record{ID: id}
	for i, text := range texts {
		run.Messages = append(run.Messages, message{Role: []string{"user", "assistant"}[i%2], Content: text})
	}
	return run
}

// filler is about n tokens with no value or long line in them.
func filler(n int) string { return strings.Repeat("some plain old words\n", n/5) }

// randomRun draws on few values, of which some hold others, so that needs of
// every kind are common.
func randomRun(seed uint64) record {
	random := rand.New(rand.NewPCG(seed, 4))
	text := func(lines int) string {
		var out strings.Builder
		for range 1 + random.IntN(lines) {
			n := random.IntN(150)
			out.WriteString([]string{
				fmt.Sprintf("see src/file%d.go", n), fmt.Sprintf("(item_%d)", n), fmt.Sprintf("  this line is long enough, number %d \r", n),
				fmt.Sprintf("a/very/long/path/that/is/a/line/too/%d", n%9), "plain words", "x",
			}[random.IntN(6)] + "\n")
		}
		return out.String()
	}
	run := record{ID: fmt.Sprint("seed ", seed), Messages: []message{{Role: "system", Content: text(3)}, {Role: "user", Content: text(8)}}}
	firstCall := 1000
	if seed%2 == 1 {
		firstCall = random.IntN(12)
		run.Tools = json.RawMessage(`[{"type":"function","function":{"name":"run"}}]`)
	}
	for step := range 8 + random.IntN(30) {
		turn, size := message{Role: "assistant", Content: text(5)}, []int{3, 20, 60, 250}[random.IntN(7)/2]
		after := []message{{Role: "user", Content: text(size)}}
		if step >= firstCall && random.IntN(6) > 0 {
			after = nil
			for call := range 1 + random.IntN(2) {
				arguments, _ := json.Marshal(map[string]string{"command": text(3)})
				turn.ToolCalls = append(turn.ToolCalls,
					fmt.Appendf(nil, `{"id":"c%d","type":"function","function":{"name":"run","arguments":%q}}`, call, arguments))
				after = append(after, message{Role: "tool", Content: text(size), ToolCallID: fmt.Sprint("c", call)})
			}
		}
		run.Messages = append(append(run.Messages, turn), after...)
	}
	return run
}

func openRuns[R record | json.RawMessage](tb testing.TB, runs ...R) *transcript.Set {
	tb.Helper()
	encoded, err := json.Marshal(runs)
	if err != nil {
		tb.Fatal(err)
	}
	return openText(tb, string(encoded))
}

func openText(tb testing.TB, text string) *transcript.Set {
	tb.Helper()
	set, err := transcript.Open(tb.Context(), transcript.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil || len(set.Bad) > 0 {
		tb.Fatal(err, set)
	}
	tb.Cleanup(set.Close)
	return set
}

func options(budget int, policies ...string) Options {
	settings := config.Default()
	settings.Budget = budget
	return Options{Settings: settings, Policies: policies}
}

func replayRuns[R record | json.RawMessage](tb testing.TB, options Options, runs ...R) *Report {
	tb.Helper()
	prepared, err := New(options)
	if err != nil {
		tb.Fatal(err)
	}
	report, err := prepared.Run(tb.Context(), openRuns(tb, runs...))
	if err != nil {
		tb.Fatal(err)
	}
	return report
}
