package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"winnow/internal/store"
)

// MaxDocument is the most bytes in a file to import.
const MaxDocument = 64 << 20

// An Import is what importing a file did.
type Import struct {
	Changes []string `json:"changes"`
	// Kept is the rules in use or proposed that the file does not name.
	Kept []string `json:"kept"`
}

// An importer makes a workspace say what a file says. It only ever adds
// versions, so nothing is lost, and a second run finds nothing to do.
type importer struct {
	*Service
	doc    document
	ws     Workspace
	prune  bool
	result Import
}

func (s *Service) postImport(r *http.Request, ws Workspace) (Import, error) {
	prune, pruneErr := queryFlag(r, "prune")
	keepMembers, keepErr := queryFlag(r, "keep_members")
	if err := cmp.Or(pruneErr, keepErr); err != nil {
		return Import{}, err
	}
	doc, err := readDocument(ws.body)
	if err != nil {
		return Import{}, err
	}
	if keepMembers {
		doc.Members = nil
	}
	im := importer{Service: s, doc: doc, ws: ws, prune: prune}
	err = im.run(r.Context())
	return im.result, err
}

func (im *importer) run(ctx context.Context) error {
	// Two tables cannot be written at once, so try the second on a copy first.
	trial, err := im.readArtifacts(ctx, im.ws)
	if err != nil {
		return err
	}
	_, err = im.mergeArtifacts(ctx, trial)
	if err := cmp.Or(err, trial.checkRoom()); err != nil {
		return err
	}
	st, err := im.edit(ctx, im.ws, Steward, im.merge)
	if err != nil || len(trial.rows) == 0 {
		return err
	}
	var changes []string
	if err := im.editArtifacts(ctx, st.view(), func(set *artifactSet) (err error) {
		changes, err = im.mergeArtifacts(ctx, set)
		return err
	}); err != nil {
		return about(err, "all but the artifacts was imported, so import the file again")
	}
	im.result.Changes = append(im.result.Changes, changes...)
	return nil
}

func (im *importer) changed(format string, args ...any) {
	im.result.Changes = append(im.result.Changes, fmt.Sprintf(format, args...))
}

func (im *importer) merge(st *state) ([]store.Row, error) {
	im.result = Import{Changes: []string{}, Kept: []string{}}
	rows, err := im.mergeSettings(st)
	if err != nil {
		return nil, err
	}
	if schema := im.doc.Schema; schema != nil && (schema.Version != st.schema.Version || !schema.Equal(st.schema.Contract)) {
		rows = append(rows, encodeRow(schemaKey, *schema))
		im.changed("set the schema to %s", schema.Version)
	}
	unnamed := maps.Clone(st.rules)
	for _, filed := range im.doc.Rules {
		delete(unnamed, filed.Key)
		before := len(im.result.Changes)
		if merged := im.mergeRule(filed.Key, st.rules[filed.Key], filed.versions()); len(im.result.Changes) > before {
			rows = append(rows, merged.row(filed.Key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unnamed)) {
		switch r := unnamed[key]; {
		case r.active() == nil && r.pending() == nil:
		case im.prune:
			rows = append(rows, r.removing(len(r), Withdrawn, im.ws.actor()).row(key))
			im.changed("withdrew rule %s", key)
		default:
			im.result.Kept = append(im.result.Kept, key)
		}
	}
	return rows, nil
}

func (im *importer) mergeSettings(st *state) ([]store.Row, error) {
	next := st.settings
	next.update(Update{Members: im.doc.Members, Facts: im.doc.Facts, Share: im.doc.Share}, im.ws.Caller)
	if next.Facts != st.settings.Facts {
		im.changed("set facts to %t", next.Facts)
	}
	if next.Share != st.settings.Share {
		if _, err := st.admit(im.ws.Caller, Owner); err != nil {
			return nil, about(err, "the file's share")
		}
		im.changed("set share to %t", next.Share)
	}
	var refused error
	if !maps.Equal(next.Members, st.settings.Members) {
		_, refused = st.admit(im.ws.Caller, Owner)
		im.changed("set the members")
	}
	rows, err := im.settingsRows(st.settings, next)
	if err = cmp.Or(refused, err); err != nil {
		return nil, about(err, "the file's members (which the option keep_members skips)")
	}
	return rows, nil
}

func (im *importer) mergeRule(key string, have, filed rule) rule {
	by := im.ws.actor()
	if len(have) == 0 {
		for i := range filed {
			v := &filed[i]
			v.Origin = im.vouch(v.Origin)
			if v.Status == Confirmed && v.ConfirmedBy == "" {
				v.ConfirmedBy, v.ConfirmedAt = by, now()
			}
		}
		im.changed("added rule %s", key)
		return filed
	}
	same := func(a, b *Version) bool { return a != nil && b != nil && a.Content == b.Content }
	active, pending := filed.active(), filed.pending()
	withdrawn := active == nil && slices.ContainsFunc(filed, func(v Version) bool { return v.Status == Withdrawn })
	switch {
	case active != nil && !same(active, have.active()):
		have = have.plus(active.Content, Confirmed, by)
		im.changed("confirmed rule %s as version %d", key, len(have))
	case withdrawn && (have.active() != nil || pending == nil && have.pending() != nil):
		have = have.removing(len(have), Withdrawn, by)
		im.changed("withdrew rule %s", key)
	}
	for v := have.pending(); v != nil && !same(v, pending) && slices.ContainsFunc(filed, func(f Version) bool {
		return f.Status == Rejected && f.Content == v.Content
	}); v = have.pending() {
		have = have.removing(v.Number, Rejected, by)
		im.changed("rejected version %d of rule %s", v.Number, key)
	}
	if pending != nil && !same(pending, have.pending()) && !same(pending, have.active()) {
		have = have.plus(pending.Content, Proposed, by)
		im.changed("proposed rule %s as version %d", key, len(have))
	}
	return have
}

// vouch records who answers for a history that comes from a file.
func (im *importer) vouch(origin Origin) Origin {
	return Origin{Author: cmp.Or(origin.Author, im.ws.actor()), Created: cmp.Or(origin.Created, now()), ImportedBy: im.ws.actor()}
}

func (im *importer) mergeArtifacts(ctx context.Context, set *artifactSet) (changes []string, err error) {
	for _, filed := range im.doc.Artifacts {
		versions := filed.versions()
		if len(set.Artifacts[filed.Title]) > 0 {
			newest, err := set.get(ctx, filed.Title, 0)
			if err != nil {
				return nil, err
			}
			if newest.equal(filed.Work) {
				continue
			}
			versions = []Artifact{{Work: filed.Work}}
		}
		for _, v := range versions {
			v.Name, v.Origin = filed.Title, im.vouch(v.Origin)
			set.add(v)
		}
		changes = append(changes, fmt.Sprintf("saved artifact %s as version %d", filed.Title, len(set.Artifacts[filed.Title])))
	}
	return changes, nil
}
