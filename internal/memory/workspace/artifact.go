package workspace

import (
	"cmp"
	"strings"

	"winnow/internal/memory/contract"
)

const (
	// MaxArtifact is the most bytes in one version.
	MaxArtifact     = 2 << 20
	maxArtifactBody = 4 * MaxArtifact // escapes make JSON longer than its text
)

// A NewArtifact is the body that saves an artifact, or a new version of one.
type NewArtifact struct {
	Name string `json:"name"`
	Work
}

// A Work is something generated, and the data that it was made for.
type Work struct {
	Source   string            `json:"source,omitempty" yaml:"source,omitempty"`
	Contract contract.Contract `json:"contract" yaml:"contract"`
	Content  Prose             `json:"content" yaml:"content"`
}

// A Revision describes one version of an artifact.
type Revision struct {
	Number       int `json:"version" yaml:"version,omitempty"`
	Bytes        int `json:"bytes" yaml:"-"`
	RestoredFrom int `json:"restored_from,omitempty" yaml:"restored_from,omitempty"`
	Origin       `yaml:",inline"`
}

// An Artifact is one version, whole.
type Artifact struct {
	Name     string `json:"name" yaml:"-"`
	Revision `yaml:",inline"`
	Work     `yaml:",inline"`
}

func (w Work) check() error {
	switch {
	case strings.TrimSpace(string(w.Content)) == "":
		return invalid("content is missing")
	case len(w.Contract.Tables) == 0:
		return invalid("contract is missing; the route /profile makes one from the data")
	}
	if err := cmp.Or(checkText("content", string(w.Content), MaxArtifact), checkLabel("source", w.Source), checkContract("the contract", w.Contract)); err != nil {
		return err
	}
	if err := w.Contract.ValidateTypes(); err != nil {
		return invalid("the contract: %v", err)
	}
	return nil
}

func (w Work) equal(other Work) bool {
	return w.Content == other.Content && w.Source == other.Source && w.Contract.Equal(other.Contract)
}
