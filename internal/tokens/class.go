package tokens

import (
	"unicode"
	"unicode/utf8"
)

// A class is the character sets of the splitting pattern that a character is in.
type class uint8

const (
	upper   class = 1 << iota // [\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]
	lower                     // [\p{Ll}\p{Lm}\p{Lo}\p{M}]
	number                    // \p{N}
	space                     // \s
	newline                   // [\r\n]
	symbol                    // [^\s\p{L}\p{N}]
)

// classes holds classOf for the basic plane.
var classes [1 << 16]class

func classOf(r rune) class {
	switch {
	case unicode.IsUpper(r), unicode.IsTitle(r):
		return upper
	case unicode.IsLower(r):
		return lower
	case unicode.IsLetter(r):
		return upper | lower
	case unicode.IsMark(r):
		return symbol | upper | lower
	case unicode.IsNumber(r):
		return number
	case r == '\r', r == '\n':
		return space | newline
	case unicode.IsSpace(r):
		return space
	}
	return symbol
}

// classAt returns the class of the character at i, and where it ends. The end
// of the text is in no class.
func classAt(text string, i int) (c class, end int) {
	if i >= len(text) {
		return 0, i
	}
	if text[i] < utf8.RuneSelf {
		return classes[text[i]], i + 1
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	if int(r) < len(classes) {
		return classes[r], i + size
	}
	return classOf(r), i + size
}

// skip returns the end of the run of characters in set that starts at i.
func skip(text string, i int, set class) int {
	for i < len(text) {
		c, end := classes[text[i]], i+1
		if text[i] >= utf8.RuneSelf {
			c, end = classAt(text, i)
		}
		if c&set == 0 {
			break
		}
		i = end
	}
	return i
}
