package chat

import (
	"bytes"
	"slices"

	"winnow/internal/base/rawjson"
)

// A draft is an object that arrives in deltas. Lists are extended, objects are merged, and
// numbers and booleans are replaced. Strings are usually joined (the variables "growing" and
// "labels" give the exceptions). The same rules apply to members that winnow does not know,
// since a provider may need them sent back.
type draft struct {
	members []*draftMember
	byName  map[string]*draftMember
}

type draftMember struct {
	name string
	// The field "value" holds the pieces of a string, joined so far. For any other plain
	// value, it holds the latest value.
	value  rawjson.Value
	object *draft
	list   []*draftMember
}

// The list "growing" names the members whose pieces are always joined. In a member that is
// in neither "growing" nor "labels", a piece is ignored if it equals the whole string so
// far. Some servers repeat a function's name in every delta, for example.
var growing = []string{"content", "reasoning_content", "reasoning", "refusal", "arguments", "input", "text", "summary", "thinking"}

// The list "labels" names the members in which a later string replaces the earlier string.
var labels = []string{"role", "id", "type", "format"}

// maxDraftDepth bounds recursion; deeper objects are replaced, not merged.
const maxDraftDepth = 8

func (d *draft) merge(object rawjson.Value, depth int) {
	for name, value := range object.Members() {
		d.member(name).add(value, depth)
	}
}

func (d *draft) add(name string, value rawjson.Value) { d.member(name).add(value, 0) }

func (d *draft) member(name string) *draftMember {
	if d.byName == nil {
		d.byName = map[string]*draftMember{}
	}
	if d.byName[name] == nil {
		d.byName[name] = &draftMember{name: name, value: rawjson.Null}
		d.members = append(d.members, d.byName[name])
	}
	return d.byName[name]
}

// get follows a path to a string or another plain value.
func (d *draft) get(path ...string) rawjson.Value {
	if d == nil || d.byName[path[0]] == nil {
		return nil
	}
	member := d.byName[path[0]]
	if len(path) > 1 {
		return member.object.get(path[1:]...)
	}
	return member.render()
}

func (m *draftMember) add(value rawjson.Value, depth int) {
	switch {
	case value.IsNull(), value.IsEmpty() && !m.value.IsNull():
	case value.IsObject() && depth < maxDraftDepth:
		if m.object == nil {
			m.object = &draft{}
		}
		m.object.merge(value, depth+1)
	case value.IsArray() && !value.IsEmpty() && depth < maxDraftDepth:
		m.addElements(value.Elements(), depth)
	case value.IsString() && m.list != nil:
		// Mistral streams thinking as parts and then the answer as strings.
		if !value.IsEmpty() {
			m.addElements([]rawjson.Value{textPart(value)}, depth)
		}
	case value.IsString() && m.value.IsString() && !slices.Contains(labels, m.name):
		if slices.Contains(growing, m.name) || !bytes.Equal(m.value, value) {
			m.value = append(m.value[:len(m.value)-1], value[1:]...)
		}
	default:
		m.value = bytes.Clone(value)
	}
}

func textPart(text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("type", "text").With("text", text)
}

func (m *draftMember) addElements(elements []rawjson.Value, depth int) {
	if m.list == nil && m.value.IsString() && !m.value.IsEmpty() {
		m.list = []*draftMember{{value: textPart(m.value)}}
	}
	for i, element := range elements {
		if i > 0 || len(m.list) == 0 || !m.list[len(m.list)-1].continuedBy(element) {
			m.list = append(m.list, &draftMember{value: rawjson.Null})
		}
		m.list[len(m.list)-1].add(element, depth+1)
	}
}

// continuedBy reports whether the next element continues the same block of text as m. A
// block that already has its signature is complete, so nothing continues it. Nothing
// continues an encrypted block either, because such a block always arrives whole.
func (m *draftMember) continuedBy(next rawjson.Value) bool {
	same := func(name string) bool { return bytes.Equal(m.object.get(name), next.Get(name)) }
	return m.object != nil && same("type") && same("index") && m.object.get("signature").IsEmpty() &&
		(next.Get("text") != nil || next.Get("summary") != nil || next.Get("thinking") != nil || next.Get("signature") != nil)
}

func (m *draftMember) render() rawjson.Value {
	switch {
	case m.object != nil:
		return m.object.object()
	case m.list != nil:
		elements := make([]rawjson.Value, len(m.list))
		for i, element := range m.list {
			elements[i] = element.render()
		}
		return rawjson.Array(elements...)
	}
	return m.value
}

func (d *draft) object() rawjson.Value {
	object := rawjson.Value("{")
	for i, member := range d.members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, rawjson.String(member.name)...), ':'), member.render()...)
	}
	return append(object, '}')
}
