package replay

import (
	"iter"
	"strings"
)

// The measure has its own definitions of values and lines, so that a change to
// a scorer's cannot move it.
const (
	shortestValue = 6
	longestValue  = 200
	shortestLine  = 30
)

const (
	wordByte   = 1 << iota // may begin or end a value
	valueByte              // may be inside one
	markerByte             // sets a value apart from a plain word
)

var byteClasses = func() (classes [256]uint8) {
	mark := func(class uint8, members string) {
		for _, c := range []byte(members) {
			classes[c] |= class
		}
	}
	mark(wordByte|valueByte, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
	mark(valueByte, "./@-")
	mark(markerByte, "0123456789_./@")
	return classes
}()

// values yields the identifiers, paths and numbers in text.
func values(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for next := 0; next < len(text); next++ {
			if byteClasses[text[next]]&wordByte == 0 {
				continue
			}
			start, end := next, next
			for ; next < len(text) && byteClasses[text[next]]&valueByte != 0; next++ {
				if byteClasses[text[next]]&wordByte != 0 {
					end = next + 1
				}
			}
			if isValue(text[start:end]) && !yield(text[start:end]) {
				return
			}
		}
	}
}

func isValue(word string) bool {
	if len(word) < shortestValue || len(word) > longestValue {
		return false
	}
	for i, c := range []byte(word) {
		camel := i > 0 && 'A' <= c && c <= 'Z' && 'a' <= word[i-1] && word[i-1] <= 'z'
		if camel || byteClasses[c]&markerByte != 0 {
			return true
		}
	}
	return false
}

// lines yields the lines of text, trimmed, that are long enough to be quoted
// and not repeated by chance.
func lines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine && !yield(line) {
				return
			}
		}
	}
}
