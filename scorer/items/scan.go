package items

import (
	"iter"
	"strings"
)

const (
	minValue = 6
	maxValue = 200
	minLine  = 30
	maxLine  = 2000
)

type byteClass uint8

const (
	lower byteClass = 1 << iota
	upper
	digit
	underscore
	joiner // . / @
	hyphen

	edge = lower | upper | digit | underscore // may begin or end a value
)

var classes = func() (table [256]byteClass) {
	for class, members := range map[byteClass]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		underscore: "_", joiner: "./@", hyphen: "-",
	} {
		for _, c := range []byte(members) {
			table[c] = class
		}
	}
	return table
}()

// Values yields the offset and the text of each value in text. A value is a run
// of 6 to 200 letters, digits and _./@- that no ordinary word could be: it has
// a digit, one of _./@, or a capital after a small letter.
func Values(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(text); i++ {
			if classes[text[i]]&edge == 0 {
				continue
			}
			start := i
			for i < len(text) && classes[text[i]] != 0 {
				i++
			}
			end := i
			for classes[text[end-1]]&edge == 0 {
				end--
			}
			if run := text[start:end]; isValue(run) && !yield(start, run) {
				return
			}
		}
	}
}

func isValue(run string) bool {
	if len(run) < minValue || len(run) > maxValue {
		return false
	}
	var previous byteClass
	for i := range len(run) {
		class := classes[run[i]]
		if class&(digit|underscore|joiner) != 0 || class == upper && previous == lower {
			return true
		}
		previous = class
	}
	return false
}

// parts yields the pieces of a value that could be written alone: what comes
// before, after and between its slashes and dots.
func parts(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		offer := func(part string) bool { return len(part) < minValue || yield(part) }
		last := 0
		for i := range len(value) {
			if classes[value[i]] != joiner {
				continue
			}
			if !offer(value[:i]) || !offer(value[i+1:]) || last > 0 && !offer(value[last:i]) {
				return
			}
			last = i + 1
		}
	}
}

// splitLines yields the offset and the text of each line that is not blank,
// with its indentation and without trailing space.
func splitLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		offset := 0
		for row := range strings.SplitSeq(text, "\n") {
			for line := range strings.SplitSeq(row, "\r") {
				if trimmed := strings.TrimRight(line, " \t"); trimmed != "" && !yield(offset, trimmed) {
					return
				}
				offset += len(line) + 1
			}
		}
	}
}

// content returns what a model would write if it copied the line: the line
// without its indentation, and without the number or the plus that a viewer or a
// patch put before it.
func content(line string) (text string, numbered bool) {
	text = strings.TrimSpace(strings.TrimPrefix(line, "+"))
	digits := 0
	for digits < len(text) && classes[text[digits]] == digit {
		digits++
	}
	if digits == 0 || digits > 6 {
		return text, false
	}
	for _, separator := range []string{"\t", ":", "|", "→"} {
		// A digit straight after the separator makes it a time or a table.
		if rest, ok := strings.CutPrefix(text[digits:], separator); ok && (rest == "" || classes[rest[0]] != digit) {
			return strings.TrimSpace(rest), true
		}
	}
	return text, false
}

// NamesFile reports whether a value ends in a short extension.
func NamesFile(value string) bool {
	const longestExtension = 4
	for i := len(value) - 1; i > 0 && i >= len(value)-1-longestExtension; i-- {
		if value[i] == '.' {
			return true
		}
		if classes[value[i]] != lower {
			break
		}
	}
	return false
}

// InValueAlphabet reports whether c may be part of a value.
func InValueAlphabet(c byte) bool { return classes[c] != 0 }
