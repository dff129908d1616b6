package facts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/replica"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

const (
	// deletionsTable says when conversations were deleted, for the sake of turns
	// that were then in a running request or in some replica's memory.
	deletionsTable = "facts-deletions"
	deletionsKept  = 24 * time.Hour
)

// ForgetConversation deletes what a conversation gave to any workspace, and what
// is queued from it.
func (s *Service) ForgetConversation(ctx context.Context, ref store.Ref) error {
	conversation := ledger.ConversationKey(ref)
	if err := s.recordDeletion(ctx, conversation); err != nil {
		return fmt.Errorf("recording the deletion for facts: %w", err)
	}
	tables, err := s.options.Store.TableNames(ctx, ledger.TablePrefix)
	if err != nil {
		return fmt.Errorf("listing workspaces with facts: %w", err)
	}
	for _, table := range tables {
		if err := s.forgetIn(ctx, strings.TrimPrefix(table, ledger.TablePrefix), conversation); err != nil {
			return fmt.Errorf("deleting the conversation's facts: %w", err)
		}
	}
	return nil
}

func (s *Service) forgetIn(ctx context.Context, workspaceID, conversation string) error {
	if has, err := ledger.Has(ctx, s.options.Store, workspaceID, conversation); !has {
		return err
	}
	l, err := s.open(ctx, workspaceID)
	if err != nil {
		return err
	}
	// The job goes first: one that a later request adds must stay.
	if err := s.queue.Remove(ctx, func(t queue.Target) bool { return t.Workspace == workspaceID && t.Conversation == conversation }); err != nil {
		return err
	}
	deleted, err := l.DeleteConversation(ctx, conversation)
	if err == nil {
		s.options.Count("deleted", deleted)
	}
	return err
}

func (s *Service) recordDeletion(ctx context.Context, conversation string) error {
	now := time.Now()
	rows := []store.Row{replica.Encode(conversation, now)}
	// Old records are swept at most once an hour, or deleting in bulk would be quadratic.
	if hour := now.Unix() / 3600; s.sweptHour.Swap(hour) != hour {
		all, err := s.options.Store.Since(ctx, deletionsTable, store.Version{})
		if err != nil {
			return err
		}
		for _, row := range all.Rows {
			if at, _ := replica.Decode[time.Time](row); at != nil && now.Sub(*at) > deletionsKept && row.Key != conversation {
				rows = append(rows, store.Row{Key: row.Key})
			}
		}
	}
	_, err := s.options.Store.Write(ctx, deletionsTable, nil, rows...)
	return err
}

func (s *Service) deletedSince(ctx context.Context, conversation string, start time.Time) (bool, error) {
	values, _, err := s.options.Store.Read(ctx, deletionsTable, conversation)
	if err != nil {
		return false, err
	}
	at, err := replica.Decode[time.Time](store.Row{Key: conversation, Value: values[0]})
	return at != nil && at.After(start), err
}

func (s *Service) forgetWorkspace(ctx context.Context, ws workspace.Workspace) error {
	err := s.options.Store.Drop(ctx, ledger.TablePrefix+ws.ID)
	if err == nil {
		s.ledgers.RemoveIf(func(id string) bool { return id == ws.ID })
		err = s.queue.Remove(ctx, func(t queue.Target) bool { return t.Workspace == ws.ID })
	}
	if err != nil {
		return apierror.Store(err)
	}
	return nil
}
