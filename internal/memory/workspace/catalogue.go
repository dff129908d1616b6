package workspace

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

// Artifacts have a table of their own, so that chat requests never load them:
// a catalogue, and a row for each version.
const (
	catalogueKey     = "catalogue"
	maxArtifactBytes = 32 << 20
	maxArtifactCount = 2000
)

type catalogue struct {
	Artifacts map[string][]Revision `json:"artifacts"` // oldest first
	Stored    map[string]int        `json:"stored"`    // the bytes of each artifact's rows
}

// An artifactSet is a workspace's artifacts at one version, and the rows to be written.
type artifactSet struct {
	catalogue
	tables  store.Tables
	table   string
	version store.Version
	rows    []store.Row
}

func artifactTable(ws Workspace) string { return "artifacts/" + ws.ID }

func workKey(name string, number int) string { return "work/" + name + "/" + strconv.Itoa(number) }

func (s *Service) readArtifacts(ctx context.Context, ws Workspace) (*artifactSet, error) {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	values, version, err := s.store.Read(ctx, artifactTable(ws), catalogueKey)
	if err != nil {
		return nil, apierror.Store(err)
	}
	set := &artifactSet{tables: s.store, table: artifactTable(ws), version: version,
		catalogue: catalogue{Artifacts: map[string][]Revision{}, Stored: map[string]int{}}}
	if values[0] != nil {
		set.catalogue, err = decodeRow[catalogue](store.Row{Key: catalogueKey, Value: values[0]})
	}
	return set, err
}

func (set *artifactSet) names() []string { return slices.Sorted(maps.Keys(set.Artifacts)) }

func errNoArtifact(name string) error {
	return apierror.New(http.StatusNotFound, "artifact_not_found", "the workspace has no artifact %q", name)
}

// get returns a version of an artifact; zero is the newest.
func (set *artifactSet) get(ctx context.Context, name string, number int) (Artifact, error) {
	revisions := set.Artifacts[name]
	switch {
	case len(revisions) == 0:
		return Artifact{}, errNoArtifact(name)
	case number > len(revisions):
		return Artifact{}, apierror.New(http.StatusNotFound, "artifact_not_found", "artifact %q has versions 1 to %d", name, len(revisions))
	case number == 0:
		number = len(revisions)
	}
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	values, _, err := set.tables.Read(ctx, set.table, workKey(name, number))
	if err != nil {
		return Artifact{}, apierror.Store(err)
	}
	if values[0] == nil { // deleted since the catalogue was read
		return Artifact{}, errNoArtifact(name)
	}
	work, err := decodeRow[Work](store.Row{Key: workKey(name, number), Value: values[0]})
	return Artifact{name, revisions[number-1], work}, err
}

// add numbers a new version and returns it.
func (set *artifactSet) add(a Artifact) Artifact {
	a.Number, a.Bytes = len(set.Artifacts[a.Name])+1, len(a.Content)
	row := encodeRow(workKey(a.Name, a.Number), a.Work)
	set.Artifacts[a.Name] = append(set.Artifacts[a.Name], a.Revision)
	set.Stored[a.Name] += len(row.Value)
	set.rows = append(set.rows, row)
	return a
}

func (set *artifactSet) remove(name string) error {
	if len(set.Artifacts[name]) == 0 {
		return errNoArtifact(name)
	}
	for _, revision := range set.Artifacts[name] {
		set.rows = append(set.rows, store.Row{Key: workKey(name, revision.Number)})
	}
	delete(set.Artifacts, name)
	delete(set.Stored, name)
	return nil
}

func (set *artifactSet) checkRoom() error {
	size, count := 0, 0
	for name, revisions := range set.Artifacts {
		size, count = size+set.Stored[name], count+len(revisions)
	}
	if size > maxArtifactBytes || count > maxArtifactCount {
		return apierror.New(http.StatusRequestEntityTooLarge, "workspace_full",
			"a workspace's artifacts may have %d versions and take %d MiB; delete some to make room", maxArtifactCount, maxArtifactBytes>>20)
	}
	return nil
}

// editArtifacts is [Service.edit] for artifacts.
func (s *Service) editArtifacts(ctx context.Context, ws Workspace, alter func(*artifactSet) error) error {
	err := s.retry(ctx, artifactTable(ws), func(ctx context.Context) error {
		set, err := s.readArtifacts(ctx, ws)
		if err != nil {
			return err
		}
		if err := alter(set); err != nil || len(set.rows) == 0 {
			return err
		}
		if err := set.checkRoom(); err != nil {
			return err
		}
		_, err = s.writeIfAt(ctx, set.table, set.version, append(set.rows, encodeRow(catalogueKey, set.catalogue))...)
		return err
	})
	// A write that raced with the workspace's deletion must not outlive it.
	if current, unknown := s.At(ctx, ws.Address); unknown == nil && current.ID != ws.ID {
		return cmp.Or(s.dropArtifacts(ctx, ws), errNoWorkspace(ws.Name))
	}
	return err
}

func (s *Service) dropArtifacts(ctx context.Context, ws Workspace) error {
	if err := s.store.Drop(ctx, artifactTable(ws)); err != nil {
		return apierror.Store(err)
	}
	return nil
}
