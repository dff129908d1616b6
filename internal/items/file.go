package items

import "winnow/internal/history"

// FileOf returns the value that names the file which a unit is about, or None:
// the first in the model's action or, failing that, the last in its prose.
func (x *Index) FileOf(unit history.Unit) int32 {
	file := int32(None)
	for message := unit.Start; message < unit.End && x.History.Messages[message].Role == history.Model; message++ {
		start, end := x.Span(message)
		for _, place := range x.Places[start:end] {
			for _, mention := range x.Mentions(place.Line) {
				if !NamesFile(x.Items[mention.Item].Text) {
					continue
				}
				if file = mention.Item; place.Action {
					return file
				}
			}
		}
	}
	return file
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
