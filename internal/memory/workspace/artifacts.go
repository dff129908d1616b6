package workspace

import (
	"cmp"
	"context"
	"net/http"

	"winnow/internal/web/caller"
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

func (s *Service) artifactList(ctx context.Context, ws Workspace) ([]ArtifactHistory, error) {
	sh, err := s.openShelf(ctx, ws)
	if err != nil {
		return nil, err
	}
	list := []ArtifactHistory{}
	for _, name := range sh.names() {
		list = append(list, ArtifactHistory{name, sh.Artifacts[name]})
	}
	return list, nil
}

func (s *Service) getArtifacts(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	list, err := s.artifactList(r.Context(), ws)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, ArtifactList{list})
}

// requestedArtifact returns the version that a request's path and query name.
func (s *Service) requestedArtifact(r *http.Request, ws Workspace) (Artifact, error) {
	number, err := queryNumber(r, "version")
	if err != nil {
		return Artifact{}, err
	}
	sh, err := s.openShelf(r.Context(), ws)
	if err != nil {
		return Artifact{}, err
	}
	return sh.get(r.Context(), pathValue(r, "name"), number)
}

func (s *Service) getArtifact(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	artifact, err := s.requestedArtifact(r, ws)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, artifact)
}

func (s *Service) postArtifact(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	given, err := ReadJSON[NewArtifact](w, r, 4*maxArtifact) // escapes make JSON longer than its text
	if err != nil {
		return err
	}
	if err := cmp.Or(checkKey("name", given.Name), given.check()); err != nil {
		return err
	}
	who := caller.From(r.Context())
	if ws, err = s.Ensure(r.Context(), who, ws.Name); err != nil {
		return err
	}
	saved := Artifact{Name: given.Name, Work: given.Work, Revision: Revision{Origin: Origin{Author: actor(who), Created: now()}}}
	if err := s.editShelf(r.Context(), ws, func(sh *shelf) error {
		saved = sh.add(saved)
		return nil
	}); err != nil {
		return err
	}
	return WriteJSON(w, http.StatusCreated, saved)
}

func (s *Service) restoreArtifact(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	given, err := ReadJSON[Restoration](w, r, maxBody)
	if err != nil {
		return err
	}
	if given.Version < 1 {
		return invalid("version must name the version to restore")
	}
	who := caller.From(r.Context())
	var restored Artifact
	if err := s.editShelf(r.Context(), ws, func(sh *shelf) error {
		old, err := sh.get(r.Context(), pathValue(r, "name"), given.Version)
		if err == nil {
			old.Revision = Revision{RestoredFrom: given.Version, Origin: Origin{Author: actor(who), Created: now()}}
			restored = sh.add(old)
		}
		return err
	}); err != nil {
		return err
	}
	return WriteJSON(w, http.StatusCreated, restored)
}

func (s *Service) deleteArtifact(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	err := s.editShelf(r.Context(), ws, func(sh *shelf) error { return sh.remove(pathValue(r, "name")) })
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
