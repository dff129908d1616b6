package cache

import (
	"context"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// noteKey keeps the notes of a kind together.
func noteKey(name string) []byte {
	kind, _, _ := cutField([]byte(name))
	return append(digest(notePrefix(kind)), digest(name)...)
}

func insertNote(db *sqlite.Conn, conversation int64, name string, value []byte) {
	db.Exec(`INSERT INTO parts (conversation, kind, key, name, value) VALUES (?, ?, ?, ?, ?)`, conversation, notePart, noteKey(name), name, value)
}

func (s *fileStore) putNotes(ctx context.Context, ref store.Ref, at stamp, notes []store.Row) error {
	return s.update(ctx, func(db *sqlite.Conn) error {
		if isVoid(db, ref, at) {
			return nil
		}
		id, encodedHead := findConversation(db, ref)
		if id == 0 {
			id = createConversation(db, ref, expiry(s.retention))
		} else if encodedHead == nil {
			db.Exec(`UPDATE conversations SET expires = ? WHERE id = ?`, expiry(s.retention), id)
		}
		for _, note := range notes {
			if db.Exec(`DELETE FROM parts WHERE conversation = ? AND kind = ? AND key = ?`, id, notePart, noteKey(note.Key)) > 0 {
				s.eraseSoon()
			}
			if note.Value != nil {
				insertNote(db, id, note.Key, note.Value)
			}
		}
		return nil
	})
}

func (s *fileStore) notes(ctx context.Context, ref store.Ref, names []string) ([][]byte, error) {
	values := make([][]byte, len(names))
	return values, s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		for i, name := range names {
			values[i] = db.Bytes(selectPart, id, notePart, noteKey(name))
		}
		return nil
	})
}

func (s *fileStore) allNotes(ctx context.Context, ref store.Ref, prefix string) (notes []store.Row, err error) {
	low, high := keysFrom(digest(prefix))
	err = s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		notes = readRows(db.Query(`SELECT name, value FROM parts WHERE conversation = ? AND kind = ? AND key BETWEEN ? AND ?`, id, notePart, low, high))
		return nil
	})
	return notes, err
}
