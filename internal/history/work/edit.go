package work

import (
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
)

const patchStart = "*** Begin Patch"

func (a *reading) compare(before, after string) {
	a.removed, a.added = linesLost(before, after), linesLost(after, before)
}

// declaration matches a line that declares a function or a type in the common
// languages. Its group is the name.
var declaration = regexp.MustCompile(`^(?:(?:export|default|pub|async|abstract|public) )*(?:func|def|fn|function|class|type|interface|struct|enum|trait) (?:\([^)]*\) )?(\w+)`)

// summariseChange sets Defines and NewLine, which say in a few bytes what a change was
// about.
func (a *reading) summariseChange() {
	const mostNames, longestLine = 4, 160
	declared := func(lines []string) (names []string) {
		for _, line := range lines {
			if match := declaration.FindStringSubmatch(line); match != nil {
				names = append(names, Clip(match[1], longestLine))
			}
		}
		return names
	}
	before := declared(a.removed)
	for _, name := range declared(a.added) {
		if len(a.Defines) < mostNames && !slices.Contains(before, name) {
			a.Defines = append(a.Defines, name)
		}
	}
	if len(a.added) == 1 && len(a.added[0]) <= longestLine {
		a.NewLine = strings.Clone(a.added[0])
	}
}

// pairsIn returns all the old text and all the new text in an edit's arguments.
func pairsIn(arguments rawjson.Value) (string, string) {
	var before, after strings.Builder
	for _, pair := range append(arguments.Get("edits").FirstElements(mostItems), arguments) {
		before.WriteString(first(pair, oldKeys).Text() + "\n")
		after.WriteString(first(pair, newKeys).Text() + "\n")
	}
	return before.String(), after.String()
}

// linesLost returns the lines of before that after lacks, less their indentation.
func linesLost(before, after string) []string {
	settled := map[string]bool{"": true}
	for line := range strings.Lines(after) {
		settled[strings.TrimSpace(line)] = true
	}
	var lost []string
	for line := range strings.Lines(before) {
		if line = strings.TrimSpace(line); !settled[line] && len(lost) < mostLines {
			lost, settled[line] = append(lost, line), true
		}
	}
	return lost
}

// patchIn returns the patch in a call's text, where it may be a script's string.
func patchIn(text string) string {
	start := strings.Index(text, patchStart)
	if start > 0 && text[start-1] == '"' && strings.HasPrefix(text[start+len(patchStart):], `\n`) {
		if end := rawjson.SkipValue([]byte(text), start-1); end > 0 {
			return rawjson.Value(text[start-1 : end]).Text()
		}
	}
	return text[start:]
}

// readPatch reads the format of Codex's apply_patch.
func (a *reading) readPatch(patch string) {
	for line := range strings.Lines(patch) {
		if verb, file, names := strings.Cut(line, ": "); names && strings.HasPrefix(verb, "*** ") && len(a.Files) < mostItems {
			a.Files = append(a.Files, strings.TrimSpace(file))
			if verb == "*** Delete File" {
				a.Undoes = append(a.Undoes, strings.TrimSpace(file))
			}
		}
	}
	if len(a.Files) > 0 {
		a.Kind, a.Target = Edit, strings.Join(a.Files, " ")
		a.compare(sidesOf(patch))
	}
}

// sidesOf returns the old and the new text of a diff. The diff may mark lines with -
// and +, or have SEARCH and REPLACE blocks.
func sidesOf(diff string) (string, string) {
	var before, after strings.Builder
	var block *strings.Builder
	for line := range strings.Lines(diff) {
		switch mark := strings.TrimSpace(line); {
		case strings.HasSuffix(mark, " SEARCH"):
			block = &before
		case mark == "=======":
			block = &after
		case strings.HasSuffix(mark, " REPLACE"):
			block = nil
		case block != nil:
			block.WriteString(line)
		case line[0] == '-' && !strings.HasPrefix(line, "--- "):
			before.WriteString(line[1:])
		case line[0] == '+':
			after.WriteString(line[1:])
		}
	}
	return before.String(), after.String()
}
