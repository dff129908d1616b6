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
	// errFull means that the store refused a write for lack of room. Reads still work.
	errFull = errors.New("the store is full")
)

// A backend holds the data, in a file or in Redis. The [guard] in front of it enforces
// deadlines, and has the logic that both backends share.
type backend interface {
	// write applies each change whole or not at all. The field [change.needs] must be
	// empty in every change but the first. If durable is false, write may return before
	// the data is on a disk.
	write(ctx context.Context, at stamp, changes []change, durable bool) error
	// parts returns nil in the place of a part that is not stored.
	parts(ctx context.Context, ref store.Ref, kind partKind, keys []string) ([][]byte, error)
	// allNotes returns the notes whose keys begin with prefix, which comes from
	// [notePrefix].
	allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error)
	// stepParts returns the parts of kind [stepPart] whose keys are keySize bytes long.
	// Pass stepKeySize to get the steps. Pass listIDSize to get each step's list of
	// pieces, which are the fragments of the bodies that were sent upstream.
	stepParts(ctx context.Context, ref store.Ref, keySize int) ([]store.Row, error)
	// links returns the links of all of a conversation's histories, and the id of the
	// latest history. It gives store.ErrNotFound if the conversation has no history.
	links(ctx context.Context, ref store.Ref) (links chain.Links, latest chain.ID, err error)
	// remove deletes conversations. Requests that started before the deletion can no
	// longer write to those conversations.
	remove(ctx context.Context, refs []store.Ref, at stamp) error
	// voidUser first records that an end user was deleted, which stops the writes of
	// requests that started earlier. Only then does voidUser list the user's
	// conversations. So a request that is still running cannot add a conversation that
	// the list misses.
	voidUser(ctx context.Context, tenant, userKey string, at stamp) ([]string, error)
	tenants(ctx context.Context) ([]string, error)
	conversations(ctx context.Context, tenant string) ([]store.Conversation, error)

	// A backend need not sort the table names that it returns. In one call of the
	// method Write, the guard never passes two rows with the same key.
	store.Tables
	store.Counters

	// probe tests the backend, and returns the shards that are failing and the cause.
	// It always returns within a time limit. See [shardCount] for what a shard is.
	probe(ctx context.Context) (shardSet, error)
	// String names the store in logs.
	String() string
	Close() error
}

// A stamp says when a client's request started, and which process is serving that
// request. The stamp goes with each write that the request causes.
type stamp struct {
	// writer is a random number that identifies the process. It is chosen when the
	// store is opened.
	writer uint64
	// ticket is the request's start on the process's monotonic clock, which cannot be
	// set back. Tickets can be compared only within one process.
	ticket uint64
	// start is the request's start on the wall clock. [head.encode] leaves it out.
	start time.Time
}

// If a conversation is deleted while a request is running, the store discards that
// request's later writes to the conversation. Such a write is called void. voidFor is
// how long the store remembers a deletion for this purpose. No request lasts nearly
// that long.
const voidFor = 24 * time.Hour

// A conversation is stored as parts of four kinds. The kinds' numbers are written to
// the store, so they must not change.
type partKind int

const (
	// A linkPart is a history, encoded as a chain.Link. Its key is the history's
	// chain.ID.
	linkPart partKind = iota + 1
	// A messagePart is a message, or a [store.Piece] of a body that was sent upstream.
	// Its key is the SHA-256 sum of its bytes.
	messagePart
	// A notePart is a [store.Note].
	notePart
	// A stepPart is a step (the record of one request), or the list of a step's pieces.
	// The length of the key tells the two apart.
	stepPart
)

// A part is one value of a conversation.
type part struct {
	kind  partKind
	key   []byte
	value []byte
	// The field "replaces" says what happens if a value with the same key is stored
	// already. By default the stored value stays. If "replaces" is set, the new value
	// overwrites the stored value. To delete the stored value, set "replaces" and give
	// a nil value.
	replaces bool
	// The field "resembles", if set, is the key of a stored message with nearly the
	// same bytes.
	resembles []byte
}

// A change is what one call writes to one conversation.
type change struct {
	ref store.Ref
	// The field "needs" lists the parts that must be stored already. If any is missing,
	// the write gives errNoParent.
	needs []part
	parts []part
	// head is set if the change saves a history. Saving a history restarts the
	// conversation's retention period.
	head *head
}

// link adds a [chain.Link] to the change. The link encodes a history or a list of
// pieces. If the link has a parent, the write fails unless that parent is stored.
func (c *change) link(kind partKind, id chain.ID, link *chain.Link) {
	alone := link.Parent == chain.ID{}
	if !alone {
		c.needs = append(c.needs, part{kind: kind, key: link.Parent[:]})
	}
	// Only a link without a parent may overwrite a stored link. Otherwise, if B is
	// stored as a change to A, and A is then saved again as a change to B, each would
	// need the other and neither could be read.
	c.parts = append(c.parts, part{kind: kind, key: id[:], value: link.Encode(), replaces: alone})
}

// text adds a message or a piece to the change.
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

// appendField appends a field: the length of text as a varint, and then text.
// [cutField] reads it back.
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
