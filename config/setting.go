package config

import (
	"fmt"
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
func settingsOf(parent string, group reflect.Value) (all []setting) {
	for _, field := range reflect.VisibleFields(group.Type()) {
		if field.IsExported() && !field.Anonymous {
			name := field.Tag.Get("yaml")
			all = append(all, setting{join(parent, name), name, group.FieldByIndex(field.Index), field.Tag})
		}
	}
	return all
}

// flagSettings lists the settings under a struct that are also flags and variables.
func flagSettings(parent string, group any) (all []setting) {
	for _, s := range settingsOf(parent, reflect.ValueOf(group).Elem()) {
		if s.value.Kind() == reflect.Struct {
			all = append(all, flagSettings(s.key, s.value.Addr().Interface())...)
		} else if s.tag.Get("help") != "" {
			all = append(all, s)
		}
	}
	return all
}

func join(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

func entryKey(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func (s setting) flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.key) }

func (s setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
}

func (s setting) is(property string) bool { return s.tag.Get(property) == "true" }

func (s setting) isList() bool { return s.value.Kind() == reflect.Slice }
