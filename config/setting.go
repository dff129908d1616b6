package config

import (
	"reflect"
	"strings"
)

// A setting is one field of a configuration, as its struct tags describe it.
type setting struct {
	key   string // the full path, such as memory.model or clients[0].name
	name  string // the last part of the path
	value reflect.Value
	tag   reflect.StructTag
}

// settingsOf lists the settings directly inside a struct, whose own key is parent.
func settingsOf(parent string, group reflect.Value) []setting {
	var all []setting
	for field, value := range group.Fields() {
		switch name := field.Tag.Get("yaml"); {
		case field.Anonymous:
			all = append(all, settingsOf(parent, value)...)
		case name != "":
			all = append(all, setting{join(parent, name), name, value, field.Tag})
		}
	}
	return all
}

// flagSettings lists the settings of c that are also flags and variables.
func flagSettings(c *Config) []setting {
	var all []setting
	for _, outer := range settingsOf("", reflect.ValueOf(c).Elem()) {
		inner := []setting{outer}
		if outer.value.Kind() == reflect.Struct {
			inner = settingsOf(outer.key, outer.value)
		}
		for _, s := range inner {
			if s.tag.Get("help") != "" {
				all = append(all, s)
			}
		}
	}
	return all
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func (s setting) flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.key) }

func (s setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
}

func (s setting) is(property string) bool { return s.tag.Get(property) == "true" }

func (s setting) isList() bool { return s.value.Kind() == reflect.Slice }
