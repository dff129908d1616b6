// Package prose reads natural language, in any script.
package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"winnow/internal/history"
)

// Words yields each run of letters, digits and underscores. In scripts written
// without spaces, each character is a word.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i, r := range text {
			alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			if !alone && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)) {
				continue
			}
			if start < i && !yield(text[start:i]) {
				return
			}
			_, size := utf8.DecodeRuneInString(text[i:])
			start = i + size
			if alone && !yield(text[i:start]) {
				return
			}
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

// Capitalised reports whether a word begins with a capital letter and then a small
// one.
func Capitalised(word string) bool {
	first, size := utf8.DecodeRuneInString(word)
	second, _ := utf8.DecodeRuneInString(word[size:])
	return unicode.IsUpper(first) && unicode.IsLower(second)
}

// Digits counts the digits in text.
func Digits(text string) int {
	n := 0
	for i := range len(text) {
		if text[i]-'0' < 10 {
			n++
		}
	}
	return n
}

// IsChat tells a talk between a person and a model from a text agent's run.
// Neither has tool calls, but what a program prints is full of the marks of
// paths, markup and tables, and what a person types is not.
func IsChat(h *history.History) bool {
	if h.HasCalls {
		return false
	}
	// A terse "ok" says little either way, and one long paste must not outvote
	// the rest.
	const fullVote = 120 // bytes
	typed, printed := 0, 0
	for _, m := range h.Messages[h.Head:] {
		switch {
		case m.Role != history.User:
		case readsAsProse(m.Text()):
			typed += min(len(m.Text()), fullVote)
		default:
			printed += min(len(m.Text()), fullVote)
		}
	}
	return typed > printed
}

func readsAsProse(text string) bool {
	const (
		sample          = 1000
		bytesPerMark    = 40
		marksOfPrograms = "\t\n\x1b`<>[]{}|\\/=_#*^~"
	)
	text = strings.TrimSpace(text[:min(len(text), sample)])
	marks := 0
	for i := range len(text) {
		if strings.IndexByte(marksOfPrograms, text[i]) >= 0 {
			marks++
		}
	}
	return marks*bytesPerMark <= len(text)
}
