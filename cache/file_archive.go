package cache

import (
	"bytes"
	"context"

	"winnow/cache/internal/chain"
	"winnow/cache/internal/sqlite"
	"winnow/internal/history"
	"winnow/internal/store"
)

// The kinds of a conversation's parts.
const (
	linkPart = iota + 1
	messagePart
	notePart
	stepPart
)

const (
	insertPart  = `INSERT OR IGNORE INTO parts (conversation, kind, key, value) VALUES (?, ?, ?, ?)`
	replacePart = `INSERT OR REPLACE INTO parts (conversation, kind, key, value) VALUES (?, ?, ?, ?)`
	selectPart  = `SELECT value FROM parts WHERE conversation = ? AND kind = ? AND key = ?`
	selectParts = `SELECT key, value FROM parts WHERE conversation = ? AND kind = ?`
	// discardConversations leaves the rest of the work to the upkeep.
	discardConversations = `UPDATE conversations SET key = NULL, tenant = NULL, name = NULL, head = NULL `
)

// conversationKey keeps a tenant's conversations together.
func conversationKey(ref store.Ref) []byte {
	return append(digest(ref.Tenant), digest(ref.Conversation)...)
}

// keysFrom returns the bounds of the keys that begin with a digest and end with another.
func keysFrom(first []byte) (low, high []byte) {
	return first, append(first, bytes.Repeat([]byte{0xff}, digestSize)...)
}

// findConversation gives the id 0 for one that is absent or has expired.
func findConversation(db *sqlite.Conn, ref store.Ref) (id int64, encodedHead []byte) {
	for row := range db.Query(`SELECT id, head FROM conversations WHERE key = ? AND expires > ?`, conversationKey(ref), now()) {
		return row.Int(0), row.Bytes(1)
	}
	return 0, nil
}

// createConversation makes an empty one, in place of one that has expired.
func createConversation(db *sqlite.Conn, ref store.Ref, expires int64) int64 {
	key := conversationKey(ref)
	db.Exec(discardConversations+`WHERE key = ?`, key)
	return db.Insert(`INSERT INTO conversations (key, expires, tenant, name) VALUES (?, ?, ?, ?)`, key, expires, ref.Tenant, ref.Conversation)
}

// isVoid reports whether the conversation or its end user was deleted after a
// write's request started. A mark from the future is left by a clock that was set back.
func isVoid(db *sqlite.Conn, ref store.Ref, at stamp) bool {
	return db.Int(`SELECT 1 FROM deletions WHERE key IN (?, ?) AND time > ? AND time <= ?`,
		conversationKey(ref), conversationKey(userMark(ref.Tenant, ref.UserKey())), at.start.UnixNano(), now()) == 1
}

func markDeleted(db *sqlite.Conn, ref store.Ref) {
	db.Exec(`INSERT OR REPLACE INTO deletions (key, time) VALUES (?, ?)`, conversationKey(ref), now())
}

func hasPart(db *sqlite.Conn, conversation int64, kind int, key []byte) bool {
	return db.Int(`SELECT 1 FROM parts WHERE conversation = ? AND kind = ? AND key = ?`, conversation, kind, key) == 1
}

func hasParent(db *sqlite.Conn, conversation int64, kind int, parent chain.ID) bool {
	return parent == chain.ID{} || hasPart(db, conversation, kind, parent[:])
}

// putLink replaces a link only by one that stands alone: any other could close a loop.
func putLink(db *sqlite.Conn, conversation int64, kind int, parent, id chain.ID, link []byte) {
	if parent == (chain.ID{}) {
		db.Exec(replacePart, conversation, kind, id[:], link)
	} else {
		db.Exec(insertPart, conversation, kind, id[:], link)
	}
}

func (s *fileStore) append(ctx context.Context, ref store.Ref, add addition) error {
	return s.update(ctx, func(db *sqlite.Conn) error {
		if isVoid(db, ref, add.head.stamp) {
			return nil
		}
		id, encodedHead := findConversation(db, ref)
		if !hasParent(db, id, linkPart, add.parent) {
			return errNoParent
		}
		if id == 0 {
			id = createConversation(db, ref, expiry(s.retention))
		}
		for _, m := range add.messages {
			db.Exec(insertPart, id, messagePart, m.RawSum[:], notNull(m.Raw))
		}
		putLink(db, id, linkPart, add.parent, add.head.id, add.link)
		latest, _ := decodeHead(encodedHead)
		if latest.stamp.writer != add.head.stamp.writer || latest.stamp.ticket <= add.head.stamp.ticket {
			latest = add.head
		}
		db.Exec(`UPDATE conversations SET expires = ?, head = ? WHERE id = ?`, expiry(s.retention), latest.encode(), id)
		return nil
	})
}

func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func (s *fileStore) links(ctx context.Context, ref store.Ref) (chain.Links, chain.ID, error) {
	links := chain.Links{}
	var latest head
	err := s.view(ctx, func(db *sqlite.Conn) (err error) {
		id, encodedHead := findConversation(db, ref)
		if encodedHead == nil {
			return store.ErrNotFound
		}
		for row := range db.Query(selectParts, id, linkPart) {
			links.Add(row.Bytes(0), row.Bytes(1))
		}
		latest, err = decodeHead(encodedHead)
		return err
	})
	return links, latest.id, err
}

func (s *fileStore) messages(ctx context.Context, ref store.Ref, sums []history.Sum) ([][]byte, error) {
	messages := make([][]byte, len(sums))
	return messages, s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		for i := range sums {
			messages[i] = db.Bytes(selectPart, id, messagePart, sums[i][:])
		}
		return nil
	})
}

func (s *fileStore) remove(ctx context.Context, ref store.Ref, _ stamp) error {
	return s.erase(ctx, func(db *sqlite.Conn) error {
		db.Exec(discardConversations+`WHERE key = ?`, conversationKey(ref))
		markDeleted(db, ref)
		return nil
	})
}

func (s *fileStore) markEverywhere(ctx context.Context, mark store.Ref, _ stamp) error {
	return s.update(ctx, func(db *sqlite.Conn) error {
		markDeleted(db, mark)
		return nil
	})
}

func (s *fileStore) tenants(ctx context.Context) (tenants []string, err error) {
	err = s.view(ctx, func(db *sqlite.Conn) error {
		for row := range db.Query(`SELECT DISTINCT tenant FROM conversations WHERE head NOT NULL AND expires > ?`, now()) {
			tenants = append(tenants, row.Text(0))
		}
		return nil
	})
	return tenants, err
}

func (s *fileStore) conversations(ctx context.Context, tenant string) (conversations []store.Conversation, err error) {
	low, high := keysFrom(digest(tenant))
	err = s.view(ctx, func(db *sqlite.Conn) error {
		for row := range db.Query(`SELECT name, head FROM conversations WHERE key BETWEEN ? AND ? AND expires > ?`, low, high, now()) {
			if latest, err := decodeHead(row.Bytes(1)); err == nil {
				conversations = append(conversations, latest.conversation(row.Text(0)))
			}
		}
		return nil
	})
	return conversations, err
}
