package tokens

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// A class is the character sets of the splitting patterns that a character is in.
type class uint8

const (
	upper   class = 1 << iota // [\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]
	lower                     // [\p{Ll}\p{Lm}\p{Lo}\p{M}]
	letter                    // \p{L}
	number                    // \p{N}
	space                     // \s
	newline                   // [\r\n]
	symbol                    // [^\s\p{L}\p{N}]
)

// classes covers every plane that has letters, marks or numbers, but for the
// variation selectors of plane 14.
var classes [0x40000]class

var loadClasses = sync.OnceFunc(func() {
	for r := range classes {
		classes[r] = symbol
	}
	fill := func(table *unicode.RangeTable, c class) {
		for _, span := range table.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				classes[r] = c
			}
		}
		for _, span := range table.R32 {
			for r := int(span.Lo); r <= min(int(span.Hi), len(classes)-1); r += int(span.Stride) {
				classes[r] = c
			}
		}
	}
	fill(unicode.L, letter|upper|lower)
	fill(unicode.Lu, letter|upper)
	fill(unicode.Lt, letter|upper)
	fill(unicode.Ll, letter|lower)
	fill(unicode.M, symbol|upper|lower)
	fill(unicode.N, number)
	fill(unicode.White_Space, space)
	classes['\r'], classes['\n'] = space|newline, space|newline
})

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
	switch {
	case int(r) < len(classes):
		return classes[r], i + size
	case unicode.IsMark(r):
		return symbol | upper | lower, i + size
	}
	return symbol, i + size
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
