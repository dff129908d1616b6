package replay

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	valuePattern  = regexp.MustCompile(`[A-Za-z0-9_][A-Za-z0-9_./@-]{4,}[A-Za-z0-9_]`)
	markerPattern = regexp.MustCompile(`[0-9_./@]|[a-z][A-Z]`)
)

// naiveValues is the definition in the manual, word for word.
func naiveValues(text string) []string {
	return slices.DeleteFunc(valuePattern.FindAllString(text, -1), func(match string) bool {
		return len(match) > 200 || !markerPattern.MatchString(match)
	})
}

func naiveLines(text string) []string {
	var found []string
	for _, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); len(line) >= 30 {
			found = append(found, line)
		}
	}
	return found
}

func FuzzItemsMatchTheirDefinitions(f *testing.F) {
	for _, seed := range []string{
		"see ./src/main.go, camelCase, Capital, well-known and a1b2c -a1b2c3- me@host. é_é_é_é", "_____.", "a....b a...b",
		strings.Repeat("a1", 100) + " " + strings.Repeat("a1", 100) + "b", " \t" + strings.Repeat("x", 30) + "\r\n" + strings.Repeat("y", 29) + " \n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := slices.Collect(values(text)), naiveValues(text); !slices.Equal(got, want) {
			t.Errorf("values(%q) = %q, want %q", text, got, want)
		}
		if got, want := slices.Collect(lines(text)), naiveLines(text); !slices.Equal(got, want) {
			t.Errorf("lines(%q) = %q, want %q", text, got, want)
		}
	})
}
