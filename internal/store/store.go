// Package store is the contract between winnow and the place where it keeps
// things. Package cache implements it, on Redis and on SQLite.
//
// Every name and key may hold any bytes: a back end escapes them.
package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	Tables
	Counters
	// Join tells the store that a proxy uses it, and returns that proxy's Lookout.
	Join() Lookout
	Close() error
}

// A Lookout starts to find out whether a proxy has had the store to itself since the
// store was opened. Such a proxy need not read the store to learn what another replica
// has done. The function that a Lookout returns never waits: it reports false if the
// answer is not known yet. Redis cannot tell, so its answer is always false.
type Lookout func() (alone func() bool)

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

// An EncodedStep is what the store keeps of one request beside its history. Package
// steps encodes and decodes it. Its slices must not change once it has been given to
// the store.
type EncodedStep struct {
	ID      string // from [NewStepID]
	Summary []byte
	// History is the request's history, which must already have been given to Save. If
	// it is nil, the step keeps no pieces.
	History *Snapshot
	// Pieces make up the bodies that were sent. A conversation stores a piece once,
	// however often it recurs, and a piece that is a message of the history takes no
	// further room.
	Pieces []Piece
}

// A Piece is some bytes of a body that was sent.
type Piece struct {
	Bytes []byte
	Sum   history.Sum // of Bytes
	// EditOf is the message of the history that Bytes was edited from, or nil. The store
	// may then keep only the difference.
	EditOf *history.Element
}

// NewStepID returns a name for a step that began at the given time. The names
// sort by that time.
func NewStepID(start time.Time) string {
	return fmt.Sprintf("%016x%016x", uint64(start.UnixNano()), rand.Uint64())
}

// A StoredStep is a step whose summary has been read. Its functions read the
// rest from the store. They are nil if the step has no stored history. The texts
// that they return are shared with later calls, and must not be changed.
type StoredStep struct {
	ID      string
	Time    time.Time
	Summary []byte
	History func(context.Context) (Transcript, error)
	Pieces  func(context.Context) ([][]byte, error)
}

// An Archive keeps full histories for the retention period, which each Save
// renews for the whole conversation.
type Archive interface {
	Notes
	// Save makes the snapshot the conversation's latest history, unless a later request
	// has saved one. It writes only what the store lacks: the new messages, and any that
	// the store has lost. It also writes the notes.
	Save(ctx context.Context, ref Ref, snapshot Snapshot, notes ...Note) error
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
	// SaveStep stores a step and writes the notes. It writes only the pieces that are
	// new since the step before. If the step's history is not stored, only its summary
	// is kept. A second step with the same ID changes nothing. SaveStep does not wait
	// for the disk: the step gets there with the next write that does wait.
	SaveStep(ctx context.Context, ref Ref, step EncodedStep, notes ...Note) error
	// Steps returns a conversation's steps, oldest first: those with the given
	// IDs, or all if no ID is given.
	Steps(ctx context.Context, ref Ref, ids ...string) ([]StoredStep, error)
	// Delete removes every branch, step and note for good. Requests that began earlier
	// can no longer write to the conversations: see [WithStart]. An absent conversation
	// is no error.
	Delete(ctx context.Context, refs ...Ref) error
	// VoidUser stops the requests that began earlier from writing to any conversation of
	// an end user, including those that are not stored yet. It returns the IDs of the
	// user's stored conversations, which the caller must pass to Delete.
	VoidUser(ctx context.Context, tenant, userKey string) ([]string, error)
}

// A Row is a value under a key.
type Row struct {
	Key   string
	Value []byte
}

// A Note is a small value that expires and is deleted with its conversation.
type Note struct {
	Ref   Ref
	Kind  string // each part of winnow that keeps notes has its own kind
	Key   string
	Value []byte // nil deletes the note
}

// Notes keeps notes. They need no stored history.
type Notes interface {
	// PutNotes writes all of a conversation's notes or none.
	PutNotes(ctx context.Context, notes ...Note) error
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

// SumTables begins the names of the tables in which the statistics keep their sums.
const SumTables = "sums1/"

// Tables hold versioned rows that never expire.
type Tables interface {
	// Read returns a value for each key, nil where there is none.
	Read(ctx context.Context, table string, keys ...string) ([][]byte, Version, error)
	// Since returns the changes after a version, and reads only those. It returns the
	// whole table for the zero Version, and for a version from another epoch or from
	// very long ago.
	Since(ctx context.Context, table string, after Version) (Changes, error)
	// Write applies all rows or none; a nil Value deletes. With expect set, it
	// gives ErrConflict unless the table is at that version.
	Write(ctx context.Context, table string, expect *Version, rows ...Row) (Version, error)
	// Drop removes a table. An absent one is no error.
	Drop(ctx context.Context, table string) error
	// TableNames lists the tables whose names begin with prefix, in order.
	TableNames(ctx context.Context, prefix string) ([]string, error)
}

// Counters are the sums that earlier releases stored. They stay until they expire.
type Counters interface {
	// Counts returns a set's fields; an absent set has none.
	Counts(ctx context.Context, set string) (map[string]int64, error)
}
