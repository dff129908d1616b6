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
	"winnow/internal/web/caller"
)

const (
	// deletionsTable says when conversations and end users were deleted, for the
	// sake of turns that were then in a running request or in some replica's memory.
	deletionsTable = "facts-deletions"
	deletionsKept  = 24 * time.Hour
)

// ForgetConversation deletes what a conversation gave to any workspace, and what
// is queued from it.
func (s *Service) ForgetConversation(ctx context.Context, ref store.Ref) error {
	conversation := ledger.ConversationKey(ref)
	_, err := s.forget(ctx, conversation, func(ctx context.Context, workspaceID string) (int, error) {
		if has, err := ledger.HasConversation(ctx, s.options.Store, workspaceID, conversation); !has {
			return 0, err
		}
		l, err := s.open(ctx, workspaceID)
		if err != nil {
			return 0, err
		}
		// The job goes first: one that a later request adds must stay.
		if err := s.queue.Remove(ctx, func(t queue.Target) bool { return t.Workspace == workspaceID && t.Conversation == conversation }); err != nil {
			return 0, err
		}
		return l.DeleteConversation(ctx, conversation)
	})
	return err
}

// ForgetUser is the [turn.UserEraser] of facts, which outlive their conversations' archives.
func (s *Service) ForgetUser(ctx context.Context, who caller.Caller) (found bool, err error) {
	owner := ledger.OwnerOf(who)
	deleted, err := s.forget(ctx, string(owner), func(ctx context.Context, workspaceID string) (int, error) {
		if has, err := ledger.HasOwner(ctx, s.options.Store, workspaceID, owner); !has {
			return 0, err
		}
		l, err := s.open(ctx, workspaceID)
		if err != nil {
			return 0, err
		}
		return l.DeleteOwner(ctx, owner)
	})
	return deleted > 0, err
}

// forget records the deletion of a conversation or an owner, and has it carried
// out in every workspace. It returns how many facts went.
func (s *Service) forget(ctx context.Context, what string, in func(ctx context.Context, workspaceID string) (int, error)) (total int, err error) {
	ctx = store.ForDeletion(ctx)
	if err := s.recordDeletion(ctx, what); err != nil {
		return 0, fmt.Errorf("recording the deletion for facts: %w", err)
	}
	tables, err := s.options.Store.TableNames(ctx, ledger.TablePrefix)
	if err != nil {
		return 0, fmt.Errorf("listing workspaces with facts: %w", err)
	}
	for _, table := range tables {
		deleted, err := in(ctx, strings.TrimPrefix(table, ledger.TablePrefix))
		if err != nil {
			return total, fmt.Errorf("deleting facts: %w", err)
		}
		s.options.Count("deleted", deleted)
		total += deleted
	}
	return total, nil
}

func (s *Service) recordDeletion(ctx context.Context, what string) error {
	now := time.Now()
	rows := []store.Row{replica.Encode(what, now)}
	// Old records are swept at most once an hour, or deleting in bulk would be quadratic.
	if hour := now.Unix() / 3600; s.sweptHour.Swap(hour) != hour {
		all, err := s.options.Store.Since(ctx, deletionsTable, store.Version{})
		if err != nil {
			return err
		}
		for _, row := range all.Rows {
			if at, _ := replica.Decode[time.Time](row); at != nil && now.Sub(*at) > deletionsKept && row.Key != what {
				rows = append(rows, store.Row{Key: row.Key})
			}
		}
	}
	_, err := s.options.Store.Write(ctx, deletionsTable, nil, rows...)
	return err
}

// deletedMeanwhile reports whether an offer's conversation or end user has been
// deleted since its request began.
func (s *Service) deletedMeanwhile(ctx context.Context, o *offer) (bool, error) {
	values, _, err := s.options.Store.Read(ctx, deletionsTable, ledger.ConversationKey(o.ref), string(o.owner()))
	if err != nil {
		return false, err
	}
	for _, value := range values {
		at, err := replica.Decode[time.Time](store.Row{Key: deletionsTable, Value: value})
		if err != nil || at != nil && at.After(o.start) {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *Service) forgetWorkspace(ctx context.Context, ws workspace.Workspace) error {
	ctx = store.ForDeletion(ctx)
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
