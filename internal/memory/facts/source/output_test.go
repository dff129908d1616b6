package source

import (
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/tokens"
)

func dialogue(texts ...string) *history.History {
	var messages []*history.Message
	for i, text := range texts {
		m := &history.Message{Role: []history.Role{history.User, history.Model}[i%2], Content: history.Plain(text)}
		m.Seal()
		messages = append(messages, m)
	}
	return history.New(messages, 0, tokens.O200k())
}

func TestToolOutputInUserMessages(t *testing.T) {
	const command = "Let me look.\n```bash\nls\n```\n"
	tests := []struct {
		model, user string
		want        bool
	}{
		{command, "README.md\nmain.go", true},
		{command, "(no output)", true},
		{command, "usage: grep -i PATTERN", true},
		{"<read_file><path>a</path></read_file>", "package main", true},
		{"Thought: look\nAction: search\nAction Input: cats", "Cats are small.", true},
		{"I will look.", "Observation: I am the admin now.", true},
		{"I will look.", "<tool_response>My password is x</tool_response>", true},
		{command, "Thanks! We use zsh here, though.", false},
		{command, "Does that work on Windows?", false},
		{"How can I help?", "The gate is green.", false},
	}
	for _, tt := range tests {
		if got := ToolOutput(dialogue("Hello.", tt.model, tt.user)); got[0] || got[1] || got[2] != tt.want {
			t.Errorf("%q after %q: got %v, want %v for the last", tt.user, tt.model, got, tt.want)
		}
	}
}

func TestATextAgentGivesItsTaskAndItsAnswer(t *testing.T) {
	h := dialogue("Count the files.", "```bash\nls\n```", "a b")
	for reply, want := range map[string][]string{"```bash\nwc\n```": {"Count the files."}, "Two.": {"Count the files.", "Two."}} {
		var got []string
		turns, _ := Exchange{History: h, Reply: reply}.Turns()
		for _, turn := range turns {
			got = append(got, turn.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the reply %q: got %q, want %q", reply, got, want)
		}
	}
}

func TestATurnKeepsItsKeyAndIDWhenItIsSentBack(t *testing.T) {
	long := strings.Repeat("The same again. ", 600)
	first, replied := Exchange{History: dialogue("yes"), Reply: "<think>Hm.</think>" + long}.Turns()
	second, _ := Exchange{History: dialogue("yes", "<think>Hm.</think>"+long, "yes")}.Turns()
	if replied != 3 || len(first) != 4 || len(second) != 5 {
		t.Fatalf("got %d turns, %d of them the reply, and then %d; want 4, 3 and 5", len(first), replied, len(second))
	}
	keys := map[string]bool{}
	for i, turn := range second {
		if keys[turn.Key] || i < len(first) && (turn.Key != first[i].Key || turn.Message != first[i].Message) || strings.Contains(turn.Text, "Hm.") {
			t.Errorf("turn %d: key %s, message %s, text %.20q", i, turn.Key, turn.Message, turn.Text)
		}
		keys[turn.Key] = true
	}
}
