package work

import (
	"regexp"
	"strings"

	"winnow/internal/history"
)

// Removals maps each line that an edit removed to the index of that edit's last
// message. If a later message shows the line, the line has been put back.
type Removals map[string]int

// Removals returns what the edits in a log from [Tools.Read] took out. It reads
// their text again.
func (l *Log) Removals() Removals { return l.tools.Removals(l.h, l.Steps) }

// Removals returns what some steps of a history took out.
func (t *Tools) Removals(h *history.History, steps []*Step) Removals {
	removed := Removals{}
	for _, step := range steps {
		for _, line := range t.Removed(h, step) {
			removed[line] = max(step.Message, step.Result)
		}
	}
	return removed
}

// Removed returns the lines, or parts of lines, that a step took out of its files.
func (t *Tools) Removed(h *history.History, step *Step) []string {
	if step.Kind != Edit || step.Status == Failed {
		return nil
	}
	return t.read(h.Messages[step.Message], step.Call).removed
}

// linePrefix matches what viewers, searches and diffs put before a file's line.
var linePrefix = regexp.MustCompile(`^(?:Line \d+:|\S+?[:-]\d+[:-]|\d+[\t:|→-]|\d+ +[|│]|\S+\.\w+:|[+>-])`)

// Holds reports whether an edit removed a line after the given message showed it. The
// line may have a prefix, such as a line number.
func (r Removals) Holds(line string, message int) bool {
	for range 3 {
		line = strings.TrimSpace(line)
		if last, removed := r[line]; removed {
			return message <= last
		}
		start, _, _ := strings.Cut(line, " ")
		if !strings.ContainsAny(start, "0123456789:+>-") && start != "Line" {
			break
		}
		prefix := linePrefix.FindString(line[:min(len(line), 200)])
		if prefix == "" {
			break
		}
		line = line[len(prefix):]
	}
	return false
}
