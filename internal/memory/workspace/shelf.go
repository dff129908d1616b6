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

// A shelf is a workspace's artifacts at one version, and the rows to be written.
type shelf struct {
	catalogue
	tables  store.Tables
	table   string
	version store.Version
	rows    []store.Row
}

func artifactTable(ws Workspace) string { return "artifacts/" + ws.ID }

func workKey(name string, number int) string { return "work/" + name + "/" + strconv.Itoa(number) }

func (s *Service) openShelf(ctx context.Context, ws Workspace) (*shelf, error) {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	values, version, err := s.store.Read(ctx, artifactTable(ws), catalogueKey)
	if err != nil {
		return nil, apierror.Store(err)
	}
	sh := &shelf{tables: s.store, table: artifactTable(ws), version: version,
		catalogue: catalogue{Artifacts: map[string][]Revision{}, Stored: map[string]int{}}}
	if values[0] != nil {
		sh.catalogue, err = decodeRow[catalogue](store.Row{Key: catalogueKey, Value: values[0]})
	}
	return sh, err
}

func (sh *shelf) names() []string { return slices.Sorted(maps.Keys(sh.Artifacts)) }

func errNoArtifact(name string) error {
	return apierror.New(http.StatusNotFound, "artifact_not_found", "the workspace has no artifact %q", name)
}

// get returns a version of an artifact; zero is the newest.
func (sh *shelf) get(ctx context.Context, name string, number int) (Artifact, error) {
	revisions := sh.Artifacts[name]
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
	values, _, err := sh.tables.Read(ctx, sh.table, workKey(name, number))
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
func (sh *shelf) add(a Artifact) Artifact {
	a.Number, a.Bytes = len(sh.Artifacts[a.Name])+1, len(a.Content)
	row := encodeRow(workKey(a.Name, a.Number), a.Work)
	sh.Artifacts[a.Name] = append(sh.Artifacts[a.Name], a.Revision)
	sh.Stored[a.Name] += len(row.Value)
	sh.rows = append(sh.rows, row)
	return a
}

func (sh *shelf) remove(name string) error {
	if len(sh.Artifacts[name]) == 0 {
		return errNoArtifact(name)
	}
	for _, revision := range sh.Artifacts[name] {
		sh.rows = append(sh.rows, store.Row{Key: workKey(name, revision.Number)})
	}
	delete(sh.Artifacts, name)
	delete(sh.Stored, name)
	return nil
}

func (sh *shelf) checkRoom() error {
	size, count := 0, 0
	for name, revisions := range sh.Artifacts {
		size, count = size+sh.Stored[name], count+len(revisions)
	}
	if size > maxArtifactBytes || count > maxArtifactCount {
		return apierror.New(http.StatusRequestEntityTooLarge, "workspace_full",
			"a workspace's artifacts may have %d versions and take %d MiB; delete some to make room", maxArtifactCount, maxArtifactBytes>>20)
	}
	return nil
}

// editShelf is [Service.edit] for artifacts.
func (s *Service) editShelf(ctx context.Context, ws Workspace, alter func(*shelf) error) error {
	err := s.writers.retry(ctx, artifactTable(ws), func(ctx context.Context) error {
		sh, err := s.openShelf(ctx, ws)
		if err != nil {
			return err
		}
		if err := alter(sh); err != nil || len(sh.rows) == 0 {
			return err
		}
		if err := sh.checkRoom(); err != nil {
			return err
		}
		_, err = s.writeIfAt(ctx, sh.table, sh.version, append(sh.rows, encodeRow(catalogueKey, sh.catalogue))...)
		return err
	})
	// A write that raced with the workspace's deletion must not outlive it.
	if current, unknown := s.At(ctx, ws.Address); unknown == nil && current.ID != ws.ID {
		return cmp.Or(s.dropShelf(ctx, ws), errNoWorkspace(ws.Name))
	}
	return err
}

func (s *Service) dropShelf(ctx context.Context, ws Workspace) error {
	if err := s.store.Drop(ctx, artifactTable(ws)); err != nil {
		return apierror.Store(err)
	}
	return nil
}
