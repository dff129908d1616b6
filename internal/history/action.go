package history

import (
	"regexp"
	"strings"
)

// TaggedCall matches a tool that a text agent calls in XML, with its first argument.
var TaggedCall = regexp.MustCompile(`<(\w+_\w+)>\s*<(\w+)>([^<]*)`)

// actionStart returns where the action in a text agent's turn begins, or -1.
func actionStart(turn string) int {
	start := -1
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
