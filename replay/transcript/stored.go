package transcript

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/store"
	"winnow/internal/wire/formats"
	"winnow/internal/wire/rawjson"
)

// A conversation is the stored branches that share a name.
type conversation struct {
	archive store.Archive
	ref     store.Ref
}

// findConversations lists all tenants' conversations, in order of name.
func findConversations(ctx context.Context, archive store.Archive) ([]input, error) {
	tenants, err := archive.Tenants(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the store's tenants: %w", err)
	}
	slices.Sort(tenants)
	var found []input
	for _, tenant := range tenants {
		listed, err := archive.Conversations(ctx, tenant)
		if err != nil {
			return nil, fmt.Errorf("listing the store's conversations: %w", err)
		}
		slices.SortFunc(listed, func(a, b store.Conversation) int { return strings.Compare(a.ID, b.ID) })
		for _, c := range listed {
			found = append(found, conversation{archive, store.Ref{Tenant: tenant, Conversation: c.ID}})
		}
	}
	return found, nil
}

func (c conversation) records(ctx context.Context, yield func(record) bool) bool {
	name := c.ref.Tenant + "/" + c.ref.Conversation
	branches, err := c.archive.Branches(ctx, c.ref)
	if errors.Is(err, store.ErrNotFound) {
		return true // it has expired since it was listed
	}
	if err != nil {
		return yield(record{Place: Place{File: name}, err: err})
	}
	for i, branch := range branches {
		next := record{Place: Place{File: name}, group: name, value: rawjson.Array(branch.Messages...)}
		if len(branches) > 1 {
			next.File = fmt.Sprintf("%s#%d", name, i+1)
		}
		next.format, next.err = formats.ByName(branch.Format)
		if !yield(next) {
			return false
		}
	}
	return true
}
