package tokens

import "strings"

// pieceEnd returns the end of the piece that begins at start. Like the encoding's
// regular expression, it takes the first of these that matches, with the sets of [class]:
//
//	[^newline letter number]? upper* lower+ contraction?
//	[^newline letter number]? upper+ lower* contraction?
//	number{1,3}
//	" "? symbol+ [\r\n/]*
//	white space
func pieceEnd(text string, start int) int {
	first, second := classAt(text, start)
	switch {
	case first&(upper|lower) != 0:
		return contraction(text, casedWord(text, start, first))
	case first&number != 0:
		return digits(text, second)
	}
	next, _ := classAt(text, second)
	switch {
	case first&newline == 0 && next&(upper|lower) != 0:
		return contraction(text, casedWord(text, second, next))
	case first&symbol != 0, text[start] == ' ' && next&symbol != 0:
		return symbols(text, second)
	}
	return whiteSpace(text, start)
}

// casedWord matches upper* lower+, or else upper+, at i, whose class is first.
func casedWord(text string, i int, first class) int {
	if first&upper == 0 {
		return skip(text, i, lower)
	}
	caseless := 0 // the end of the last character that is in both sets
	for {
		c, end := classAt(text, i)
		switch {
		case c&upper != 0:
			if i = end; c&lower != 0 {
				caseless = end
			}
		case c&lower != 0:
			return skip(text, end, lower)
		case caseless > 0: // the pattern backtracks to find its lower+
			return caseless
		default:
			return i
		}
	}
}

// contraction returns the end of an English contraction at i, or i.
func contraction(text string, i int) int {
	if i >= len(text) || text[i] != '\'' {
		return i
	}
	return contractionEnd(text, i)
}

func contractionEnd(text string, apostrophe int) int {
	rest := text[apostrophe+1:]
	for _, ending := range [...]string{"s", "t", "re", "ve", "m", "ll", "d"} {
		if len(rest) >= len(ending) && strings.EqualFold(rest[:len(ending)], ending) {
			return apostrophe + 1 + len(ending)
		}
	}
	return apostrophe
}

// digits matches up to two more numbers.
func digits(text string, i int) int {
	for range 2 {
		c, end := classAt(text, i)
		if c&number == 0 {
			break
		}
		i = end
	}
	return i
}

// symbols matches any symbols, then any line breaks and slashes.
func symbols(text string, i int) int {
	i = skip(text, i, symbol)
	for i < len(text) && (text[i] == '\n' || text[i] == '\r' || text[i] == '/') {
		i++
	}
	return i
}

// whiteSpace matches a run up to its last line break. Without one, it leaves
// the last of several spaces for the word that follows.
func whiteSpace(text string, start int) int {
	i, last, lineEnd := start, start, 0
	for c, end := classAt(text, i); c&space != 0; c, end = classAt(text, i) {
		if last, i = i, end; c&newline != 0 {
			lineEnd = end
		}
	}
	switch {
	case lineEnd > 0:
		return lineEnd
	case i < len(text) && last > start:
		return last
	}
	return i
}
