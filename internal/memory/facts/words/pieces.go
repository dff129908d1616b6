package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pieces cuts text into parts of at most limit bytes, at the end of a paragraph,
// sentence or word where it can. Only the space between parts is lost. The
// limit must be at least utf8.UTFMax.
func Pieces(text string, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := strings.TrimSpace(text); rest != ""; {
			end := cut(rest, limit)
			if !yield(strings.TrimSpace(rest[:end])) {
				return
			}
			rest = strings.TrimSpace(rest[end:])
		}
	}
}

// Opening returns the first of text's [Pieces], if any.
func Opening(text string, limit int) string {
	for piece := range Pieces(text, limit) {
		return piece
	}
	return ""
}

func cut(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for _, boundary := range []string{"\n\n", "\n", ". ", "? ", "! ", "。", " "} {
		if at := strings.LastIndex(text[:limit], boundary); at > limit/3 {
			return at + len(boundary)
		}
	}
	for end := limit; end > limit-utf8.UTFMax && end > 0; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return limit
}

// OneLine returns text without line breaks or control characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
