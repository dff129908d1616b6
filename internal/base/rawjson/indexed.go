package rawjson

import (
	"iter"
	"slices"
)

// Indexed is an object whose members have been located. Reading or replacing one
// of them does not scan the others, which matters beside a long list of tools.
type Indexed struct {
	Value
	members []member
}

// A member's value is Value[start:end].
type member struct {
	name       string
	start, end int
}

// Index locates an object's members.
func Index(object Value) Indexed {
	indexed := Indexed{Value: object}
	WalkObject(object, SkipSpace(object, 0), func(name Value, _, start int) int {
		end := SkipValue(object, start)
		if end >= 0 {
			indexed.members = append(indexed.members, member{name.Text(), start, end})
		}
		return end
	})
	return indexed
}

// Find is [Value.Find].
func (o Indexed) Find(name string) (start, end int) {
	for _, m := range slices.Backward(o.members) {
		if m.name == name {
			return m.start, m.end
		}
	}
	return -1, -1
}

// Get is [Value.Get].
func (o Indexed) Get(name string, deeper ...string) Value {
	start, end := o.Find(name)
	if start < 0 {
		return nil
	}
	return o.Value[start:end:end].Get(deeper...)
}

// Members is [Value.Members].
func (o Indexed) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, m := range o.members {
			if !yield(m.name, o.Value[m.start:m.end:m.end]) {
				return
			}
		}
	}
}

// With is [Value.With].
func (o Indexed) With(name string, value Value) Indexed {
	start, end := o.Find(name)
	if start < 0 {
		object, at := o.withNew(name, value)
		return Indexed{object, append(slices.Clip(o.members), member{name, at, at + len(value)})}
	}
	members, growth := slices.Clone(o.members), len(value)-(end-start)
	for i := range members {
		if m := &members[i]; m.start == start {
			m.end += growth
		} else if m.start > start {
			m.start, m.end = m.start+growth, m.end+growth
		}
	}
	return Indexed{slices.Concat(o.Value[:start], value, o.Value[end:]), members}
}

// WithText is [Indexed.With] for a string.
func (o Indexed) WithText(name, text string) Indexed { return o.With(name, String(text)) }
