package workspace

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var goTypeNames = regexp.MustCompile(` not found in type \S+| into \S+`)

// readDocument parses and checks an exported, or hand-written, file.
func readDocument(file []byte) (document, error) {
	var doc document
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	decoder.KnownFields(true)
	err := decoder.Decode(&doc)
	wrong, mistyped := errors.AsType[*yaml.TypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return doc, invalid("the file is empty")
	case doc.Format > fileFormat:
		return doc, invalid("the file has format %d and this release reads format %d", doc.Format, fileFormat)
	case mistyped:
		fault := strings.NewReplacer("field ", "unknown field ", "cannot unmarshal", "unexpected").Replace(wrong.Errors[0])
		return doc, invalid("%s", goTypeNames.ReplaceAllString(fault, ""))
	case err != nil:
		return doc, invalid("the file is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	case doc.Format != fileFormat:
		return doc, invalid("the file must say format: %d", fileFormat)
	}
	var rest yaml.Node
	if err := decoder.Decode(&rest); !errors.Is(err, io.EOF) && (err != nil || rest.Content[0].Tag != "!!null") {
		return doc, invalid("the file goes on after its first YAML document")
	}
	return doc, doc.check()
}

func (doc document) check() error {
	if doc.Schema != nil {
		if err := doc.Schema.check(); err != nil {
			return err
		}
	}
	return firstError(checkEntries("rule", doc.Rules), checkEntries("artifact", doc.Artifacts))
}

type entry interface {
	label() string
	check() error
}

func checkEntries[E entry](what string, entries []E) error {
	seen := map[string]bool{}
	for i, e := range entries {
		if err := checkKey("its name", e.label()); err != nil {
			return about(err, "%s number %d", what, i+1)
		}
		if seen[e.label()] {
			return invalid("%s %q is in the file twice", what, e.label())
		}
		seen[e.label()] = true
		if err := e.check(); err != nil {
			return about(err, "%s %q", what, e.label())
		}
	}
	return nil
}

func (r documentRule) label() string     { return r.Key }
func (a documentArtifact) label() string { return a.Title }

// versions are numbered by their place, whatever the file says.
func (r documentRule) versions() rule {
	versions := append(slices.Clone(r.Earlier), r.Version)
	for i := range versions {
		versions[i].Number = i + 1
	}
	return versions
}

func (a documentArtifact) versions() []Artifact { return append(slices.Clone(a.Earlier), a.Artifact) }

func (r documentRule) check() error {
	for _, v := range r.versions() {
		if !slices.Contains([]Status{Proposed, Confirmed, Rejected, Withdrawn}, v.Status) {
			return invalid("status must be proposed, confirmed, rejected or withdrawn")
		}
		if err := firstError(v.check(), checkLabel("author", v.Author), checkLabel("confirmed_by", v.ConfirmedBy), checkLabel("removed_by", v.RemovedBy)); err != nil {
			return err
		}
	}
	return nil
}

func (a documentArtifact) check() error {
	for _, v := range a.versions() {
		if err := firstError(v.check(), checkLabel("author", v.Author)); err != nil {
			return err
		}
	}
	return nil
}
