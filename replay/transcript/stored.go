package transcript

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"winnow/internal/store"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
	"winnow/internal/wire/rawjson"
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
		all, err := archive.Branches(ctx, ref)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // which means that it has expired since it was listed
			yield(record{Place: Place{File: name}, err: err})
			return
		}
		for i, branch := range all {
			format, err := formats.ByName(branch.Format)
			next := record{Place: Place{File: name}, group: name, value: rawjson.Array(branch.Messages...), formats: []wire.Format{format}, err: err}
			if len(all) > 1 {
				next.File = fmt.Sprintf("%s#%d", name, i+1)
			}
			if !yield(next) {
				return
			}
		}
	}
}
