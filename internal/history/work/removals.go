package work

import (
	"regexp"
	"strings"
)

// Removals gives, for each line that an edit took out, the last message to which
// it still belongs. Where a later one shows it, it is back.
type Removals map[string]int

// Removals returns what the log's edits took out.
func (l *Log) Removals() Removals {
	removed := Removals{}
	for _, step := range l.Steps {
		if step.Status != Failed {
			for _, line := range step.Removed {
				removed[line] = max(step.Message, step.Result)
			}
		}
	}
	return removed
}

// linePrefix matches what viewers, searches and diffs put before a file's line.
var linePrefix = regexp.MustCompile(`^(?:Line \d+:|\S+?[:-]\d+[:-]|\d+[\t:|→-]|\d+ +[|│]|\S+\.\w+:|[+>-])`)

// Holds reports whether a line, as some message shows it, has since been taken out.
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
