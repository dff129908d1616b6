package workspace

import (
	"cmp"
	"net/http"

	"winnow/internal/store"
)

// An ArtifactList is a workspace's artifacts, in order of name.
type ArtifactList struct {
	Artifacts []ArtifactHistory `json:"artifacts"`
}

// An ArtifactHistory is the versions of one artifact, oldest first.
type ArtifactHistory struct {
	Name     string     `json:"name"`
	Versions []Revision `json:"versions"`
}

// A Restoration is the body that makes an older version the newest again.
type Restoration struct {
	Version int `json:"version"`
}

func (s *Service) getArtifacts(r *http.Request, ws Workspace) (ArtifactList, error) {
	list := ArtifactList{[]ArtifactHistory{}}
	set, err := s.readArtifacts(r.Context(), ws)
	if err != nil {
		return list, err
	}
	for _, name := range set.names() {
		list.Artifacts = append(list.Artifacts, ArtifactHistory{name, set.Artifacts[name]})
	}
	return list, nil
}

// getArtifact returns the version that a request's path and query name.
func (s *Service) getArtifact(r *http.Request, ws Workspace) (Artifact, error) {
	number, err := queryNumber(r, "version")
	if err != nil {
		return Artifact{}, err
	}
	set, err := s.readArtifacts(r.Context(), ws)
	if err != nil {
		return Artifact{}, err
	}
	return set.get(r.Context(), pathValue(r, "name"), number)
}

func (s *Service) postArtifact(r *http.Request, ws Workspace, given NewArtifact) (Artifact, error) {
	if err := cmp.Or(checkKey("name", given.Name), given.check()); err != nil {
		return Artifact{}, err
	}
	ws, err := s.Ensure(r.Context(), ws)
	if err != nil {
		return Artifact{}, err
	}
	saved := Artifact{Name: given.Name, Work: given.Work, Revision: Revision{Origin: Origin{Author: ws.actor(), Created: now()}}}
	err = s.editArtifacts(r.Context(), ws, func(set *artifactSet) error {
		saved = set.add(saved)
		return nil
	})
	return saved, err
}

func (s *Service) restoreArtifact(r *http.Request, ws Workspace, given Restoration) (restored Artifact, err error) {
	if given.Version < 1 {
		return restored, invalid("version must name the version to restore")
	}
	err = s.editArtifacts(r.Context(), ws, func(set *artifactSet) error {
		old, err := set.get(r.Context(), pathValue(r, "name"), given.Version)
		if err == nil {
			old.Revision = Revision{RestoredFrom: given.Version, Origin: Origin{Author: ws.actor(), Created: now()}}
			restored = set.add(old)
		}
		return err
	})
	return restored, err
}

func (s *Service) deleteArtifact(r *http.Request, ws Workspace) error {
	return s.editArtifacts(store.ForDeletion(r.Context()), ws, func(set *artifactSet) error { return set.remove(pathValue(r, "name")) })
}
