package cache

import (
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

func (g *guard) Save(ctx context.Context, ref store.Ref, snapshot store.Snapshot, notes ...store.Note) error {
	began, noted := g.stamp(store.Start(ctx)), noteChanges(notes)
	snapshot.Messages = slices.Clone(snapshot.Messages)
	if snapshot.Time.IsZero() {
		snapshot.Time = time.Now()
	}
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		return g.save(ctx, ref, snapshot, began, noted)
	})
}

// save stores a history as its differences from an earlier history, the parent. The
// first choice of parent is a history that this process remembers storing. The second
// choice is the conversation's latest history in the store. If the store has neither,
// save stores the history whole.
func (g *guard) save(ctx context.Context, ref store.Ref, snapshot store.Snapshot, began stamp, noted []change) error {
	list := chain.NewList(snapshot.Format, snapshot.Messages)
	appendTo := func(parent branch) error {
		c := change{ref: ref, head: &head{id: list.ID, stamp: began, updated: snapshot.Time, messages: len(list.Entries), format: list.Format}}
		link, fresh := chain.Diff(parent.history, list, snapshot.Time)
		c.parts = make([]part, 0, len(fresh)+1)
		for _, position := range fresh {
			// When a client moves its cache marker, a message keeps its meaning but
			// changes a few bytes. The file then stores only the difference from the
			// parent's copy.
			var resembles []byte
			if old := parent.history; old != nil && position < len(old.Entries) && old.Entries[position].Meaning == list.Entries[position].Meaning {
				resembles = old.Entries[position].Sum[:]
			}
			c.text(&snapshot.Messages[position].RawSum, snapshot.Messages[position].Raw, resembles)
		}
		c.link(linkPart, list.ID, link)
		err := g.backend.write(ctx, began, g.withNotes(c, noted), true)
		switch {
		case err == nil:
			g.known.add(ref, branch{list, parent.pieces})
		case errors.Is(err, errNoParent):
			g.known.forget(ref)
		}
		return err
	}
	if parent := g.known.closest(ref, list); parent.history != nil {
		if err := appendTo(parent); !errors.Is(err, errNoParent) {
			return err
		}
	}
	switch latest, err := g.latest(ctx, ref); {
	case err == nil:
		if err := appendTo(branch{history: latest}); !errors.Is(err, errNoParent) {
			return err
		}
	case !errors.Is(err, store.ErrNotFound) && !errors.Is(err, chain.ErrBroken):
		return err
	}
	return appendTo(branch{})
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
		texts, err := g.texts(ctx, ref, nil, list)
		return transcriptOf(list, texts), err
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
		texts, err := g.texts(ctx, ref, nil, lists...)
		transcripts := make([]store.Transcript, len(lists))
		for i, list := range lists {
			transcripts[i] = transcriptOf(list, texts)
		}
		return transcripts, err
	})
}

func transcriptOf(list *chain.List, texts map[history.Sum][]byte) store.Transcript {
	transcript := store.Transcript{Format: list.Format, Messages: make([][]byte, len(list.Entries))}
	for at, entry := range list.Entries {
		transcript.Messages[at] = texts[entry.Sum]
	}
	return transcript
}

// texts returns the bytes of every message or piece in the given lists, in a map whose
// keys are the SHA-256 sums. The argument "known" holds the texts that the caller
// already has. Each other text is fetched from the backend once, and is checked against
// its sum.
func (g *guard) texts(ctx context.Context, ref store.Ref, known map[history.Sum][]byte, lists ...*chain.List) (map[history.Sum][]byte, error) {
	texts := make(map[history.Sum][]byte, len(known))
	var distinct []string
	for _, list := range lists {
		for _, entry := range list.Entries {
			if text, found := known[entry.Sum]; found {
				texts[entry.Sum] = text
			} else if _, seen := texts[entry.Sum]; !seen {
				texts[entry.Sum], distinct = nil, append(distinct, string(entry.Sum[:]))
			}
		}
	}
	messages, err := g.backend.parts(ctx, ref, messagePart, distinct)
	if err != nil {
		return nil, err
	}
	for i, raw := range messages {
		if raw == nil {
			// The conversation was deleted, or expired, after its links were read.
			return nil, store.ErrNotFound
		}
		sum := sha256.Sum256(raw)
		if string(sum[:]) != distinct[i] {
			return nil, chain.ErrBroken
		}
		texts[sum] = slices.Clip(raw)
	}
	return texts, nil
}

func (g *guard) Delete(ctx context.Context, refs ...store.Ref) error {
	began, refs := g.stamp(time.Now()), slices.Clone(refs)
	var needs shardSet
	for _, ref := range refs {
		g.known.forget(ref)
		g.lastRead.Remove(listsOf{ref, linkPart})
		g.lastRead.Remove(listsOf{ref, stepPart})
		needs |= conversationShard(ref).set()
	}
	return g.change(ctx, needs, func(ctx context.Context) error { return g.backend.remove(ctx, refs, began) })
}

func (g *guard) VoidUser(ctx context.Context, tenant, userKey string) ([]string, error) {
	if g.readOnly {
		return nil, errReadOnly
	}
	began := g.stamp(time.Now())
	return call(ctx, g, allShards, func(ctx context.Context) ([]string, error) { return g.backend.voidUser(ctx, tenant, userKey, began) })
}

// userMark returns the Ref under which the deletion of an end user is recorded. The
// Ref's conversation name begins with a line break, so it cannot clash with the name of
// a real conversation.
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
