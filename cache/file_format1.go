package cache

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"winnow/cache/internal/sqlite"
	"winnow/internal/history"
	"winnow/internal/store"
)

const progressEvery = 2 * time.Second

// A format1 is an old store file that is open for reading. Format 1 used a bbolt
// database in place of SQLite.
type format1 struct {
	bolt   *bbolt.DB
	size   int64
	logger *slog.Logger
}

func openFormat1(path string, logger *slog.Logger) (*format1, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	old := &format1{size: info.Size(), logger: logger}
	err = catchDamage(func() (err error) {
		old.bolt, err = bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
		return err
	})
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return old, nil
	case errors.Is(err, bbolterrors.ErrTimeout):
		return nil, errors.New("an older winnow is using it: stop the older winnow first")
	case fromSystem, errors.Is(err, errDamaged):
		return nil, err
	}
	return nil, fmt.Errorf("%w (%w)", errDamaged, err)
}

// close ignores any error, because the file was only read.
func (f *format1) close() { _ = f.bolt.Close() }

// catchDamage calls work. A damaged page or value may cause a panic, or a fault in
// bbolt's memory map. catchDamage turns either into an error.
func catchDamage(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%.200v)", errDamaged, fmt.Sprint(cause))
		}
	}()
	return work()
}

// copyTo copies the file's data to db, and leaves out expired conversations. If any other
// data cannot be copied, copyTo returns an error.
func (f *format1) copyTo(db *sqlite.Conn) error {
	return catchDamage(func() error {
		return f.bolt.View(func(tx *bbolt.Tx) error {
			meta := tx.Bucket([]byte("winnow"))
			switch first, _ := tx.Cursor().First(); {
			case first == nil:
				// The file has no buckets, because its creation was interrupted.
				return nil
			case meta == nil || string(meta.Get([]byte("format"))) != "1":
				return errDamaged
			case f.size < tx.Size():
				return fmt.Errorf("%w (it has %d of its %d bytes)", errDamaged, f.size, tx.Size())
			}
			start := time.Now()
			f.logger.Info("migrating the store from format 1", "bytes", f.size)
			f.copyConversations(tx, db)
			copyTables(tx, db)
			copyCounters(tx, db)
			// A memory fault inside tx.Check would crash the process. So tx.Check runs
			// last, after the copy has safely read every page that is in use.
			var damage error
			for err := range tx.Check() {
				damage = fmt.Errorf("%w (%w)", errDamaged, err)
			}
			if err := cmp.Or(db.Err(), damage); err != nil {
				return err
			}
			f.logger.Info("copied the store to the current format", "seconds", time.Since(start).Round(time.Millisecond).Seconds())
			return nil
		})
	})
}

func entries(bucket *bbolt.Bucket) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := bucket.Cursor()
		for key, value := cursor.First(); key != nil && yield(key, value); {
			key, value = cursor.Next()
		}
	}
}

// The function "named" reads a bucket in which each value begins with a name, written
// by [appendField]. It yields each name and the rest of that value.
func named(bucket *bbolt.Bucket) iter.Seq2[string, []byte] {
	return func(yield func(name string, value []byte) bool) {
		for _, stored := range entries(bucket) {
			if !yield(mustCutField(stored)) {
				return
			}
		}
	}
}

func mustCutField(data []byte) (text string, rest []byte) {
	text, rest, ok := cutField(data)
	if !ok {
		panic("a name is cut short")
	}
	return text, rest
}

// cutExpiry splits a value from the bucket "conversation-index" or "counter-index" into
// its time of expiry and the remaining bytes.
func cutExpiry(value []byte) (expires int64, rest []byte) {
	return int64(min(binary.BigEndian.Uint64(value), math.MaxInt64)), value[8:]
}

func (f *format1) copyConversations(tx *bbolt.Tx, db *sqlite.Conn) {
	index, data := tx.Bucket([]byte("conversation-index")), tx.Bucket([]byte("conversations"))
	total, done, reported := index.Stats().KeyN, 0, time.Now()
	for key, value := range entries(index) {
		if time.Since(reported) >= progressEvery {
			f.logger.Info("migrating the store", "conversations", done, "of", total)
			reported = time.Now()
		}
		done++
		expires, label := cutExpiry(value)
		if expires <= now() {
			continue
		}
		var ref store.Ref
		ref.Tenant, label = mustCutField(label)
		ref.Conversation, label = mustCutField(label)
		id, conversation := createConversation(db, ref, expires), data.Bucket(key)
		if len(label) > 0 {
			db.Exec(`UPDATE conversations SET head = ? WHERE id = ?`, label, id)
		}
		for link, encoded := range entries(conversation.Bucket([]byte("links"))) {
			putPart(db, id, part{kind: linkPart, key: link, value: encoded}, false)
		}
		copyMessages(conversation.Bucket([]byte("messages")), db, id)
		for name, value := range named(conversation.Bucket([]byte("notes"))) {
			putPart(db, id, part{kind: notePart, key: []byte(name), value: value}, false)
		}
	}
}

// copyMessages copies a conversation's messages. Format 1 split each message into
// chunks, whose keys are the message's sum and a number. copyMessages joins the chunks
// again.
func copyMessages(pieces *bbolt.Bucket, db *sqlite.Conn, conversation int64) {
	cursor, message := pieces.Cursor(), []byte{}
	for key, piece := cursor.First(); key != nil; message = message[:0] {
		sum := key[:len(history.Sum{})]
		for ; bytes.HasPrefix(key, sum); key, piece = cursor.Next() {
			message = append(message, piece...)
		}
		putPart(db, conversation, part{kind: messagePart, key: sum, value: message}, false)
	}
}

func copyTables(tx *bbolt.Tx, db *sqlite.Conn) {
	tables := tx.Bucket([]byte("tables"))
	for key := range entries(tables) {
		old := tables.Bucket(key)
		state := func(i int) uint64 { return binary.BigEndian.Uint64(old.Get([]byte("state"))[8*i:]) }
		table := createTable(db, string(old.Get([]byte("name"))), state(0))
		table.version.Sequence, table.floor = state(1), state(2)
		// The bucket "log" lists the keys that recent writes changed or deleted. The
		// first loop marks all of those keys as deleted. The second loop then
		// overwrites the keys that still have a row.
		for order, name := range entries(old.Bucket([]byte("log"))) {
			table.put(db, orderedRow{store.Row{Key: string(name)}, binary.BigEndian.Uint64(order)})
		}
		for name, stored := range named(old.Bucket([]byte("rows"))) {
			table.put(db, orderedRow{store.Row{Key: name, Value: stored[8:]}, binary.BigEndian.Uint64(stored)})
		}
		table.save(db)
	}
}

func copyCounters(tx *bbolt.Tx, db *sqlite.Conn) {
	for key, value := range entries(tx.Bucket([]byte("counter-index"))) {
		expires, _ := cutExpiry(value)
		set := db.Insert(`INSERT INTO counter_sets (key, expires) VALUES (?, ?)`, key, expires)
		for field, encoded := range named(tx.Bucket([]byte("counters")).Bucket(key)) {
			count, _ := binary.Varint(encoded)
			db.Exec(`INSERT INTO counters (owner, key, count, name) VALUES (?, ?, ?, ?)`, set, digest(field), count, field)
		}
	}
}
