// Package rawjson reads and edits JSON in place, so that every byte outside an
// edit survives: unknown fields, the order of keys and the spelling of numbers.
//
// Only [Check] validates. The rest finds structure, without recursion, and on
// invalid input gives useless results but never panics.
package rawjson

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Check returns why data is not one JSON value. Like the providers, it accepts
// invalid UTF-8 and repeated names. Nesting is limited to 10,000 levels.
func Check(data []byte) error {
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	if jsontext.Value(data).IsValid(lenient...) {
		return nil
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(data), lenient...).ReadValue()
	switch {
	case err == nil:
		return errors.New("text follows the JSON value")
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	}
	return err
}

// SkipSpace returns the first offset from at that holds no white space.
func SkipSpace(data []byte, at int) int {
	for at < len(data) && (data[at] == ' ' || data[at] == '\n' || data[at] == '\t' || data[at] == '\r') {
		at++
	}
	return at
}

// SkipValue returns the offset after the value that begins at at, or -1.
func SkipValue(data []byte, at int) int {
	if at >= len(data) {
		return -1
	}
	switch data[at] {
	case '"':
		return skipString(data, at)
	case '{', '[':
		return skipNested(data, at)
	}
	switch n := bytes.IndexAny(data[at:], ",]} \t\r\n"); n {
	case 0:
		return -1
	case -1:
		return len(data)
	default:
		return at + n
	}
}

func skipString(data []byte, at int) int {
	for i := at + 1; ; i++ {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		slashes := 0
		for data[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
	}
}

func skipNested(data []byte, at int) int {
	depth := 0
	for i := at; i < len(data); i++ {
		switch data[i] {
		case '"':
			if i = skipString(data, i) - 1; i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// CountValues returns about how many values data holds.
func CountValues(data []byte) (count int) {
	for at := 0; at < len(data); at++ {
		if data[at] == ',' {
			count++
		} else if data[at] == '"' {
			if at = skipString(data, at) - 1; at < 0 {
				break
			}
		}
	}
	return count
}

// WalkArray visits the elements of the array that begins at at. The visitor
// gets an element's offset and returns the offset after it, or -1 to stop.
// WalkArray returns the offset after the array, or -1.
func WalkArray(data []byte, at int, visit func(start int) int) int {
	return walk(data, at, '[', ']', visit)
}

// WalkObject is like WalkArray for an object's members. The visitor also gets
// the offset of the member's name.
func WalkObject(data []byte, at int, visit func(name Value, nameStart, valueStart int) int) int {
	return walk(data, at, '{', '}', func(start int) int {
		if data[start] != '"' {
			return -1
		}
		end := skipString(data, start)
		if end < 0 {
			return -1
		}
		colon := SkipSpace(data, end)
		if colon == len(data) || data[colon] != ':' {
			return -1
		}
		return visit(data[start:end], start, SkipSpace(data, colon+1))
	})
}

func walk(data []byte, at int, opener, closer byte, visit func(start int) int) int {
	if at >= len(data) || data[at] != opener {
		return -1
	}
	at = SkipSpace(data, at+1)
	if at < len(data) && data[at] == closer {
		return at + 1
	}
	for at < len(data) {
		if at = visit(at); at < 0 {
			return -1
		}
		switch at = SkipSpace(data, at); {
		case at == len(data):
			return -1
		case data[at] == closer:
			return at + 1
		case data[at] != ',':
			return -1
		}
		at = SkipSpace(data, at+1)
	}
	return -1
}
