package work

import (
	"strings"

	"winnow/internal/wire/rawjson"
)

const patchStart = "*** Begin Patch"

// removedBy returns what an edit's pairs of old and new text take out.
func removedBy(arguments rawjson.Value) []string {
	var before, after strings.Builder
	for _, pair := range append(arguments.Get("edits").Elements(), arguments) {
		before.WriteString(first(pair, oldKeys).Text() + "\n")
		after.WriteString(first(pair, newKeys).Text() + "\n")
	}
	return linesLost(before.String(), after.String())
}

// linesLost returns the lines of before that after lacks, less their indentation.
func linesLost(before, after string) []string {
	settled := map[string]bool{"": true}
	for line := range strings.Lines(after) {
		settled[strings.TrimSpace(line)] = true
	}
	var lost []string
	for line := range strings.Lines(before) {
		if line = strings.TrimSpace(line); !settled[line] {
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
func (a *Action) readPatch(patch string) {
	var before, after strings.Builder
	for line := range strings.Lines(patch) {
		switch verb, file, names := strings.Cut(line, ": "); {
		case names && strings.HasPrefix(verb, "*** "):
			a.Files = append(a.Files, strings.TrimSpace(file))
		case line[0] == '-':
			before.WriteString(line[1:])
		case line[0] == '+':
			after.WriteString(line[1:])
		}
	}
	if len(a.Files) > 0 {
		a.Kind, a.Target, a.Removed = Edit, strings.Join(a.Files, " "), linesLost(before.String(), after.String())
	}
}
