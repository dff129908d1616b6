// Package yamlfile decodes YAML that a user wrote, at a bounded cost. The library
// builds a tree of the whole file, copies what aliases name, and reports each
// pair of equal keys.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxValues = 1_000_000
	maxText   = 64 << 20
	maxDepth  = 64
	maxKeys   = 5000 // in one mapping
	// maxPairs bounds the library's comparing of each key with all others.
	maxPairs = 2 * maxKeys * maxKeys
)

var (
	errTooMany  = fmt.Errorf("the file has too many values: the limit is about %d", maxValues)
	goTypeNames = regexp.MustCompile(` not found in type \S+| into \S+`)
	plainWords  = strings.NewReplacer("field ", "unknown field ", "cannot unmarshal", "unexpected")
)

// Decode reads one document, and refuses unknown fields. After an error about a
// field, the others are filled in.
func Decode[T any](file []byte, into *T) error {
	if mostValues(file) > maxValues {
		return errTooMany
	}
	if err := checkShape(file); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if wrong, mistyped := errors.AsType[*yaml.TypeError](err); mistyped {
		return fmt.Errorf("%.300s", goTypeNames.ReplaceAllString(plainWords.Replace(wrong.Errors[0]), ""))
	}
	return notYAML(err)
}

func notYAML(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the file is not valid YAML: %.300s", strings.TrimPrefix(err.Error(), "yaml: "))
}

func checkShape(file []byte) error {
	var root, rest yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	}
	if err != nil {
		return notYAML(err)
	}
	if err := decoder.Decode(&rest); !errors.Is(err, io.EOF) && (err != nil || rest.Content[0].Tag != "!!null") {
		return errors.New("the file goes on after its first YAML document")
	}
	return new(tally).add(&root, 0)
}

// A tally is what a tree comes to once its aliases are followed.
type tally struct{ values, text, pairs int }

func (t *tally) add(node *yaml.Node, depth int) error {
	t.values, t.text = t.values+1, t.text+len(node.Value)
	if node.Kind == yaml.MappingNode {
		if err := checkKeys(node); err != nil {
			return err
		}
		t.pairs += len(node.Content) * len(node.Content) / 4
	}
	switch {
	case t.values > maxValues, t.pairs > maxPairs:
		return errTooMany
	case t.text > maxText:
		return fmt.Errorf("the file's aliases come to over %d MiB of text", maxText>>20)
	case depth > maxDepth:
		return fmt.Errorf("line %d is nested over %d deep", node.Line, maxDepth)
	case node.Alias != nil:
		return t.add(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if err := t.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(mapping *yaml.Node) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: the key %.40q is already on line %d", key.Line, key.Value, first)
		}
		if len(lines) == maxKeys {
			return fmt.Errorf("line %d: a mapping has over %d keys", key.Line, maxKeys)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
