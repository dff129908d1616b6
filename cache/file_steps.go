package cache

import (
	"context"
	"time"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// stepPatience is how long a step, which no reply waits for, waits to share the
// commit of a write that is in a hurry.
const stepPatience = 20 * time.Millisecond

func (s *fileStore) appendStep(ctx context.Context, ref store.Ref, add stepAddition) error {
	return s.updateWithin(ctx, stepPatience, func(db *sqlite.Conn) error {
		if isVoid(db, ref, add.stamp) {
			return nil
		}
		id, _ := findConversation(db, ref)
		if !hasPart(db, id, linkPart, add.history[:]) || !hasParent(db, id, stepPart, add.parent) {
			return errNoParent
		}
		for _, piece := range add.pieces {
			db.Exec(insertPart, id, messagePart, piece.Sum[:], notNull(piece.Bytes))
		}
		putLink(db, id, stepPart, add.parent, add.list, add.link)
		db.Exec(insertPart, id, stepPart, add.name, add.record)
		return nil
	})
}

func (s *fileStore) steps(ctx context.Context, ref store.Ref) (rows []store.Row, err error) {
	err = s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		rows = readRows(db.Query(selectParts, id, stepPart))
		return nil
	})
	return rows, err
}
