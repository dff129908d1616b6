package rawjson

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Null is JSON's null.
var Null = Value("null")

// String encodes text.
func String(text string) Value {
	// An error only says that invalid UTF-8 was replaced.
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/16+2), text)
	return quoted
}

// Number encodes n.
func Number(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Object returns an empty object, to be filled by [Value.With].
func Object() Value { return Value("{}") }

// Array encodes elements.
func Array[E ~[]byte](elements ...E) Value {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + len(",")
	}
	dst := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, element...)
	}
	return append(dst, ']')
}

// With returns a copy of an object in which name has the value. A new member
// goes last. If v is no object, it is taken for an empty one.
func (v Value) With(name string, value Value) Value {
	if start, end := v.Find(name); start >= 0 {
		return slices.Concat(v[:start], value, v[end:])
	}
	object, _ := v.withNew(name, value)
	return object
}

// withNew adds a member at the end, and also returns the offset of its value.
func (v Value) withNew(name string, value Value) (object Value, at int) {
	closer := bytes.LastIndexByte(v, '}')
	if !v.IsObject() || closer < 0 {
		v, closer = Object(), 1
	}
	comma := Value(",")
	if v.IsEmpty() {
		comma = nil
	}
	object = slices.Concat(v[:closer], comma, String(name), Value(":"), value, v[closer:])
	return object, len(object) - len(v[closer:]) - len(value)
}

// WithText is [Value.With] for a string.
func (v Value) WithText(name, text string) Value { return v.With(name, String(text)) }

// Without returns an object less its members of that name: v itself if it has none.
func (v Value) Without(name string) Value {
	if start, _ := v.Find(name); start < 0 {
		return v
	}
	rest := append(make(Value, 0, len(v)), '{')
	WalkObject(v, SkipSpace(v, 0), func(found Value, start, at int) int {
		end := SkipValue(v, at)
		if end >= 0 && !found.Is(name) {
			if len(rest) > 1 {
				rest = append(rest, ',')
			}
			rest = append(rest, v[start:end]...)
		}
		return end
	})
	return append(rest, '}')
}

// Extend returns a copy of an array with more elements at its end.
func (v Value) Extend(elements ...Value) Value {
	closer := bytes.LastIndexByte(v, ']')
	if !v.IsArray() || v.IsEmpty() || closer < 0 {
		return Array(elements...)
	}
	if len(elements) == 0 {
		return v
	}
	return slices.Concat(v[:closer], Value(","), Array(elements...)[1:])
}

// Join returns the string that is v followed by next, both spelt as they were.
// A value that is no string counts as "".
func (v Value) Join(next Value) Value {
	switch {
	case !next.IsString():
		return v
	case !v.IsString():
		return next
	}
	return slices.Concat(v[:len(v)-1], next[1:])
}
