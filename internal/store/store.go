// Package store is the contract between winnow and the place where it keeps
// things. Package cache implements it, on Redis and on SQLite.
//
// Every name and key may hold any bytes: a back end escapes them.
package store

import (
	"context"
	"errors"
	"regexp"
	"time"

	"winnow/internal/history"
)

var (
	// ErrNotFound means that the thing never existed, has expired, or belongs
	// to another tenant.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a table changed after the version that a write named.
	ErrConflict = errors.New("changed by another writer")
	// ErrUnavailable means that the call was not tried, as the store is failing.
	ErrUnavailable = errors.New("store unavailable")
)

// A Store is safe for concurrent use, and every call obeys its context's
// deadline. A write that ran out of time may yet take effect. Byte slices that
// it returns belong to the caller.
type Store interface {
	Archive
	Notes
	Tables
	Counters
	Close() error
}

// A Ref names a conversation.
type Ref struct {
	Tenant       string
	Conversation string
}

// An end user's conversation has the id NAME~USERKEY. winnow's own notes about
// it may add a line to that id.
var ownedID = regexp.MustCompile(`~([0-9a-f]{20})(\n.*)?$`)

// UserKey returns the key of the end user whose conversation this is, or "".
func (r Ref) UserKey() string {
	if match := ownedID.FindStringSubmatch(r.Conversation); match != nil {
		return match[1]
	}
	return ""
}

// A Snapshot is the history of one request.
type Snapshot struct {
	Format   string             // the wire format's name
	Messages []*history.Element // their parts are not read
	Time     time.Time
}

// A Conversation describes the latest request of a stored conversation.
type Conversation struct {
	ID       string    `json:"id"`
	Format   string    `json:"format"`
	Messages int       `json:"messages"`
	Updated  time.Time `json:"updated"`
}

// A Transcript is a stored history, byte for byte.
type Transcript struct {
	Format   string
	Messages [][]byte
}

// A Piece is some bytes, which a conversation keeps once however often they recur.
type Piece struct {
	Sum   history.Sum // their SHA-256
	Bytes []byte
}

// A Step is what is kept of one request beside its history. Package steps gives
// it a meaning.
type Step struct {
	Snapshot
	Summary []byte
	Pieces  []Piece // a message of the history costs nothing as a piece
}

// A StoredStep is a Step that has been read. Its functions do not call the store,
// and their results share memory.
type StoredStep struct {
	Time    time.Time
	Summary []byte
	History func() (Transcript, error)
	Pieces  func() ([][]byte, error)
}

// An Archive keeps full histories for the retention period, which each Save
// renews for the whole conversation.
type Archive interface {
	// Save makes the snapshot the conversation's latest history. It costs what
	// is new in it, and repairs whatever the store has lost.
	Save(ctx context.Context, ref Ref, snapshot Snapshot) error
	// Tenants lists the tenants that have conversations.
	Tenants(ctx context.Context) ([]string, error)
	// Conversations lists a tenant's conversations, newest first.
	Conversations(ctx context.Context, tenant string) ([]Conversation, error)
	// Latest returns the history of the latest request.
	Latest(ctx context.Context, ref Ref) (Transcript, error)
	// Branches returns every stored history that no other one extends, newest
	// first. Histories are compared by meaning and without the operator's
	// messages. Equal messages may share their bytes.
	Branches(ctx context.Context, ref Ref) ([]Transcript, error)
	// SaveStep gives ErrNotFound unless the step's history has been saved. It
	// costs what is new since the step before.
	SaveStep(ctx context.Context, ref Ref, step Step) error
	// Steps returns a conversation's steps, oldest first.
	Steps(ctx context.Context, ref Ref) ([]StoredStep, error)
	// Delete removes every branch, step and note for good, and voids the writes
	// that began earlier: see [WithStart]. An absent conversation is no error.
	Delete(ctx context.Context, ref Ref) error
	// VoidUser voids the writes that began earlier to all of an end user's
	// conversations, including those that are not stored yet. It removes nothing.
	VoidUser(ctx context.Context, tenant, userKey string) error
}

// A Row is a value under a key.
type Row struct {
	Key   string
	Value []byte
}

// Notes are small values that expire and are deleted with their conversation.
// A note's kind keeps the users of notes apart.
type Notes interface {
	// PutNote needs no stored history. It writes all notes or none, and a nil
	// Value deletes.
	PutNote(ctx context.Context, ref Ref, kind string, notes ...Row) error
	// Notes returns a value for each key, nil where there is none.
	Notes(ctx context.Context, ref Ref, kind string, keys []string) ([][]byte, error)
	// AllNotes returns the notes of one kind, ordered by key.
	AllNotes(ctx context.Context, ref Ref, kind string) ([]Row, error)
}

// A Version names a state of a table. The zero Version is an absent table.
type Version struct {
	Epoch    uint64 // drawn anew whenever the table is created
	Sequence uint64 // rises by one with each write
}

// Changes is what happened to a table after some version.
type Changes struct {
	Version Version
	// Reset means that Rows is the whole table, so a copy must start afresh.
	Reset bool
	// Rows is in order of writing, each key once. A nil Value is a deletion.
	Rows []Row
}

// Tables hold versioned rows that never expire.
type Tables interface {
	// Read returns a value for each key, nil where there is none.
	Read(ctx context.Context, table string, keys ...string) ([][]byte, Version, error)
	// Since costs what has changed after the version. The zero Version, or one
	// from another epoch or from very long ago, gives the whole table.
	Since(ctx context.Context, table string, after Version) (Changes, error)
	// Write applies all rows or none; a nil Value deletes. With expect set, it
	// gives ErrConflict unless the table is at that version.
	Write(ctx context.Context, table string, expect *Version, rows ...Row) (Version, error)
	// Drop removes a table. An absent one is no error.
	Drop(ctx context.Context, table string) error
	// TableNames lists the tables whose names begin with prefix, in order.
	TableNames(ctx context.Context, prefix string) ([]string, error)
}

// An Increment adds to one field of a set of counters.
type Increment struct {
	Set   string
	Field string
	By    int64
}

// Counters are sums to which many replicas add.
type Counters interface {
	// Add applies all the increments or none, at most once, and keeps each set
	// that they touch for the given time from now; zero means for ever.
	Add(ctx context.Context, keep time.Duration, increments ...Increment) error
	// Counts returns a set's fields; an absent set has none.
	Counts(ctx context.Context, set string) (map[string]int64, error)
}
