package workspace

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"winnow/internal/memory/secret"
	"winnow/internal/memory/yamlfile"
	"winnow/internal/web/apierror"
)

// readDocument parses and checks an exported, or hand-written, file.
func readDocument(file []byte) (document, error) {
	var doc document
	err := yamlfile.Decode(file, &doc)
	switch {
	case doc.Format > fileFormat:
		return doc, invalid("the file has format %d and this release reads format %d", doc.Format, fileFormat)
	case err != nil:
		return doc, invalid("%v", err)
	case doc.Format != fileFormat:
		return doc, invalid("the file must say format: %d", fileFormat)
	}
	return doc, doc.check()
}

// size counts what YAML's aliases have multiplied, before any of it is copied.
func (doc document) size() (total int) {
	for _, r := range doc.Rules {
		for _, v := range r.versions() {
			total += len(v.Text)
		}
	}
	for _, a := range doc.Artifacts {
		for _, v := range a.versions() {
			total += len(v.Content)
		}
	}
	return total
}

func (doc document) check() error {
	if doc.size() > maxStateBytes+maxArtifactBytes {
		return apierror.New(http.StatusRequestEntityTooLarge, "workspace_full", "the file's texts are more than a workspace can hold")
	}
	if doc.Schema != nil {
		if err := doc.Schema.check(); err != nil {
			return err
		}
	}
	return cmp.Or(checkEntries("rule", doc.Rules, func(r documentRule) string { return r.Key }),
		checkEntries("artifact", doc.Artifacts, func(a documentArtifact) string { return a.Title }))
}

func checkEntries[E interface{ check() error }](what string, entries []E, nameOf func(E) string) error {
	seen := map[string]bool{}
	for i, e := range entries {
		name := nameOf(e)
		if err := checkKey("its name", name); err != nil {
			return about(err, "%s number %d", what, i+1)
		}
		if seen[name] {
			return invalid("%s %q is in the file twice", what, name)
		}
		seen[name] = true
		if err := e.check(); err != nil {
			return about(err, "%s %q", what, name)
		}
	}
	return nil
}

// versions are numbered by their place, whatever the file says.
func (r documentRule) versions() rule {
	versions := append(slices.Clone(r.Earlier), r.Version)
	for i := range versions {
		versions[i].Number = i + 1
	}
	return versions
}

func (a documentArtifact) versions() []Artifact { return append(slices.Clone(a.Earlier), a.Artifact) }

// toCheck passes over card numbers in a version that a workspace has held, which
// has its time: they were not always refused, and every export must open.
func (o Origin) toCheck(text Prose) Prose {
	if o.Created.IsZero() || len(text) > MaxArtifact {
		return text
	}
	return Prose(secret.MaskCards(string(text)))
}

func checkOrigin(o Origin) error {
	return cmp.Or(checkLabel("author", o.Author), checkTime("created", o.Created))
}

// checkTime refuses the times that YAML can write and a stored row cannot.
func checkTime(what string, at time.Time) error {
	if _, err := at.MarshalJSON(); err != nil {
		return invalid("%s must be a time in RFC 3339", what)
	}
	return nil
}

func (r documentRule) check() error {
	for _, v := range r.versions() {
		if !slices.Contains([]Status{Proposed, Confirmed, Rejected, Withdrawn}, v.Status) {
			return invalid("status must be proposed, confirmed, rejected or withdrawn")
		}
		v.Text = v.toCheck(v.Text)
		if err := cmp.Or(v.check(), checkOrigin(v.Origin), checkTime("confirmed_at", v.ConfirmedAt), checkLabel("confirmed_by", v.ConfirmedBy), checkLabel("removed_by", v.RemovedBy)); err != nil {
			return err
		}
	}
	return nil
}

func (a documentArtifact) check() error {
	for _, v := range a.versions() {
		v.Content = v.toCheck(v.Content)
		if err := cmp.Or(v.check(), checkOrigin(v.Origin)); err != nil {
			return err
		}
	}
	return nil
}
