package transcript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"winnow/internal/store"
	"winnow/internal/store/steps"
)

// addStore adds all tenants' conversations, in order of name.
func (s *Set) addStore(ctx context.Context, archive store.Archive) error {
	tenants, err := archive.Tenants(ctx)
	if err != nil {
		return fmt.Errorf("listing the store's tenants: %w", err)
	}
	slices.Sort(tenants)
	for _, tenant := range tenants {
		listed, err := archive.Conversations(ctx, tenant)
		if err != nil {
			return fmt.Errorf("listing the store's conversations: %w", err)
		}
		slices.SortFunc(listed, func(a, b store.Conversation) int { return strings.Compare(a.ID, b.ID) })
		for _, c := range listed {
			s.inputs = append(s.inputs, branches(ctx, archive, store.Ref{Tenant: tenant, Conversation: c.ID}))
		}
	}
	return nil
}

func branches(ctx context.Context, archive store.Archive, ref store.Ref) iter.Seq[record] {
	return func(yield func(record) bool) {
		name := ref.Tenant + "/" + ref.Conversation
		all, badBranches := archive.Branches(ctx, ref)
		taken, badSteps := steps.Read(ctx, archive, ref)
		err := cmp.Or(badBranches, badSteps)
		if errors.Is(err, store.ErrNotFound) {
			return // it has expired since it was listed
		}
		if err != nil {
			yield(record{Place: Place{File: name}, err: err})
			return
		}
		requests := indexSteps(ctx, taken)
		for i, branch := range all {
			next := requests.recordOf(ctx, branch)
			next.File, next.group = name, name
			if len(all) > 1 {
				next.File = fmt.Sprintf("%s#%d", name, i+1)
			}
			if !yield(next) {
				return
			}
		}
	}
}
