package need

import (
	"iter"
	"strings"
)

const (
	minValue = 6
	maxValue = 200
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

// Values yields each value in text. A value is a run
// of 6 to 200 letters, digits and _./@- that no ordinary word could be: it has
// a digit, one of _./@, or a capital after a small letter.
func Values(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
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
			if run := text[start:end]; isValue(run) && !yield(run) {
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

// shapes is how many shapes a value may have.
const shapes = 8

// shapeOf tells numbers, ids, paths and the kinds of name apart.
func shapeOf(value string) int {
	var all byteClass
	digits := 0
	for i := range len(value) {
		all |= classes[value[i]]
		digits += level(classes[value[i]] == digit)
	}
	switch {
	case all&(lower|upper) == 0:
		return level(all&joiner != 0)
	case strings.Contains(value, "/"):
		return 2
	case digits > 2:
		return 3
	case all&joiner != 0:
		return 4
	case all&lower == 0:
		return 5
	}
	return 6 + level(all&underscore != 0)
}
