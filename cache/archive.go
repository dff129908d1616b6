package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

func (g *guard) Save(ctx context.Context, ref store.Ref, snapshot store.Snapshot) error {
	began := g.stamp(store.Start(ctx))
	snapshot.Messages = slices.Clone(snapshot.Messages)
	if snapshot.Time.IsZero() {
		snapshot.Time = time.Now()
	}
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		return g.save(ctx, ref, snapshot, began)
	})
}

// save sends the history as a change to one that this process stored; failing
// that, to the store's latest; and failing that, whole.
func (g *guard) save(ctx context.Context, ref store.Ref, snapshot store.Snapshot, began stamp) error {
	list := chain.NewList(snapshot.Format, snapshot.Messages)
	appendTo := func(parent *chain.List) error {
		err := g.backend.append(ctx, ref, newAddition(parent, list, snapshot, began))
		switch {
		case err == nil:
			g.known.add(ref, list)
		case errors.Is(err, errNoParent):
			g.known.forget(ref)
		}
		return err
	}
	if parent := g.known.closest(ref, list); parent != nil {
		if err := appendTo(parent); !errors.Is(err, errNoParent) {
			return err
		}
	}
	switch parent, err := g.latest(ctx, ref); {
	case err == nil:
		if err := appendTo(parent); !errors.Is(err, errNoParent) {
			return err
		}
	case !errors.Is(err, store.ErrNotFound) && !errors.Is(err, chain.ErrBroken):
		return err
	}
	return appendTo(nil)
}

func newAddition(parent, list *chain.List, snapshot store.Snapshot, began stamp) addition {
	link, fresh := chain.Diff(parent, list, snapshot.Time)
	messages := make([]*history.Element, len(fresh))
	for i, position := range fresh {
		messages[i] = snapshot.Messages[position]
	}
	slices.SortFunc(messages, func(a, b *history.Element) int { return bytes.Compare(a.RawSum[:], b.RawSum[:]) })
	return addition{
		head:     head{id: list.ID, stamp: began, updated: snapshot.Time, messages: len(list.Entries), format: list.Format},
		parent:   link.Parent,
		link:     link.Encode(),
		messages: slices.CompactFunc(messages, func(a, b *history.Element) bool { return a.RawSum == b.RawSum }),
	}
}

func (g *guard) latest(ctx context.Context, ref store.Ref) (*chain.List, error) {
	links, latest, err := g.backend.links(ctx, ref)
	if err != nil {
		return nil, err
	}
	return links.Resolve(latest)
}

func (g *guard) Latest(ctx context.Context, ref store.Ref) (store.Transcript, error) {
	return call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) (store.Transcript, error) {
		list, err := g.latest(ctx, ref)
		if err != nil {
			return store.Transcript{}, err
		}
		transcripts, err := g.transcripts(ctx, ref, list)
		if err != nil {
			return store.Transcript{}, err
		}
		return transcripts[0], nil
	})
}

func (g *guard) Branches(ctx context.Context, ref store.Ref) ([]store.Transcript, error) {
	return call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) ([]store.Transcript, error) {
		links, latest, err := g.backend.links(ctx, ref)
		if err != nil {
			return nil, err
		}
		lists, err := links.Branches(latest)
		if err != nil {
			return nil, err
		}
		return g.transcripts(ctx, ref, lists...)
	})
}

func (g *guard) transcripts(ctx context.Context, ref store.Ref, lists ...*chain.List) ([]store.Transcript, error) {
	var sums []history.Sum
	for _, list := range lists {
		for _, entry := range list.Entries {
			sums = append(sums, entry.Sum)
		}
	}
	texts, err := g.texts(ctx, ref, sums)
	if err != nil {
		return nil, err
	}
	transcripts := make([]store.Transcript, len(lists))
	for i, list := range lists {
		transcripts[i] = transcriptOf(list, texts)
	}
	return transcripts, nil
}

// texts fetches each message or piece once, and checks it against its sum.
func (g *guard) texts(ctx context.Context, ref store.Ref, sums []history.Sum) (map[history.Sum][]byte, error) {
	texts := map[history.Sum][]byte{}
	var distinct []history.Sum
	for _, sum := range sums {
		if _, seen := texts[sum]; !seen {
			texts[sum], distinct = nil, append(distinct, sum)
		}
	}
	messages, err := g.backend.messages(ctx, ref, distinct)
	if err != nil {
		return nil, err
	}
	for i, raw := range messages {
		if raw == nil {
			return nil, store.ErrNotFound // deleted or expired since its links were read
		}
		if sha256.Sum256(raw) != distinct[i] {
			return nil, chain.ErrBroken
		}
		texts[distinct[i]] = slices.Clip(raw)
	}
	return texts, nil
}

func transcriptOf(list *chain.List, texts map[history.Sum][]byte) store.Transcript {
	transcript := store.Transcript{Format: list.Format, Messages: make([][]byte, len(list.Entries))}
	for i, entry := range list.Entries {
		transcript.Messages[i] = texts[entry.Sum]
	}
	return transcript
}

func (g *guard) Delete(ctx context.Context, ref store.Ref) error {
	began := g.stamp(time.Now())
	g.known.forget(ref)
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		return g.backend.remove(ctx, ref, began)
	})
}

func (g *guard) VoidUser(ctx context.Context, tenant, userKey string) error {
	began := g.stamp(time.Now())
	return g.change(ctx, allShards, func(ctx context.Context) error {
		return g.backend.markEverywhere(ctx, userMark(tenant, userKey), began)
	})
}

// userMark is the name under which an end user's deletion is marked. No
// conversation's name holds a line break.
func userMark(tenant, userKey string) store.Ref {
	return store.Ref{Tenant: tenant, Conversation: "\nuser " + userKey}
}

func (g *guard) Tenants(ctx context.Context) ([]string, error) {
	tenants, err := call(ctx, g, allShards, g.backend.tenants)
	slices.Sort(tenants)
	return slices.Compact(tenants), err
}

func (g *guard) Conversations(ctx context.Context, tenant string) ([]store.Conversation, error) {
	conversations, err := call(ctx, g, allShards, func(ctx context.Context) ([]store.Conversation, error) {
		return g.backend.conversations(ctx, tenant)
	})
	slices.SortFunc(conversations, func(a, b store.Conversation) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.ID, b.ID))
	})
	return conversations, err
}
