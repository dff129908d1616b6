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
	// write applies each change whole or not at all. Only the first change may
	// have needs. Unless durable is set, write need not wait for a disk.
	write(ctx context.Context, at stamp, changes []change, durable bool) error
	// parts returns nil in the place of a part that is not stored.
	parts(ctx context.Context, ref store.Ref, kind partKind, keys []string) ([][]byte, error)
	// allNotes returns the notes whose keys begin with the prefix of a kind.
	allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error)
	// stepParts returns the parts of that kind whose keys have the given size.
	stepParts(ctx context.Context, ref store.Ref, keySize int) ([]store.Row, error)
	// links gives store.ErrNotFound for a conversation with no history.
	links(ctx context.Context, ref store.Ref) (links chain.Links, latest chain.ID, err error)
	// remove also voids the writes of requests that have already started.
	remove(ctx context.Context, refs []store.Ref, at stamp) error
	// voidUser marks a deletion where the writes to every conversation can see it.
	// It lists the user's conversations after that, so an open request's is either listed or never stored.
	voidUser(ctx context.Context, tenant, userKey string, at stamp) ([]string, error)
	tenants(ctx context.Context) ([]string, error)
	conversations(ctx context.Context, tenant string) ([]store.Conversation, error)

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

// A conversation is stored as parts of four kinds. The numbers are a stored format.
type partKind int

const (
	linkPart    partKind = iota + 1 // a history, under its chain.ID
	messagePart                     // a message or a piece, under its sum
	notePart
	stepPart // a step, or the list of a step's pieces
)

// A part is one value of a conversation.
type part struct {
	kind  partKind
	key   []byte
	value []byte
	// replaces lets the value take the place of a stored one. A nil value then deletes that.
	replaces bool
}

// A change is what one call writes to one conversation.
type change struct {
	ref   store.Ref
	needs []part // unless parts with these keys are stored, the write gives errNoParent
	parts []part
	head  *head // set with a history; it renews the conversation
}

// link adds the link of a list, which needs the list's parent.
func (c *change) link(kind partKind, id chain.ID, link *chain.Link) {
	alone := link.Parent == chain.ID{}
	if !alone {
		c.needs = append(c.needs, part{kind: kind, key: link.Parent[:]})
	}
	// Replacing a stored link by one with a parent could close a loop.
	c.parts = append(c.parts, part{kind: kind, key: id[:], value: link.Encode(), replaces: alone})
}

// text adds a message or a piece.
func (c *change) text(sum history.Sum, text []byte) {
	if text == nil {
		text = []byte{}
	}
	c.parts = append(c.parts, part{kind: messagePart, key: sum[:], value: text})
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
