package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"time"

	"winnow/internal/memory/replica"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const (
	editDeadline  = 30 * time.Second
	sharedWriters = 64
	// maxStateBytes bounds what every replica keeps in memory for a workspace.
	maxStateBytes = 8 << 20
)

// retry repeats an attempt to write a table until no other replica's write comes between.
func (s *Service) retry(ctx context.Context, table string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, editDeadline)
	defer cancel()
	writer := s.writers[crc32.ChecksumIEEE([]byte(table))%sharedWriters]
	err := writer.Retry(ctx, func() error { return attempt(ctx) })
	if errors.Is(err, replica.ErrBusy) {
		return apierror.New(http.StatusServiceUnavailable, "workspace_busy", "other edits kept this one waiting; nothing was changed, so send it again")
	}
	return err
}

func (s *Service) writeIfAt(ctx context.Context, table string, version store.Version, rows ...store.Row) (store.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	written, err := s.store.Write(ctx, table, &version, rows...)
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return written, apierror.Store(err)
	}
	return written, err
}

// A change returns the rows that an edit writes. It may run more than once.
type change func(st *state) ([]store.Row, error)

// edit applies a change, creating the workspace with it if need be. The role is
// checked against the very state that the change replaces.
func (s *Service) edit(ctx context.Context, ws Workspace, need Role, change change) (edited *state, err error) {
	err = s.retry(ctx, ws.Address, func(ctx context.Context) error {
		st, err := s.load(ctx, ws.Address)
		if err != nil {
			return err
		}
		if _, err := st.admit(ws.Caller, need); err != nil {
			return err
		}
		edited, err = s.commit(ctx, ws.Caller, st, change)
		return err
	})
	return edited, err
}

func (s *Service) commit(ctx context.Context, who caller.Caller, st *state, change change) (*state, error) {
	base := st
	var rows []store.Row
	if !st.exists() {
		base = emptyState(st.address)
		base.settings = settings{ID: rand.Text(), Created: now()}
		if who.Name != "" {
			base.settings.Members = map[string]Role{who.Name: Owner}
		}
		rows = append(rows, encodeRow(settingsKey, base.settings))
	}
	changed, err := change(base)
	if err != nil {
		return nil, err
	}
	if len(changed) > 0 && changed[0].Key == settingsKey {
		rows = nil
	}
	if rows = append(rows, changed...); len(rows) == 0 {
		return st, nil
	}
	if err := st.checkRoom(rows); err != nil {
		return nil, err
	}
	version, err := s.writeIfAt(ctx, tablePrefix+st.address, st.version, rows...)
	if err != nil {
		return nil, err
	}
	next, err := st.after(store.Changes{Version: version, Rows: rows})
	if err == nil {
		s.remember(next)
	}
	return next, err
}

// checkRoom lets a full workspace still withdraw rules and change members.
func (st *state) checkRoom(rows []store.Row) error {
	const smallEdit, reserve = 100, 1 << 20
	growth := 0
	for _, row := range rows {
		if row.Key != settingsKey {
			growth += len(row.Value) - st.sizes[row.Key]
		}
	}
	if over := st.size() + growth - maxStateBytes; growth > smallEdit && over > 0 || growth > 0 && over > reserve {
		return apierror.New(http.StatusRequestEntityTooLarge, "workspace_full",
			"a workspace's rules and their versions may take %d MiB; purge some to make room", maxStateBytes>>20)
	}
	return nil
}

// Ensure returns the caller's workspace, creating it if need be. The caller
// must be a steward or an owner.
func (s *Service) Ensure(ctx context.Context, ws Workspace) (Workspace, error) {
	if ws.Exists() {
		return ws, nil
	}
	st, err := s.edit(ctx, ws, Steward, func(*state) ([]store.Row, error) { return nil, nil })
	if err != nil {
		return Workspace{}, err
	}
	return st.admit(ws.Caller, Steward)
}

// deleteWorkspace empties the workspace first, so that after a failure it is still there
// to be deleted again, and once more afterwards, for writes that were under way.
func (s *Service) deleteWorkspace(r *http.Request, ws Workspace) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), editDeadline)
	defer cancel()
	if err := s.removeContents(ctx, ws); err != nil {
		return err
	}
	if err := s.store.Drop(ctx, tablePrefix+ws.Address); err != nil {
		return apierror.Store(err)
	}
	s.remember(emptyState(ws.Address))
	if err := s.removeContents(ctx, ws); err != nil {
		s.logger.WarnContext(ctx, "a deleted workspace may have left rows behind", "workspace", ws.Name, "error", err)
	}
	return nil
}

func (s *Service) removeContents(ctx context.Context, ws Workspace) error {
	if s.extension.OnDelete != nil {
		if err := s.extension.OnDelete(ctx, ws); err != nil {
			return fmt.Errorf("emptying the workspace: %w", err)
		}
	}
	return s.dropArtifacts(ctx, ws)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
