package cache

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

// A step is the record of one request. The bodies that the request sent upstream are
// cut into pieces (see [store.Piece]), which are stored among the conversation's
// messages. The list of a step's pieces is stored as a [chain.Link], whose parent is an
// earlier step's list.
//
// The step's own key is the bytes of its ID. The step's value is three things in a row:
// the id of its history, the id of its list of pieces, and [store.EncodedStep.Summary].
// Both ids are zero if the step has no history.
const (
	stepKeySize = 16
	listIDSize  = len(chain.ID{})
)

func (g *guard) SaveStep(ctx context.Context, ref store.Ref, step store.EncodedStep, notes ...store.Note) error {
	key, err := hex.DecodeString(step.ID)
	if err != nil || len(key) != stepKeySize {
		return fmt.Errorf("%q is not a step's id", step.ID)
	}
	began, noted := g.stamp(store.Start(ctx)), noteChanges(notes)
	var messages *chain.List
	if step.History != nil {
		messages = chain.NewList(step.History.Format, step.History.Messages)
	}
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		write := func(c change, history, list chain.ID) error {
			c.parts = append(c.parts, part{kind: stepPart, key: key, value: slices.Concat(history[:], list[:], step.Summary)})
			return g.backend.write(ctx, began, g.withNotes(c, noted), false)
		}
		if messages != nil {
			list := listOfPieces(step.Pieces)
			// First try to store the list as differences from the last step's list, and
			// then try to store it whole. Both tries need the step's history to be in
			// the store. If that history is missing, the write after this loop stores
			// the step without its history or its pieces.
			for _, parent := range slices.Compact([]*chain.List{g.known.closest(ref, messages).pieces, nil}) {
				c := change{ref: ref, needs: []part{{kind: linkPart, key: messages.ID[:]}}}
				link, fresh := chain.Diff(parent, list, stepTime(key))
				c.link(stepPart, list.ID, link)
				c.newPieces(step.Pieces, fresh, messages)
				err := write(c, messages.ID, list.ID)
				if err == nil {
					g.known.add(ref, branch{messages, list})
				}
				if !errors.Is(err, errNoParent) {
					return err
				}
			}
		}
		return write(change{ref: ref}, chain.ID{}, chain.ID{})
	})
}

func stepTime(key []byte) time.Time { return time.Unix(0, int64(binary.BigEndian.Uint64(key))).UTC() }

func listOfPieces(pieces []store.Piece) *chain.List {
	entries := make([]chain.Entry, len(pieces))
	for i, piece := range pieces {
		entries[i].Sum = piece.Sum
	}
	return chain.ListOf("", entries)
}

// newPieces adds the pieces at the given positions to the change, each only once. It
// skips a piece that is a message of the history, because that message is stored
// already.
func (c *change) newPieces(pieces []store.Piece, positions []int, messages *chain.List) {
	wanted := make(map[history.Sum]bool, len(positions))
	for _, position := range positions {
		wanted[pieces[position].Sum] = true
	}
	// Most new pieces are the history's newest messages, so this loop starts at the
	// end, and usually stops after a few messages.
	for i := len(messages.Entries) - 1; i >= 0 && len(wanted) > 0; i-- {
		delete(wanted, messages.Entries[i].Sum)
	}
	for _, position := range positions {
		if piece := &pieces[position]; wanted[piece.Sum] {
			delete(wanted, piece.Sum)
			var resembles []byte
			if piece.EditOf != nil {
				resembles = piece.EditOf.RawSum[:]
			}
			c.text(&piece.Sum, piece.Bytes, resembles)
		}
	}
}

func (g *guard) Steps(ctx context.Context, ref store.Ref, ids ...string) ([]store.StoredStep, error) {
	var keys []string
	for _, id := range ids {
		key, _ := hex.DecodeString(id) // an id that is not hexadecimal finds no step
		keys = append(keys, string(key))
	}
	rows, err := call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) (rows []store.Row, err error) {
		if keys == nil {
			return g.backend.stepParts(ctx, ref, stepKeySize)
		}
		values, err := g.backend.parts(ctx, ref, stepPart, keys)
		for i, value := range values {
			rows = append(rows, store.Row{Key: keys[i], Value: value})
		}
		return rows, err
	})
	slices.SortFunc(rows, func(a, b store.Row) int { return strings.Compare(a.Key, b.Key) })
	var steps []store.StoredStep
	for _, row := range rows {
		if len(row.Key) == stepKeySize && len(row.Value) >= 2*listIDSize {
			steps = append(steps, g.storedStep(ref, []byte(row.Key), row.Value))
		}
	}
	return steps, err
}

func (g *guard) storedStep(ref store.Ref, key, value []byte) store.StoredStep {
	step := store.StoredStep{ID: hex.EncodeToString(key), Time: stepTime(key), Summary: value[2*listIDSize:]}
	history, list := chain.ID(value), chain.ID(value[listIDSize:])
	if history == (chain.ID{}) {
		return step
	}
	step.History = func(ctx context.Context) (store.Transcript, error) {
		return g.readList(ctx, listsOf{ref, linkPart}, key, history)
	}
	step.Pieces = func(ctx context.Context) ([][]byte, error) {
		pieces, err := g.readList(ctx, listsOf{ref, stepPart}, key, list)
		return pieces.Messages, err
	}
	return step
}
