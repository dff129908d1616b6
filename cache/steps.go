package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

// A step's pieces are stored among the conversation's messages, and their list
// as a link of its own chain, under its id. Its record names that list and its
// history, under a shorter name: the time, and a random number.
const (
	stepNameSize   = 2 * 8
	stepRecordHead = 2 * len(chain.ID{})
)

// A stepAddition is what one SaveStep sends. Its history must be stored, and so
// must its parent unless that is zero, or errNoParent follows.
type stepAddition struct {
	stamp                 stamp
	history, parent, list chain.ID
	link, name, record    []byte
	pieces                []store.Piece
}

// A thread is the steps of a conversation that open alike. Subagents take turns
// in one conversation, and each step is most like the last of its own thread.
type thread struct {
	conversation [digestSize]byte
	opening      uint64
}

func threadOf(ref store.Ref, messages *chain.List) thread {
	t := thread{conversation: [digestSize]byte(conversationDigest(ref))}
	if i := slices.IndexFunc(messages.Entries, func(e chain.Entry) bool { return e.Meaning != 0 }); i >= 0 {
		t.opening = messages.Entries[i].Meaning
	}
	return t
}

func (g *guard) SaveStep(ctx context.Context, ref store.Ref, step store.Step) error {
	began := g.stamp(store.Start(ctx))
	messages, pieces := chain.NewList(step.Format, step.Messages), slices.Clone(step.Pieces)
	entries := make([]chain.Entry, len(pieces))
	for i, piece := range pieces {
		entries[i].Sum = piece.Sum
	}
	list, in := chain.ListOf("", entries), threadOf(ref, messages)
	add := stepAddition{stamp: began, history: messages.ID, list: list.ID, record: slices.Concat(messages.ID[:], list.ID[:], step.Summary)}
	add.name = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(step.Time.UnixNano())), rand.Uint64())
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		appendTo := func(parent *chain.List) error {
			link, fresh := chain.Diff(parent, list, step.Time)
			add.parent, add.link, add.pieces = link.Parent, link.Encode(), newPieces(pieces, fresh, messages)
			return g.backend.appendStep(ctx, ref, add)
		}
		parent, _ := g.lastSteps.Get(in)
		err := appendTo(parent)
		if errors.Is(err, errNoParent) && parent != nil {
			err = appendTo(nil)
		}
		switch {
		case err == nil:
			g.lastSteps.Put(in, list, sizeOf(list))
		case errors.Is(err, errNoParent):
			return store.ErrNotFound
		}
		return err
	})
}

// newPieces returns the pieces at the given positions, each once, without those
// that are messages of the history.
func newPieces(pieces []store.Piece, positions []int, messages *chain.List) (unsent []store.Piece) {
	wanted := make(map[history.Sum]store.Piece, len(positions))
	for _, position := range positions {
		wanted[pieces[position].Sum] = pieces[position]
	}
	for _, entry := range messages.Entries {
		delete(wanted, entry.Sum)
	}
	return slices.Collect(maps.Values(wanted))
}

func (g *guard) Steps(ctx context.Context, ref store.Ref) ([]store.StoredStep, error) {
	return call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) ([]store.StoredStep, error) {
		// In this order, all that a step needs was written before it is read.
		rows, err := g.backend.steps(ctx, ref)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		histories, _, err := g.backend.links(ctx, ref)
		if err != nil {
			return nil, err
		}
		kept := &stepContents{histories: histories, lists: chain.Links{}}
		slices.SortFunc(rows, func(a, b store.Row) int { return strings.Compare(a.Key, b.Key) })
		var steps []store.StoredStep
		for _, row := range rows {
			if len(row.Key) != stepNameSize || len(row.Value) < stepRecordHead {
				kept.lists.Add([]byte(row.Key), row.Value)
				continue
			}
			steps = append(steps, store.StoredStep{
				Time:    time.Unix(0, int64(binary.BigEndian.Uint64([]byte(row.Key)))).UTC(),
				Summary: row.Value[stepRecordHead:],
				History: func() (store.Transcript, error) { return kept.resolve(kept.histories, chain.ID(row.Value)) },
				Pieces: func() ([][]byte, error) {
					pieces, err := kept.resolve(kept.lists, chain.ID(row.Value[len(chain.ID{}):]))
					return pieces.Messages, err
				},
			})
		}
		kept.texts, err = g.texts(ctx, ref, slices.Concat(histories.Sums(), kept.lists.Sums()))
		return steps, err
	})
}

// stepContents is all that a conversation's steps are made of.
type stepContents struct {
	histories, lists chain.Links
	texts            map[history.Sum][]byte
}

func (c *stepContents) resolve(links chain.Links, id chain.ID) (store.Transcript, error) {
	list, err := links.Resolve(id)
	if err != nil {
		return store.Transcript{}, err
	}
	return transcriptOf(list, c.texts), nil
}
