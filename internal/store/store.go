// Package store is the contract between winnow and the place where it keeps
// things. Package cache implements it, on Redis and on SQLite.
//
// The store keeps four things. A history is the messages of one request. A step is the
// record of one request, with the bodies that were sent upstream. A note is a small
// value that belongs to a conversation, and has nothing to do with the notes in a view.
// A table holds rows that belong to no conversation, such as a workspace's rules.
//
// Every name and key may hold any bytes, because each implementation escapes them.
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
	// ErrConflict means that a table is no longer at the version that a write expected.
	ErrConflict = errors.New("changed by another writer")
	// ErrUnavailable means that the call was not tried, as the store is failing.
	ErrUnavailable = errors.New("store unavailable")
)

// A Store is safe for concurrent use, and every call obeys its context's deadline. A
// write that ran out of time may still take effect later. The caller may keep and
// change the byte slices that a Store returns.
type Store interface {
	Archive
	Tables
	Counters
	// A proxy calls Join once, before it uses the store. Join returns that proxy's
	// Lookout.
	Join() Lookout
	Close() error
}

// A Lookout finds out whether a proxy has been the store's only user since the store
// was opened. If so, the proxy need not read the store to learn what other replicas
// have done.
//
// Calling the Lookout starts the check in the background, and returns a function that
// gives the answer. That function never waits: it reports false if the check has not
// finished. With Redis there is no such check, so the answer is always false.
type Lookout func() (alone func() bool)

// A Ref names a conversation.
type Ref struct {
	Tenant       string
	Conversation string
}

// An end user's conversation has the id NAME~USERKEY. winnow also keeps notes under ids
// that consist of such an id, a line break and more text. ownedID matches both forms.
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
	Format string // the wire format's name
	// The store does not read the parsed parts of these messages.
	Messages []*history.Element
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

// An EncodedStep is what the store keeps of one request, apart from the request's
// history. Package steps encodes and decodes it. The caller must not change its slices
// after giving it to the store.
type EncodedStep struct {
	ID      string // from [NewStepID]
	Summary []byte // the request's record, as JSON
	// History is the request's history, which must already have been given to Save. If
	// History is nil, the store ignores Pieces.
	History *Snapshot
	// Pieces, joined in order, make up the bodies that were sent upstream. The store
	// keeps each piece once for a conversation, however often the piece recurs. A piece
	// that is a message of the history takes no further room.
	Pieces []Piece
}

// A Piece is a fragment of a JSON body that was sent upstream, such as one message, a
// part of the tools' definitions, or the comma between two messages.
type Piece struct {
	Bytes []byte
	Sum   history.Sum // of Bytes
	// EditOf is the message of the history that Bytes was edited from, or nil. The store
	// may then keep only the difference.
	EditOf *history.Element
}

// NewStepID returns an id for a step that began at the given time. The ids sort by that
// time.
func NewStepID(start time.Time) string {
	return fmt.Sprintf("%016x%016x", uint64(start.UnixNano()), rand.Uint64())
}

// A StoredStep is a step of which only the Summary has been read. The functions History
// and Pieces read the rest from the store. Both are nil if the step has no stored
// history. The texts that they return are shared with later calls, and must not be
// changed.
type StoredStep struct {
	ID      string
	Time    time.Time
	Summary []byte
	History func(context.Context) (Transcript, error)
	Pieces  func(context.Context) ([][]byte, error)
}

// An Archive keeps full histories for the retention period. Each Save restarts that
// period for the whole conversation.
type Archive interface {
	Notes
	// Save stores the snapshot and the notes. The snapshot becomes the conversation's
	// latest history, unless a request that started later has already saved its
	// history. Save writes only the messages that the store lacks: the new messages,
	// and any that the store has lost.
	Save(ctx context.Context, ref Ref, snapshot Snapshot, notes ...Note) error
	// Tenants lists the tenants that have conversations.
	Tenants(ctx context.Context) ([]string, error)
	// Conversations lists a tenant's conversations, newest first.
	Conversations(ctx context.Context, tenant string) ([]Conversation, error)
	// Latest returns the history of the latest request.
	Latest(ctx context.Context, ref Ref) (Transcript, error)
	// Branches returns every stored history that no other history extends, newest
	// first. The comparison ignores how a message's JSON is written, and skips system
	// and developer messages. Equal messages in the result may share their memory.
	Branches(ctx context.Context, ref Ref) ([]Transcript, error)
	// SaveStep stores a step and writes the notes. It writes only the pieces that are
	// new since the previous step. If the store lacks the step's history, only the
	// step's Summary is kept. A second step with the same ID changes nothing. SaveStep
	// does not wait for the disk: the step reaches the disk with the next write that
	// does wait.
	SaveStep(ctx context.Context, ref Ref, step EncodedStep, notes ...Note) error
	// Steps returns the conversation's steps that have the given IDs, oldest first. If
	// no ID is given, it returns all steps.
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

// Notes is the part of a store that keeps each [Note]. A conversation can have notes
// even if it has no stored history.
type Notes interface {
	// PutNotes writes notes. Of the given notes that belong to one conversation, it
	// writes either all or none.
	PutNotes(ctx context.Context, notes ...Note) error
	// Notes returns a value for each key, nil where there is none.
	Notes(ctx context.Context, ref Ref, kind string, keys []string) ([][]byte, error)
	// AllNotes returns the notes of one kind, ordered by key.
	AllNotes(ctx context.Context, ref Ref, kind string) ([]Row, error)
}

// A Version names a state of a table. The zero Version is an absent table.
type Version struct {
	// Epoch is a random number, chosen when the table is created. It tells the table
	// from a dropped table of the same name.
	Epoch    uint64
	Sequence uint64 // rises by one with each write
}

// Changes is what happened to a table after some version.
type Changes struct {
	Version Version
	// Reset means that Rows is the whole table. A caller that keeps a copy of the table
	// must replace that copy.
	Reset bool
	// Rows is in order of writing, each key once. A nil Value is a deletion.
	Rows []Row
}

// SumTables is the prefix of the names of the tables in which the statistics keep their
// sums.
const SumTables = "sums1/"

// Tables hold versioned rows that never expire.
type Tables interface {
	// Read returns a value for each key, nil where there is none.
	Read(ctx context.Context, table string, keys ...string) ([][]byte, Version, error)
	// Since returns the changes after a version, without reading the rest of the table.
	// It returns the whole table instead if the version is zero, has another Epoch, or
	// is so old that the store no longer knows the changes.
	Since(ctx context.Context, table string, after Version) (Changes, error)
	// Write applies all rows or none. A row with a nil Value is deleted. If the
	// argument expect is not nil, Write gives ErrConflict unless the table is at that
	// version.
	Write(ctx context.Context, table string, expect *Version, rows ...Row) (Version, error)
	// Drop removes a table. Dropping a table that does not exist is no error.
	Drop(ctx context.Context, table string) error
	// TableNames lists the tables whose names begin with prefix, in order.
	TableNames(ctx context.Context, prefix string) ([]string, error)
}

// Counters are the sums that earlier releases stored. They stay until they expire.
type Counters interface {
	// Counts returns the counters in the named set, by their names. The result is empty
	// if the set does not exist.
	Counts(ctx context.Context, set string) (map[string]int64, error)
}
