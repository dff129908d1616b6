package source

import (
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/memory/facts/words"
)

// glance is how much of a message's start or end is looked at.
const glance = 300

var (
	outputStart = regexp.MustCompile(`(?i)^\s*(observation\b[^\n:]{0,12}:|(tool|function|command|code|execution)[ _](output|result|response)|` +
		`exit ?code:|\[[^\]\n]+\] result:|<(observation|output|returncode|stdout|stderr|(tool|function)_?\w*|result)\b)`)
	actionEnd  = regexp.MustCompile("(```|</[A-Za-z_][\\w:-]*>)\\s*$")
	actionLine = regexp.MustCompile(`(?m)^Action( Input)?:`)
)

// ToolOutput marks the messages that came from a tool. An agent without tool
// calls sends those as user messages, so for it this is a judgement: the message
// is labelled as output, or it answers a command and does not read as a person's.
func ToolOutput(h *history.History) []bool {
	output := make([]bool, len(h.Messages))
	commands, answers := 0, 0
	commanded := false
	for i, m := range h.Messages {
		switch {
		case h.HasCalls:
			output[i] = h.Observation(i)
		case m.Role == history.Model:
			if commanded = acts(m.Text()); commanded {
				commands++
			} else {
				answers++
			}
		case h.Observation(i):
			// Only what precedes a message decides, so later requests judge it the same.
			mostlyCommands := commands >= 3 && commands > 3*answers
			output[i] = outputStart.MatchString(m.Text()[:min(len(m.Text()), glance)]) || (commanded || mostlyCommands) && !personal(m.Text())
		}
	}
	return output
}

// acts reports whether a model's text could be a command for a harness.
func acts(text string) bool {
	return actionEnd.MatchString(text[max(len(text)-glance, 0):]) || strings.Contains(text, "Action") && actionLine.MatchString(text)
}

// looksDriven reports whether a harness, and no person, may answer the next reply.
func looksDriven(h *history.History, output []bool) bool {
	return slices.Contains(output, true) || len(h.Units) == 0 && len(h.Messages) > 0 && h.Messages[0].Role == history.Operator
}

// personal reports whether a text opens with a line of prose in which someone
// speaks of themselves, thanks or asks.
func personal(text string) bool {
	line, _, _ := strings.Cut(strings.TrimSpace(text[:min(len(text), glance)]), "\n")
	if strings.ContainsAny(line, "<>{}[]=|\\$#") {
		return false
	}
	if strings.HasSuffix(line, "?") {
		return true
	}
	return slices.ContainsFunc(strings.Fields(line), func(field string) bool {
		// By fields, so that a path or an option such as -i is no pronoun.
		split := words.Split(field)
		return len(split) == 1 && field[0] >= 'A' && (split[0].FirstPerson() || split[0].Plain == "thanks")
	})
}
