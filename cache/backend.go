package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

var (
	errNoParent = errors.New("the parent history is not stored")
	errReadOnly = errors.New("the store is open for reading only")
	errClosed   = errors.New("the store is closed")
	// errFull marks a refused write to a store that still serves reads.
	errFull = errors.New("the store is full")
)

// A backend holds the data. The guard in front of it sees to deadlines, and to
// what both back ends would otherwise do alike.
type backend interface {
	// append stores all of an addition or none, and renews the conversation.
	append(ctx context.Context, ref store.Ref, add addition) error
	// links gives store.ErrNotFound for a conversation with no history.
	links(ctx context.Context, ref store.Ref) (links chain.Links, latest chain.ID, err error)
	// messages returns nil in the place of a message that is not stored.
	messages(ctx context.Context, ref store.Ref, sums []history.Sum) ([][]byte, error)
	// remove also voids the writes of requests that have already started.
	remove(ctx context.Context, ref store.Ref, at stamp) error
	// markEverywhere marks a deletion where the writes to every conversation can see it.
	markEverywhere(ctx context.Context, mark store.Ref, at stamp) error
	tenants(ctx context.Context) ([]string, error)
	conversations(ctx context.Context, tenant string) ([]store.Conversation, error)

	appendStep(ctx context.Context, ref store.Ref, add stepAddition) error
	// steps returns the records and the links that appendStep stored.
	steps(ctx context.Context, ref store.Ref) ([]store.Row, error)

	putNotes(ctx context.Context, ref store.Ref, at stamp, notes []store.Row) error
	notes(ctx context.Context, ref store.Ref, names []string) ([][]byte, error)
	allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error)

	// Lists come in any order, and Write is given each key once.
	store.Tables
	store.Counters

	// probe returns, in bounded time, the shards that fail and why.
	probe(ctx context.Context) (shardSet, error)
	// String names the store in logs.
	String() string
	Close() error
}

// A stamp dates a call from the start of the request that it serves.
type stamp struct {
	writer uint64 // drawn when the store is opened
	// ticket orders one writer's calls. Unlike a clock's time, it cannot be set back.
	ticket uint64
	start  time.Time // not stored
}

// voidFor is how long a deletion voids the writes of earlier requests: well past
// the life of any.
const voidFor = 24 * time.Hour

// An addition is what one Save sends.
type addition struct {
	head     head
	parent   chain.ID // unless it is zero, it must be stored, or errNoParent follows
	link     []byte
	messages []*history.Element // ordered by RawSum, each once
}

// A head describes a conversation's latest history.
type head struct {
	id       chain.ID
	stamp    stamp
	updated  time.Time
	messages int
	format   string
}

func (h head) encode() []byte {
	data := append(make([]byte, 0, 96), h.id[:]...)
	for _, number := range []uint64{h.stamp.writer, h.stamp.ticket, uint64(h.updated.UnixNano()), uint64(h.messages)} {
		data = binary.BigEndian.AppendUint64(data, number)
	}
	return append(data, h.format...)
}

func decodeHead(data []byte) (head, error) {
	const fixed = len(chain.ID{}) + 4*8
	if len(data) < fixed {
		return head{}, chain.ErrBroken
	}
	number := func(i int) uint64 { return binary.BigEndian.Uint64(data[len(chain.ID{})+8*i:]) }
	return head{
		id:       chain.ID(data),
		stamp:    stamp{writer: number(0), ticket: number(1)},
		updated:  time.Unix(0, int64(number(2))).UTC(),
		messages: int(number(3)),
		format:   string(data[fixed:]),
	}, nil
}

func (h head) conversation(id string) store.Conversation {
	return store.Conversation{ID: id, Format: h.format, Messages: h.messages, Updated: h.updated}
}

const digestSize = 16

// digest gives a name of any length and any bytes a short, safe stand-in.
func digest(name string) []byte {
	sum := sha256.Sum256([]byte(name))
	return sum[:digestSize:digestSize]
}

// appendField appends text so that [cutField] finds its end.
func appendField(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func cutField(data []byte) (text string, rest []byte, ok bool) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return "", nil, false
	}
	data = data[size:]
	return string(data[:length]), data[length:], true
}
