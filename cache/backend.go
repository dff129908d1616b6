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

// A backend holds the data, in a file or in Redis. The [guard] in front of it enforces
// deadlines, and has the logic that is the same for both.
type backend interface {
	// write applies each change whole or not at all. Only the first change may
	// have needs. Unless durable is set, write need not wait for a disk.
	write(ctx context.Context, at stamp, changes []change, durable bool) error
	// parts returns nil in the place of a part that is not stored.
	parts(ctx context.Context, ref store.Ref, kind partKind, keys []string) ([][]byte, error)
	// allNotes returns the notes whose keys begin with prefix, which comes from
	// [notePrefix].
	allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error)
	// stepParts returns the parts of kind stepPart whose keys are keySize bytes long.
	// The size tells a step from a list of pieces.
	stepParts(ctx context.Context, ref store.Ref, keySize int) ([]store.Row, error)
	// links gives store.ErrNotFound for a conversation with no history.
	links(ctx context.Context, ref store.Ref) (links chain.Links, latest chain.ID, err error)
	// remove deletes conversations. Requests that started before the deletion can no
	// longer write to them.
	remove(ctx context.Context, refs []store.Ref, at stamp) error
	// voidUser records that an end user was deleted, which stops the writes of requests
	// that started earlier, and then lists the user's conversations. In this order, the
	// conversation of an open request is either listed or never stored.
	voidUser(ctx context.Context, tenant, userKey string, at stamp) ([]string, error)
	tenants(ctx context.Context) ([]string, error)
	conversations(ctx context.Context, tenant string) ([]store.Conversation, error)

	// A backend may return lists in any order. The guard never gives Write the same key
	// twice in one call.
	store.Tables
	store.Counters

	// probe returns, in bounded time, the shards that fail and why.
	probe(ctx context.Context) (shardSet, error)
	// String names the store in logs.
	String() string
	Close() error
}

// A stamp says when the request behind a call started, and in which process.
type stamp struct {
	writer uint64 // identifies the process; chosen at random when the store is opened
	// ticket orders one writer's calls. Unlike a clock's time, it cannot be set back.
	ticket uint64
	start  time.Time // not stored
}

// voidFor is how long a deletion keeps discarding the writes of requests that started
// before it. No request lasts nearly that long.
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
	// replaces lets the value overwrite a stored one. If replaces is set and the value
	// is nil, the stored one is deleted.
	replaces bool
	// resembles, if set, is the key of a stored message with nearly the same bytes.
	resembles []byte
}

// A change is what one call writes to one conversation.
type change struct {
	ref   store.Ref
	needs []part // unless parts with these keys are stored, the write gives errNoParent
	parts []part
	head  *head // set if the change saves a history, which restarts the retention period
}

// link adds the link of a list to the change. The write then fails unless the link's
// parent is stored.
func (c *change) link(kind partKind, id chain.ID, link *chain.Link) {
	alone := link.Parent == chain.ID{}
	if !alone {
		c.needs = append(c.needs, part{kind: kind, key: link.Parent[:]})
	}
	// Only a link without a parent may overwrite a stored link. One with a parent could
	// make a history its own ancestor.
	c.parts = append(c.parts, part{kind: kind, key: id[:], value: link.Encode(), replaces: alone})
}

// text adds a message or a piece.
func (c *change) text(sum *history.Sum, text, resembles []byte) {
	if text == nil {
		text = []byte{}
	}
	c.parts = append(c.parts, part{kind: messagePart, key: sum[:], value: text, resembles: resembles})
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

// digest returns a short hash that stands for a name in a key, whatever the name's
// length and bytes.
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
