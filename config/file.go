package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"winnow/internal/base/bounded"
)

const maxFileBytes = 4 << 20

// A file applies a YAML file's settings. It walks the nodes itself, because the
// library's decoder quotes values in its errors and forgets their lines.
type file struct {
	*loader
	path string
}

func (l *loader) readFile() error {
	path, origin := l.getenv(variablePrefix+"CONFIG"), variablePrefix+"CONFIG"
	if l.flags.Changed("config") {
		path, origin = l.flags.Lookup("config").Value.String(), "--config"
	}
	if path == "" {
		return nil
	}
	content, err := bounded.ReadFile(path, maxFileBytes)
	if err != nil {
		return fmt.Errorf("reading the settings named by %s: %w", origin, err)
	}
	f := file{l, path}
	root, err := parseYAML(content)
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", path, err)
	case root == nil:
		return nil
	case root.Kind != yaml.MappingNode:
		return fmt.Errorf("reading %s: it must hold lines of the form key: value, with a space after the colon", f.place(root))
	}
	return f.readGroup("", reflect.ValueOf(&l.config).Elem(), root)
}

func (f file) place(node *yaml.Node) string { return fmt.Sprintf("%s, line %d", f.path, node.Line) }

// readGroup fills a struct from a mapping.
func (f file) readGroup(parent string, group reflect.Value, node *yaml.Node) error {
	settings := settingsOf(parent, group)
	var names []string
	for _, s := range settings {
		names = append(names, s.name)
	}
	if node.Kind != yaml.MappingNode {
		f.reading = f.place(node)
		return faulty(parent, "must hold keys with values: %s", strings.Join(names, ", "))
	}
	lines := map[string]int{}
	for _, pair := range pairsOf(node) {
		f.reading = f.place(pair.key)
		name := strings.ReplaceAll(pair.key.Value, "-", "_")
		at := slices.Index(names, name)
		switch {
		case at < 0:
			return within(parent, unknownKey(name, names, isNull(pair.value)))
		case lines[name] > 0 && pair.merged:
			continue
		case lines[name] > 0:
			return faulty(settings[at].key, "is already set on line %d", lines[name])
		}
		lines[name] = pair.key.Line
		if err := f.readSetting(settings[at], pair.value); err != nil {
			return err
		}
	}
	return nil
}

func (f file) readSetting(s setting, node *yaml.Node) (err error) {
	switch {
	case isNull(node):
		return nil
	case s.value.Kind() == reflect.Struct:
		return f.readGroup(s.key, s.value, node)
	case s.isList() && s.value.Type().Elem().Kind() == reflect.Struct:
		return f.readEntries(s, node)
	}
	nodes := []*yaml.Node{node}
	if s.isList() && node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	texts := make([]string, len(nodes))
	for i, item := range nodes {
		if texts[i], err = f.text(s.key, resolve(item)); err != nil {
			return err
		}
	}
	return f.apply(s, texts, f.reading)
}

// readEntries fills a slice of structs from a sequence of mappings.
func (f file) readEntries(s setting, node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return faulty(s.key, `must be a list, each entry starting with "- name:"`)
	}
	f.level[s.key] = f.reading
	s.value.Set(reflect.MakeSlice(s.value.Type(), len(node.Content), len(node.Content)))
	for i, entry := range node.Content {
		f.level[entryKey(s.key, i)] = f.place(entry)
		if err := f.readGroup(entryKey(s.key, i), s.value.Index(i), resolve(entry)); err != nil {
			return err
		}
	}
	return nil
}

var (
	reference    = regexp.MustCompile(`\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^\$\{(\w+)\}$`)
	bareVariable = regexp.MustCompile(`^\$[A-Z][A-Z0-9_]+$`)
	curlyQuoted  = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
)

// text returns a single value, with each ${NAME} replaced by that variable.
func (f file) text(key string, node *yaml.Node) (text string, fault error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", faulty(key, "must be a single value; put it in quotes if it has brackets, braces or a colon")
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str", node.Anchor != "" && node.Value == "":
		return "", faulty(key, "must be in quotes, since it starts with ! or &")
	case node.Style == 0 && curlyQuoted.MatchString(node.Value):
		return "", faulty(key, `is in curly quotes; use straight ones (")`)
	case bareVariable.MatchString(node.Value): // or the name of a secret would become the secret
		return "", faulty(key, "may refer to a variable only in the form ${NAME}")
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

var plainKey = regexp.MustCompile(`^[\pL_. ]{1,30}$`)

func unknownKey(name string, known []string, bare bool) error {
	hint := ""
	if meant := closest(strings.ToLower(name), known); meant != "" {
		hint = "; did you mean " + meant + "?"
	}
	for _, s := range flagSettings("", new(Config)) {
		if outer, inner, nested := strings.Cut(s.key, "."); nested && (name == s.key || name == outer+"_"+inner) {
			hint = fmt.Sprintf("; write it as %s: {%s: ...}", outer, inner)
		}
	}
	if hint == "" && (bare || !plainKey.MatchString(name)) {
		name = "a key" // a slip of punctuation can turn a secret into one
	}
	return faulty(name, "there is no such setting%s (allowed here: %s)", hint, strings.Join(known, ", "))
}
