package work

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
)

// A Span is a part of a message's text. The zero Span is none.
type Span struct{ Start, End int }

// Len returns the span's size in bytes.
func (s Span) Len() int { return s.End - s.Start }

// In returns the span's part of a text.
func (s Span) In(text string) string { return strings.TrimSpace(text[s.Start:s.End]) }

// A marker sets off a passage of a result that is not the tool's own output.
type marker struct {
	start, end string // with no end, the passage runs to the end of the result
	anywhere   bool   // it also counts in what a file or a search shows
}

var (
	spokenMarkers = []marker{
		{"The user sent ", "</system-reminder>", true},
		{"the user said:", "", false},
		{"The user provided the following", "", false},
		{"with the following feedback", "", false},
		{"<feedback>", "</feedback>", false},
		{"<user_message>", "</user_message>", false},
	}
	instructionMarkers = []marker{
		{"Instructions from: ", "", true},
		{"<system-reminder>\nContents of ", "", true},
	}
)

// markedSpan returns the part of a result from its first marker to the end of its last.
func markedSpan(text string, kind Kind, markers []marker) Span {
	span := Span{Start: len(text)}
	for _, m := range markers {
		if !m.anywhere && (kind == Read || kind == Search) {
			continue
		}
		start := strings.Index(text, m.start)
		if start < 0 {
			continue
		}
		if end := strings.LastIndex(text[start:], m.end); end >= 0 {
			span = Span{min(span.Start, start), max(span.End, start+end+len(m.end))}
		}
	}
	if span.End == 0 {
		return Span{}
	}
	return span
}

// standingFiles are the names, in lower case, of the files that hold a project's
// rules for agents.
var standingFiles = []string{"agents.md", "claude.md", "gemini.md", ".cursorrules", ".clinerules", "copilot-instructions.md"}

// ReadsRules reports whether the action reads a project's rules for agents.
func (a *Action) ReadsRules() bool {
	return a.Kind == Read && slices.ContainsFunc(a.Files, func(file string) bool {
		return slices.Contains(standingFiles, strings.ToLower(path.Base(file)))
	})
}

// LoadsGuide reports whether the action's result instructs the model. That is so for a
// skill, for a project's rules, and for a document whose base name is in named.
func (a *Action) LoadsGuide(named map[string]bool) bool {
	return a.Kind == Load || a.ReadsRules() || a.Kind == Read && slices.ContainsFunc(a.Files, func(file string) bool {
		name := path.Base(file)
		return named[name] || name == "SKILL.md" || name == "CONTRIBUTING.md" || strings.Contains(file, "skills/") && (path.Ext(name) == ".md" || strings.Contains(file, "/references/"))
	})
}

var documentName = regexp.MustCompile(`[\w.-]+\.(?:mdx?|mdc|rst|txt)\b`)

// DocumentsNamed gives the base names of the documents that a message refers to.
// It leaves out those that every project has, which describe and do not instruct.
var DocumentsNamed = history.NewDerived(func(m *history.Message) []string {
	const mostNames = 40
	var names []string
	for line := range strings.Lines(m.Text()) {
		if !strings.Contains(line, ".md") && !strings.Contains(line, ".rst") && !strings.Contains(line, ".txt") {
			continue // much quicker than the pattern
		}
		for _, name := range documentName.FindAllString(line, mostNames-len(names)) {
			if !slices.Contains(names, name) && !slices.Contains([]string{"README.md", "CHANGELOG.md", "requirements.txt"}, name) {
				names = append(names, Clip(name, targetBytes))
			}
		}
	}
	return names
})
