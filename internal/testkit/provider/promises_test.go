package provider

import (
	"net/http"
	"strings"
	"testing"
)

func say(role, text string) Message { return Message{Role: role, Text: text} }

func calling(id, text string) Message {
	return Message{Role: "assistant", Text: text, Calls: []Call{{ID: id, Name: "f", Arguments: "{}"}}}
}

func result(id, text string) Message { return Message{Role: "tool", CallID: id, Text: text} }

var recorded = Prompt{Tools: []string{"f"}, Extra: `"seed":1.0`, Messages: []Message{
	say("system", "rules"), say("user", "task"),
	calling("a", "one"), result("a", strings.Repeat("long ", 900)),
	say("assistant", "more?"), say("user", "yes"),
	calling("b", "two"), result("b", "short"),
	calling("c", "three"), result("c", "newest"),
}}

// viewOf takes indexes of recorded messages, and new messages. The task gets a notice.
func viewOf(t *testing.T, dialect Dialect, picks ...any) *Request {
	t.Helper()
	prompt := recorded
	prompt.Messages = nil
	for _, pick := range picks {
		m, isNew := pick.(Message)
		if !isNew {
			m = recorded.Messages[pick.(int)]
		}
		if pick == 1 {
			m.Text += "\n[winnow: some messages were removed]"
		}
		prompt = prompt.With(m)
	}
	view, err := Decode(dialect, dialect.Encode(prompt))
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func TestEachCheckOfAViewCanFail(t *testing.T) {
	recall := Message{Role: "assistant", Calls: []Call{{ID: "r", Name: "_recall", Arguments: "{}"}}}
	tests := []struct {
		name            string
		view            []any
		valid, faithful bool
	}{
		{"a unit dropped", []any{0, 1, 4, 5, 6, 7, 8, 9}, true, true},
		{"a stub", []any{0, 1, 2, result("a", "[§0123abcd]"), 4, 5, 8, 9}, true, true},
		{"a note", []any{0, 1, 4, 5, 6, result("b", "short, and a note"), 8, 9}, true, true},
		{"a hidden round", []any{0, 1, 4, 5, 8, 9, recall, result("r", "text")}, true, true},
		{"a stub with no id", []any{0, 1, 2, result("a", "gone"), 4, 5, 8, 9}, true, false},
		{"a result lost", []any{0, 1, 4, 5, 6, 7, 8}, false, false},
		{"a call lost", []any{0, 1, 4, 5, 6, 7, 9}, false, false},
		{"two users", []any{0, 1, 5, 8, 9}, true, false},
		{"the person lost", []any{0, 1, 6, 7, 8, 9}, true, false},
		{"nothing says so", []any{0, recorded.Messages[1], 4, 5, 8, 9}, true, false},
		{"the task edited", []any{0, say("user", "[winnow: another task]"), 4, 5, 8, 9}, true, false},
		{"the system lost", []any{1, 4, 5, 8, 9}, true, false},
		{"the assistant edited", []any{0, 1, 4, 5, calling("b", "two, and more"), 7, 8, 9}, true, false},
		{"the newest lost", []any{0, 1, 4, 5, 6, 7}, true, false},
		{"out of order", []any{0, 1, 6, 7, 4, 5, 8, 9}, true, false},
	}
	for _, dialect := range []Dialect{Chat{}, Responses{}, Messages{}} {
		for _, tt := range tests {
			view := viewOf(t, dialect, tt.view...)
			if invalid, unfaithful := view.Check(), CheckView(view, recorded); (invalid == nil) != tt.valid || (unfaithful == nil) != tt.faithful {
				t.Errorf("%s, %s: Check = %v, CheckView = %v", dialect.Name(), tt.name, invalid, unfaithful)
			}
		}
	}
}

func TestOnlyTheToolsMayGrow(t *testing.T) {
	body := string(Chat{}.Encode(recorded))
	for edit, allowed := range map[[2]string]bool{
		{`}}}],`, `}}},{"function":{"name":"g"}}],`}: true,
		{`"object"`, `"string"`}:                     false,
		{`1.0`, `1`}:                                 false,
	} {
		view, _ := Decode(Chat{}, []byte(strings.Replace(body, edit[0], edit[1], 1)))
		if err := CheckView(view, recorded); (err == nil) != allowed {
			t.Errorf("%q: error %v", edit, err)
		}
	}
}

func TestEachCheckOfTheBudgetCanFail(t *testing.T) {
	small, large := []any{0, 1, 4, 5, 8, 9}, []any{0, 1, 2, 3, 4, 5, 8, 9}
	tests := []struct {
		name   string
		budget int
		flag   string
		view   []any
		ok     bool
	}{
		{"within it", 300, "", small, true},
		{"rightly flagged", 20, "true", small, true},
		{"too large", 300, "", large, false},
		{"flagged for nothing", 300, "true", large, false},
		{"changed though it fitted", 3000, "", small, false},
	}
	for _, tt := range tests {
		reply := Response{Header: http.Header{"X-Winnow-Tokens-In": {"1000"}, "X-Winnow-Over-Budget": {tt.flag}}}
		if err := CheckBudget(viewOf(t, Chat{}, tt.view...), recorded, tt.budget, reply); (err == nil) != tt.ok {
			t.Errorf("%s: error %v", tt.name, err)
		}
	}
}
