package convert

import (
	"errors"
	"strings"
	"testing"

	"winnow/internal/testkit/provider"
)

func TestToolCallsMovesTheCommandIntoACall(t *testing.T) {
	got, err := ToolCalls([]byte(`{"id":"r","tools":null,"messages":[{"role":"user","content":"task"},` +
		`{"role":"assistant","content":"look\n` + "```bash\\nls <a\\n```" + `"},{"role":"user","content":"out"},` +
		`{"role":"assistant","content":"done"}]}`))
	want := `{"model":"gpt-4o","messages":[{"role":"user","content":"task"},` +
		`{"role":"assistant","content":"look","tool_calls":[{"id":"call_1","type":"function",` +
		`"function":{"name":"bash","arguments":"{\"command\":\"ls <a\"}"}}]},` +
		`{"role":"tool","content":"out","tool_call_id":"call_1"},{"role":"assistant","content":"done"}],` +
		`"tools":[{"type":"function","function":{"name":"bash","parameters":{"type":"object","properties":{"command":{"type":"string"}}}}}],"id":"r"}`
	if err != nil || string(got) != want {
		t.Errorf("ToolCalls = %s, %v\nwant %s", got, err, want)
	}
}

func TestSplitCommand(t *testing.T) {
	tests := []struct{ name, text, prose, command string }{
		{"no block", "just words", "just words", ""},
		{"no language", "a\n```\nls\n```\nb", "a\n\nb", "ls"},
		{"quoted code stays prose", "```python\nx\n```\n```bash\nls\n```", "```python\nx\n```", "ls"},
		{"fence in the command", "```bash\ncat <<E\n```\nE\n```", "", "cat <<E\n```\nE"},
	}
	for _, tt := range tests {
		if prose, command := splitCommand(tt.text); prose != tt.prose || command != tt.command {
			t.Errorf("%s: got %q, %q; want %q, %q", tt.name, prose, command, tt.prose, tt.command)
		}
	}
}

const calling = `{"tools":[{"type":"function","function":{"name":"f"}}],"messages":[` +
	`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]},` +
	`{"role":"assistant","content":null,"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]},` +
	`{"role":"tool","tool_call_id":"c","content":""},{"role":"assistant","content":"done"}]}`

func TestItemsGivesEachCallAnItem(t *testing.T) {
	got, err := Items([]byte(calling))
	want := `{"model":"gpt-4o","input":[{"type":"message","role":"user","content":"a\nb"},` +
		`{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"c","output":""},` +
		`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done","annotations":[]}]}],` +
		`"tools":[{"type":"function","name":"f"}]}`
	if err != nil || string(got) != want {
		t.Errorf("Items = %s, %v\nwant %s", got, err, want)
	}
}

func TestWhatCannotBeConvertedIsRefused(t *testing.T) {
	tests := []struct {
		convert    func([]byte) ([]byte, error)
		body, want string
	}{
		{ToolCalls, calling, "calls tools already"},
		{Items, `{"input":[]}`, "not in Chat Completions form"},
		{Items, `{"messages":[],"tools":[{"type":"custom"}]}`, "tool 1 is no function"},
	}
	for _, tt := range tests {
		if _, err := tt.convert([]byte(tt.body)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("converting %s: error %v, want %q", tt.body, err, tt.want)
		}
	}
}

func TestMessagesAreValidAndTheirThinkingIsBound(t *testing.T) {
	step := `{"role":"assistant","content":" ","tool_calls":[{"id":"c","function":{"name":"f","arguments":"not JSON"}}]},{"role":"tool","tool_call_id":"c","content":"out"}`
	got, err := Messages([]byte(`{"messages":[{"role":"system","content":"rules"},{"role":"user","content":""},` + step + "," + step + "]}"))
	if err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]error{string(got): nil, strings.Replace(string(got), "out", "stub", 1): provider.ErrBound} {
		request, err := provider.Decode(provider.Messages{}, []byte(body))
		if err != nil || !errors.Is(request.Check(), want) {
			t.Errorf("%s: errors %v and %v, want %v", body, err, request.Check(), want)
		}
	}
}
