package history

import (
	"regexp"
	"strings"
)

// TaggedCall matches a tool that a text agent calls in XML, with its first argument.
var TaggedCall = regexp.MustCompile(`<(\w+_\w+)>\s*<(\w+)>([^<]*)`)

var actionStarts = NewDerived(func(m *Message) int { return actionStart(m.Text()) })

// Action returns the part of a model's message that holds its command, from there to
// the end, or "". This is for text agents, which write their commands in the reply's
// text and make no tool calls.
func (m *Message) Action() string {
	if m.Role != Model {
		return ""
	}
	if start := actionStarts.Of(m); start >= 0 {
		return m.Text()[start:]
	}
	return ""
}

// actionStart returns where the action in a text agent's turn begins, or -1.
func actionStart(turn string) int {
	// A turn may quote code before the command that it runs.
	start := strings.LastIndex(turn, "```bash\n")
	if start >= 0 {
		return start
	}
	for _, mark := range []string{"```", "\nAction: ", "<action>", "<tool_call>", "<function="} {
		if at := strings.Index(turn, mark); at >= 0 && (start < 0 || at < start) {
			start = at
		}
	}
	if start < 0 && strings.HasSuffix(strings.TrimSpace(turn), ">") {
		if at := TaggedCall.FindStringIndex(turn); at != nil {
			return at[0]
		}
	}
	return start
}
