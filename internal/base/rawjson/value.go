package rawjson

import (
	"bytes"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is the bytes of one JSON value, or nil for an absent one. What its
// methods return shares its memory, apart from strings and edits.
type Value []byte

func (v Value) first() byte {
	if at := SkipSpace(v, 0); at < len(v) {
		return v[at]
	}
	return 0
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) >= 2 && v[0] == '"' }

// IsTrue reports whether v is true.
func (v Value) IsTrue() bool { return v.first() == 't' }

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return v.first() == 'n' || v.first() == 0 }

// IsEmpty reports whether v is null, absent, "", [] or {}.
func (v Value) IsEmpty() bool {
	if v.IsArray() || v.IsObject() {
		inside := v[SkipSpace(v, 0)+1:].first()
		return inside == ']' || inside == '}'
	}
	return v.IsNull() || string(v) == `""`
}

// Text decodes a string. Any other value gives "".
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	if bytes.IndexByte(v, '\\') < 0 && utf8.Valid(v) {
		return string(v[1 : len(v)-1])
	}
	// An error only says that invalid UTF-8 was replaced.
	text, _ := jsontext.AppendUnquote(nil, v)
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else holds these bytes
}

// IsBlank reports whether the text of v is only white space. It seldom has to decode it.
func (v Value) IsBlank() bool {
	if len(v) > 2 && v.IsString() && v[1] > ' ' && v[1] < utf8.RuneSelf && v[1] != '\\' {
		return false
	}
	return strings.TrimSpace(v.Text()) == ""
}

// Is reports whether v is the given string.
func (v Value) Is(text string) bool {
	if !v.IsString() || len(v) < len(text)+2 {
		return false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1:len(v)-1]) == text
	}
	return v.Text() == text
}

// Int decodes a number. Any other value gives 0.
func (v Value) Int() int {
	number, err := strconv.ParseFloat(string(v), 64)
	if err != nil || !(number > -1e15 && number < 1e15) {
		return 0
	}
	return int(number)
}

// Get follows a path of names. Of repeated names the last counts.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		start, end := v.Find(name)
		if start < 0 {
			return nil
		}
		v = v[start:end:end]
	}
	return v
}

// Find returns the offsets of a member's value, or -1 twice.
func (v Value) Find(name string) (start, end int) {
	start, end = -1, -1
	WalkObject(v, SkipSpace(v, 0), func(found Value, _, at int) int {
		after := SkipValue(v, at)
		if after >= 0 && found.Is(name) {
			start, end = at, after
		}
		return after
	})
	return start, end
}

// Members yields an object's names and values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		WalkObject(v, SkipSpace(v, 0), func(name Value, _, at int) int {
			end := SkipValue(v, at)
			if end < 0 || !yield(name.Text(), v[at:end:end]) {
				return -1
			}
			return end
		})
	}
}

// Elements returns an array's elements.
func (v Value) Elements() []Value { return v.FirstElements(math.MaxInt) }

// FirstElements returns at most so many of an array's elements.
func (v Value) FirstElements(most int) []Value {
	var elements []Value
	WalkArray(v, SkipSpace(v, 0), func(at int) int {
		end := SkipValue(v, at)
		if end < 0 || len(elements) == most {
			return -1
		}
		elements = append(elements, v[at:end:end])
		return end
	})
	return elements
}

// Strings yields the decoded string values at every depth, but not the names.
func (v Value) Strings() iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := 0; at < len(v); at++ {
			if v[at] != '"' {
				continue
			}
			end := skipString(v, at)
			if end < 0 || v[end:].first() != ':' && !yield(v[at:end].Text()) {
				return
			}
			at = end - 1
		}
	}
}

// Compact returns v without white space between its tokens, and with its strings
// in their shortest spelling.
func (v Value) Compact() Value {
	compact := make(Value, 0, len(v))
	for at := SkipSpace(v, 0); at < len(v); at = SkipSpace(v, at) {
		end := at + 1
		if v[at] == '"' {
			if end = skipString(v, at); end < 0 {
				end = len(v)
			}
		}
		token := v[at:end]
		if bytes.IndexByte(token, '\\') >= 0 {
			token = String(token.Text())
		}
		compact, at = append(compact, token...), end
	}
	return compact
}
