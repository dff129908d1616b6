package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v3"
)

// fileFormat rises when an exported file changes its meaning.
const fileFormat = 1

// A document is a whole workspace as one YAML file. It has no name, so that it
// can be imported under any.
type document struct {
	Format    int                `yaml:"format"`
	Members   map[string]Role    `yaml:"members,omitempty"`
	Facts     *bool              `yaml:"facts,omitempty"`
	Share     *bool              `yaml:"share,omitempty"`
	Schema    *Schema            `yaml:"schema,omitempty"`
	Rules     []documentRule     `yaml:"rules,omitempty"`
	Artifacts []documentArtifact `yaml:"artifacts,omitempty"`
}

// The newest version comes first and flat, as that is the one that people edit.
type (
	documentRule struct {
		Key     string `yaml:"key"`
		Version `yaml:",inline"`
		Earlier []Version `yaml:"earlier,omitempty"`
	}
	documentArtifact struct {
		Title    string `yaml:"name"`
		Artifact `yaml:",inline"`
		Earlier  []Artifact `yaml:"earlier,omitempty"`
	}
)

func (s *Service) document(ctx context.Context, st *state) (document, error) {
	doc := document{Format: fileFormat, Members: st.settings.Members, Facts: &st.settings.Facts}
	if st.settings.Share {
		doc.Share = new(true)
	}
	if st.schema.Version != "" {
		doc.Schema = &st.schema
	}
	for _, r := range st.ruleList() {
		doc.Rules = append(doc.Rules, documentRule{r.Key, r.Version, r.Versions[:len(r.Versions)-1]})
	}
	set, err := s.readArtifacts(ctx, st.view())
	if err != nil {
		return doc, err
	}
	for _, name := range set.names() {
		versions := make([]Artifact, len(set.Artifacts[name]))
		for i := range versions {
			if versions[i], err = set.get(ctx, name, i+1); err != nil {
				return doc, err
			}
		}
		doc.Artifacts = append(doc.Artifacts, documentArtifact{name, versions[len(versions)-1], versions[:len(versions)-1]})
	}
	return doc, nil
}

func (s *Service) getExport(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	doc, err := s.document(r.Context(), ws.state)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(doc), encoder.Close()); err != nil {
		return fmt.Errorf("writing YAML: %w", err)
	}
	ws.beginAnswer(w)
	w.Header().Set("Content-Type", "application/yaml")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = file.WriteTo(w) // a caller who left needs no answer
	return nil
}
