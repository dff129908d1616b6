package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A file applies a YAML file's settings. It walks the nodes itself, because the
// library's decoder quotes values in its errors and forgets their lines.
type file struct {
	*loader
	path string
}

func (f *file) read(content []byte) error {
	root, err := parseYAML(content)
	if err != nil {
		return fmt.Errorf("reading %s: %w", f.path, err)
	}
	if root == nil {
		return nil
	}
	return f.readGroup("", reflect.ValueOf(&f.config).Elem(), root)
}

func (f *file) place(node *yaml.Node) string { return fmt.Sprintf("%s, line %d", f.path, node.Line) }

// readGroup fills a struct from a mapping.
func (f *file) readGroup(parent string, group reflect.Value, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		if parent == "" {
			return fmt.Errorf("reading %s: it must hold lines of the form key: value, with a space after the colon", f.place(node))
		}
		return faulty(parent, "must hold keys with values: %s", strings.Join(names(parent, group), ", ")).from(f.place(node))
	}
	settings := settingsOf(parent, group)
	seen := map[string]*yaml.Node{}
	for _, pair := range pairsOf(node) {
		name := strings.ReplaceAll(pair.key.Value, "-", "_")
		at := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
		switch {
		case at < 0:
			return unknownKey(parent, group, name, isNull(pair.value)).from(f.place(pair.key))
		case seen[name] != nil && pair.merged:
			continue
		case seen[name] != nil:
			return faulty(settings[at].key, "is already set on line %d", seen[name].Line).from(f.place(pair.key))
		}
		seen[name] = pair.key
		if err := f.readSetting(settings[at], pair.value, f.place(pair.key)); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) readSetting(s setting, node *yaml.Node, origin string) error {
	switch {
	case isNull(node):
		return nil
	case s.value.Kind() == reflect.Struct:
		return f.readGroup(s.key, s.value, node)
	case s.isList() && s.value.Type().Elem().Kind() == reflect.Struct:
		return f.readEntries(s, node, origin)
	}
	nodes := []*yaml.Node{node}
	if s.isList() && node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	texts := make([]string, len(nodes))
	for i, item := range nodes {
		var fault *settingError
		if texts[i], fault = f.text(s.key, resolve(item)); fault != nil {
			return fault.from(origin)
		}
	}
	return f.apply(s, texts, origin)
}

// readEntries fills a slice of structs from a sequence of mappings.
func (f *file) readEntries(s setting, node *yaml.Node, origin string) error {
	if node.Kind != yaml.SequenceNode {
		return faulty(s.key, `must be a list, each entry starting with "- name:"`).from(origin)
	}
	f.level[s.key] = origin
	s.value.Set(reflect.MakeSlice(s.value.Type(), len(node.Content), len(node.Content)))
	for i, entry := range node.Content {
		key := fmt.Sprintf("%s[%d]", s.key, i)
		f.level[key] = f.place(entry)
		if err := f.readGroup(key, s.value.Index(i), resolve(entry)); err != nil {
			return err
		}
	}
	return nil
}

var (
	reference    = regexp.MustCompile(`\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^\$\{(\w+)\}$`)
	curlyQuoted  = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
)

// text returns a single value, with each ${NAME} replaced by that variable.
func (f *file) text(key string, node *yaml.Node) (text string, fault *settingError) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", faulty(key, "must be a single value; put it in quotes if it has brackets, braces or a colon")
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str", node.Anchor != "" && node.Value == "":
		return "", faulty(key, "must be in quotes, since it starts with ! or &")
	case node.Style == 0 && curlyQuoted.MatchString(node.Value):
		return "", faulty(key, `is in curly quotes; use straight ones (")`)
	case isNull(node):
		return "", nil
	}
	text = reference.ReplaceAllStringFunc(node.Value, func(found string) string {
		name := variableName.FindStringSubmatch(found)
		if name == nil {
			fault = faulty(key, "may refer to a variable only in the form ${NAME}")
			return ""
		}
		value := f.getenv(name[1])
		if value == "" {
			fault = faulty(key, "refers to the variable %s, which is not set", name[1])
		}
		return value
	})
	return text, fault
}

func names(parent string, group reflect.Value) (all []string) {
	for _, s := range settingsOf(parent, group) {
		all = append(all, s.name)
	}
	return all
}

var plainKey = regexp.MustCompile(`^[\pL_. ]{1,30}$`)

func unknownKey(parent string, group reflect.Value, name string, bare bool) *settingError {
	known := names(parent, group)
	hint := ""
	if meant := closest(strings.ToLower(name), known); meant != "" {
		hint = "; did you mean " + meant + "?"
	}
	for _, s := range flagSettings(new(Config)) {
		if outer, inner, nested := strings.Cut(s.key, "."); nested && (name == s.key || name == outer+"_"+inner) {
			hint = fmt.Sprintf("; write it as %s: {%s: ...}", outer, inner)
		}
	}
	if hint == "" && (bare || !plainKey.MatchString(name)) {
		name = "a key" // a slip of punctuation can turn a secret into one
	}
	return faulty(join(parent, name), "there is no such setting%s (allowed here: %s)", hint, strings.Join(known, ", "))
}
