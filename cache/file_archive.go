package cache

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"winnow/cache/internal/chain"
	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

const (
	insertPart = `INSERT OR IGNORE INTO parts (conversation, kind, key, name, value) VALUES (?, ?, ?, ?, ?)`
	wherePart  = ` WHERE conversation = ? AND kind = ? AND key = ?`
	// discardConversations makes conversations impossible to find. Their parts are
	// deleted later, by [fileStore.purge].
	discardConversations = `UPDATE conversations SET key = NULL, tenant = NULL, name = NULL, head = NULL `
)

// conversationKey returns a conversation's key in the file. The key begins with the
// digest of the tenant, so that a tenant's conversations are one range of keys.
func conversationKey(ref store.Ref) []byte {
	return append(digest(ref.Tenant), digest(ref.Conversation)...)
}

// keysFrom returns the lowest and the highest bound of the keys that begin with the
// given digest. Each such key consists of two digests.
func keysFrom(first []byte) (low, high []byte) {
	return first, append(first, bytes.Repeat([]byte{0xff}, digestSize)...)
}

// findConversation returns the id 0 if the conversation is absent or has expired.
func findConversation(db *sqlite.Conn, ref store.Ref) (id int64, encodedHead []byte) {
	for row := range db.Query(`SELECT id, head FROM conversations WHERE key = ? AND expires > ?`, conversationKey(ref), now()) {
		return row.Int(0), row.Bytes(1)
	}
	return 0, nil
}

// createConversation makes an empty conversation. It first discards any expired
// conversation of the same name.
func createConversation(db *sqlite.Conn, ref store.Ref, expires int64) int64 {
	key := conversationKey(ref)
	db.Exec(discardConversations+`WHERE key = ?`, key)
	return db.Insert(`INSERT INTO conversations (key, expires, tenant, name) VALUES (?, ?, ?, ?)`, key, expires, ref.Tenant, ref.Conversation)
}

// isVoid reports whether a write must be discarded, because its conversation or its end
// user was deleted after the request started. A deletion that is dated in the future is
// ignored, since such a date means that the clock was set back.
func isVoid(db *sqlite.Conn, ref store.Ref, at stamp) bool {
	deleted := func(ref store.Ref) bool {
		return db.Int(`SELECT 1 FROM deletions WHERE key = ? AND time > ? AND time <= ?`, conversationKey(ref), at.start.UnixNano(), now()) == 1
	}
	return deleted(ref) || deleted(userMark(ref.Tenant, ref.UserKey()))
}

func markDeleted(db *sqlite.Conn, ref store.Ref) {
	db.Exec(`INSERT OR REPLACE INTO deletions (key, time) VALUES (?, ?)`, conversationKey(ref), now())
}

// fileKey returns the values of the columns "key" and "name" for a part. Only a note
// needs its key converted.
//
// The key that is passed in for a note begins with [store.Note.Kind]. In the file, the
// note's key is two digests: a digest of that beginning, and then a digest of the whole
// key. All notes with the same Note.Kind are therefore one range of keys.
func fileKey(kind partKind, given []byte) (key, name []byte) {
	if kind != notePart {
		return given, nil
	}
	noteKind, _, _ := cutField(given)
	return append(digest(notePrefix(noteKind)), digest(string(given))...), given
}

// putPart writes a part, and reports whether that replaced or deleted a stored value.
func putPart(db *sqlite.Conn, conversation int64, p part, compress bool) (replaced bool) {
	value := p.value
	key, name := fileKey(p.kind, p.key)
	if compress {
		value, name = pack(db, conversation, p, name)
	}
	if value != nil && db.Exec(insertPart, conversation, int(p.kind), key, name, value) > 0 || !p.replaces {
		return false
	}
	if value == nil {
		return db.Exec(`DELETE FROM parts`+wherePart, conversation, int(p.kind), key) > 0
	}
	return db.Exec(`UPDATE parts SET name = ?, value = ?`+wherePart, name, value, conversation, int(p.kind), key) > 0
}

func (s *fileStore) write(ctx context.Context, at stamp, changes []change, durable bool) error {
	return s.submit(ctx, durable, func(db *sqlite.Conn) error {
		markFormat(db)
		for _, c := range changes {
			if err := s.apply(db, at, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *fileStore) apply(db *sqlite.Conn, at stamp, c change) error {
	if isVoid(db, c.ref, at) {
		return nil
	}
	id, encodedHead := findConversation(db, c.ref)
	for _, needed := range c.needs {
		if db.Int(`SELECT 1 FROM parts`+wherePart, id, int(needed.kind), needed.key) == 0 {
			return errNoParent
		}
	}
	if id == 0 {
		id = createConversation(db, c.ref, expiry(s.retention))
	}
	for _, p := range c.parts {
		if putPart(db, id, p, c.head == nil || len(c.parts) <= maxPackedParts) {
			s.eraseSoon()
		}
	}
	if c.head != nil {
		if latest, err := decodeHead(encodedHead); err != nil || !latest.isLaterThan(*c.head) {
			encodedHead = c.head.encode()
		}
	} else if encodedHead != nil {
		// This change saves no history, but the conversation has one. The expiry of
		// such a conversation is postponed only when a history is saved.
		return nil
	}
	db.Exec(`UPDATE conversations SET expires = ?, head = ? WHERE id = ?`, expiry(s.retention), encodedHead, id)
	return nil
}

// isLaterThan reports whether the request of h started later than the request of other.
// Times from different processes can be compared, because processes that share a file
// share a clock. A time in the future means that the clock was set back. So if h has
// such a time, h does not count as later.
func (h head) isLaterThan(other head) bool {
	if h.stamp.writer == other.stamp.writer {
		return h.stamp.ticket > other.stamp.ticket
	}
	return h.updated.After(other.updated) && h.updated.Before(time.Now())
}

func (s *fileStore) links(ctx context.Context, ref store.Ref) (chain.Links, chain.ID, error) {
	links := chain.Links{}
	var latest head
	err := s.view(ctx, func(db *sqlite.Conn) (err error) {
		id, encodedHead := findConversation(db, ref)
		if encodedHead == nil {
			return store.ErrNotFound
		}
		for row := range db.Query(`SELECT key, value FROM parts WHERE conversation = ? AND kind = ?`, id, int(linkPart)) {
			links.Add(row.Bytes(0), row.Bytes(1))
		}
		latest, err = decodeHead(encodedHead)
		return err
	})
	return links, latest.id, err
}

func (s *fileStore) parts(ctx context.Context, ref store.Ref, kind partKind, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		var err error
		for i := 0; i < len(keys) && err == nil; i++ {
			key, _ := fileKey(kind, []byte(keys[i]))
			values[i], err = readPart(db, id, kind, key, maxDepth)
		}
		return err
	})
}

func (s *fileStore) allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error) {
	low, high := keysFrom(digest(prefix))
	return s.selectParts(ctx, ref, notePart, `key BETWEEN ? AND ?`, low, high)
}

func (s *fileStore) stepParts(ctx context.Context, ref store.Ref, keySize int) ([]store.Row, error) {
	return s.selectParts(ctx, ref, stepPart, `length(key) = ?`, keySize)
}

// selectParts returns the parts of a kind that meet an SQL condition. For a note, the
// row's Key is the note's original key, from the column "name", and not the digests
// that [fileKey] makes.
func (s *fileStore) selectParts(ctx context.Context, ref store.Ref, kind partKind, condition string, arguments ...any) (rows []store.Row, err error) {
	keyColumn := 2
	if kind == notePart {
		keyColumn = 1
	}
	err = s.view(ctx, func(db *sqlite.Conn) error {
		id, _ := findConversation(db, ref)
		for row := range db.Query(`SELECT value, name, key FROM parts WHERE conversation = ? AND kind = ? AND `+condition, append([]any{id, int(kind)}, arguments...)...) {
			value, err := decompress(kind, row.Bytes(0), row.Text(1))
			if err != nil {
				return err
			}
			rows = append(rows, store.Row{Key: row.Text(keyColumn), Value: value})
		}
		return nil
	})
	return rows, err
}

func (s *fileStore) remove(ctx context.Context, refs []store.Ref, _ stamp) error {
	return s.erase(ctx, func(db *sqlite.Conn) error {
		for _, ref := range refs {
			db.Exec(discardConversations+`WHERE key = ?`, conversationKey(ref))
			markDeleted(db, ref)
		}
		return nil
	})
}

// voidUser also removes the user's conversations that have no history yet.
// [fileStore.conversations] does not list such conversations, so no caller would delete
// them, and their names would stay in the file.
func (s *fileStore) voidUser(ctx context.Context, tenant, userKey string, _ stamp) (ids []string, err error) {
	low, high := keysFrom(digest(tenant))
	err = s.erase(ctx, func(db *sqlite.Conn) error {
		markDeleted(db, userMark(tenant, userKey))
		ids = nil
		var unlisted []int64
		for row := range db.Query(`SELECT id, name, head IS NULL, expires FROM conversations WHERE key BETWEEN ? AND ? AND instr(name, ?)`, low, high, "~"+userKey) {
			if row.Int(2) == 1 {
				unlisted = append(unlisted, row.Int(0))
			} else if row.Int(3) > now() {
				ids = append(ids, row.Text(1))
			}
		}
		for _, id := range unlisted {
			db.Exec(discardConversations+`WHERE id = ?`, id)
		}
		return nil
	})
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasSuffix(id, "~"+userKey) }), err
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
