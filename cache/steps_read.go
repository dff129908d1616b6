package cache

import (
	"context"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

const (
	lastReadBytes = 64 << 20
	// linkBytes is about the memory that one link takes. entryBytes is about the memory
	// that one entry of a list takes.
	linkBytes, entryBytes = 400, 100
)

// A listsOf identifies a group of lists in one conversation. If the field "kind" is
// linkPart, the group is the conversation's histories. If "kind" is stepPart, the group
// is the steps' lists of pieces.
type listsOf struct {
	ref  store.Ref
	kind partKind
}

// A lastRead holds the links and texts that were fetched for the step that was read
// last. They are kept because the steps before and after that step need nearly the same
// links and texts. Each link and text is looked up by a hash of the content that it
// stands for, so a copy in memory cannot go out of date. The two maps are never
// changed, only replaced.
type lastRead struct {
	links chain.Links
	texts map[history.Sum][]byte
}

// readList returns the texts of a step's history or of its list of pieces.
func (g *guard) readList(ctx context.Context, of listsOf, stepKey []byte, id chain.ID) (store.Transcript, error) {
	return call(ctx, g, conversationShard(of.ref).set(), func(ctx context.Context) (none store.Transcript, err error) {
		// Another process may have deleted the conversation. So check that the step is
		// still stored, even if its texts are in memory.
		step, err := g.backend.parts(ctx, of.ref, stepPart, []string{string(stepKey)})
		if err != nil {
			return none, err
		}
		if step[0] == nil {
			return none, store.ErrNotFound
		}
		read, _ := g.lastRead.Get(of)
		list, err := read.links.Resolve(id)
		if err != nil {
			if read.links, err = g.readLinks(ctx, of); err != nil {
				return none, err
			}
			if list, err = read.links.Resolve(id); err != nil {
				return none, err
			}
		}
		if read.texts, err = g.texts(ctx, of.ref, read.texts, list); err != nil {
			return none, err
		}
		size := linkBytes * len(read.links)
		for _, text := range read.texts {
			size += entryBytes + len(text)
		}
		g.lastRead.Put(of, read, size)
		return transcriptOf(list, read.texts), nil
	})
}

func (g *guard) readLinks(ctx context.Context, of listsOf) (chain.Links, error) {
	if of.kind == linkPart {
		links, _, err := g.backend.links(ctx, of.ref)
		return links, err
	}
	rows, err := g.backend.stepParts(ctx, of.ref, listIDSize)
	if err == nil && len(rows) == 0 {
		// The conversation was deleted, or expired, after the step was read.
		err = store.ErrNotFound
	}
	links := chain.Links{}
	for _, row := range rows {
		links.Add([]byte(row.Key), row.Value)
	}
	return links, err
}
