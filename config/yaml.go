package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the root of the one document in content, or nil if it is empty.
func parseYAML(content []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainSyntax(err, content)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d starts a second document; keep all settings in one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func explainSyntax(err error, content []byte) error {
	switch message := err.Error(); {
	case strings.Contains(message, "unknown anchor"): // the message quotes the value
		return errors.New("a value starts with * but names no anchor; put it in quotes")
	case strings.Contains(message, "UTF-8"):
		return fmt.Errorf("%w; save the file as UTF-8", err)
	case bytes.Contains(content, []byte("\u00a0")):
		return fmt.Errorf("%w; the file has a non-breaking space, where YAML needs a plain one", err)
	case bytes.Contains(content, []byte("```")):
		return fmt.Errorf("%w; remove the ``` lines", err)
	case bytes.Contains(content, []byte("\n\t")):
		return fmt.Errorf("%w; indent with spaces, not tabs", err)
	}
	return fmt.Errorf("%w; check the indentation, and put quotes around values that have *, ${NAME} or a colon", err)
}

// isNull is false for a value that YAML took for an anchor or a tag.
func isNull(node *yaml.Node) bool {
	return node.Tag == "!!null" && node.Anchor == "" && node.Style == 0
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// A pair is a key and its value. A merged one came by way of "<<".
type pair struct {
	key, value *yaml.Node
	merged     bool
}

// pairsOf lists a mapping's own pairs, then those that it merges in.
func pairsOf(mapping *yaml.Node) (pairs []pair) {
	mappings := []*yaml.Node{mapping}
	for i := 0; i < len(mappings); i++ {
		for both := range slices.Chunk(mappings[i].Content, 2) {
			key, value := both[0], resolve(both[1])
			sources := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				sources = value.Content
			}
			notMapping := func(source *yaml.Node) bool { return resolve(source).Kind != yaml.MappingNode }
			if key.Tag != "!!merge" || slices.ContainsFunc(sources, notMapping) {
				pairs = append(pairs, pair{key, value, i > 0})
				continue
			}
			for _, source := range sources {
				if !slices.Contains(mappings, resolve(source)) { // anchors can form a cycle
					mappings = append(mappings, resolve(source))
				}
			}
		}
	}
	return pairs
}
