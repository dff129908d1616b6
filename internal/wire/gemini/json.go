package gemini

import (
	"strings"

	"winnow/internal/base/rawjson"
)

// Google's APIs accept each name in camelCase or in snake_case, and accept a single value in
// place of a list. Google's own SDKs and examples mix these forms.

// isName reports whether the first argument is the given camelCase name, in either camelCase
// or snake_case.
func isName(spelt, name string) bool {
	return spelt == name || strings.Contains(spelt, "_") && strings.EqualFold(strings.ReplaceAll(spelt, "_", ""), name)
}

// find looks up a member in camelCase or snake_case. It returns the member's name as the
// object spells it, and its value. If the member is absent or null, it returns the given
// name and nil.
func find(object rawjson.Value, name string) (spelt string, value rawjson.Value) {
	for spelt, value := range object.Members() {
		if isName(spelt, name) && !value.IsNull() {
			return spelt, value
		}
	}
	return name, nil
}

func get(object rawjson.Value, name string) rawjson.Value {
	_, value := find(object, name)
	return value
}

// update returns the object with one member changed. If the given function returns nil, the
// member is removed.
func update(object rawjson.Value, name string, change func(rawjson.Value) rawjson.Value) rawjson.Value {
	spelt, value := find(object, name)
	if value = change(value); value == nil {
		return object.Without(spelt)
	}
	return object.With(spelt, value)
}

func set(object rawjson.Value, name string, value rawjson.Value) rawjson.Value {
	return update(object, name, func(rawjson.Value) rawjson.Value { return value })
}

func asList(value rawjson.Value) []rawjson.Value {
	if value.IsArray() || value.IsNull() {
		return value.Elements()
	}
	return []rawjson.Value{value}
}

func partsOf(content rawjson.Value) []rawjson.Value { return asList(content.Get("parts")) }

func withParts(content rawjson.Value, parts ...rawjson.Value) rawjson.Value {
	return content.With("parts", rawjson.Array(parts...))
}

func textPart(text rawjson.Value) rawjson.Value { return rawjson.Object().With("text", text) }

var (
	fromUser  = rawjson.Value(`{"role":"user"}`)
	fromModel = rawjson.Value(`{"role":"model"}`)
)
