package history

import (
	"bytes"
	"strings"
	"sync/atomic"
	"unicode/utf8"
	"unsafe"
	"weak"

	"winnow/internal/base/rawjson"
)

// Content is the text of a message. It usually stays in the message's raw JSON
// and is decoded when somebody reads it, so that memory holds each text once.
// It is safe for concurrent use, and a nil Content is empty.
type Content struct {
	plain  string
	quoted []rawjson.Value // JSON strings, used in place of plain

	// decoded keeps the decoded text until the next garbage collection, so that a policy
	// does not decode it again at each pass.
	decoded atomic.Pointer[weak.Pointer[string]]
	derived atomic.Pointer[derivation]
}

// Plain returns content that is not taken from JSON.
func Plain(text string) *Content { return &Content{plain: text} }

// Quoted returns the content that JSON strings make when they are joined by
// newlines. Their bytes must never change.
func Quoted(pieces ...rawjson.Value) *Content {
	if len(pieces) == 1 && len(pieces[0]) > 2 && bytes.IndexByte(pieces[0], '\\') < 0 && utf8.Valid(pieces[0]) {
		// With no escapes, the text is the bytes between the quotes.
		return Plain(unsafe.String(&pieces[0][1], len(pieces[0])-2))
	}
	return &Content{quoted: pieces}
}

func (c *Content) String() string {
	if c == nil {
		return ""
	}
	if c.quoted == nil {
		return c.plain
	}
	if earlier := c.decoded.Load(); earlier != nil {
		if text := earlier.Value(); text != nil {
			return *text
		}
	}
	texts := make([]string, len(c.quoted))
	for i, piece := range c.quoted {
		texts[i] = piece.Text()
	}
	text := strings.Join(texts, "\n")
	c.decoded.Store(new(weak.Make(&text)))
	return text
}

// Derived is a value that is worked out from one message, once, and then kept
// with that message for later requests. The value must be small: clone any piece
// of the text that it holds, or the whole text stays in memory.
type Derived[T any] struct{ derive func(*Message) T }

// NewDerived takes a function that reads only the message's role, text and calls.
// Call it once, for a variable of a package.
func NewDerived[T any](derive func(*Message) T) *Derived[T] { return &Derived[T]{derive} }

// A derivation is one entry in a list of a message's derived values.
type derivation struct {
	by    any
	value any
	next  *derivation
}

// Of returns the value for a message.
func (d *Derived[T]) Of(m *Message) T {
	if m.Content == nil {
		return d.derive(m)
	}
	first := m.Content.derived.Load()
	for known := first; known != nil; known = known.next {
		if known.by == d {
			return known.value.(T)
		}
	}
	value := d.derive(m)
	// If another goroutine got there first, this value is worked out again next time.
	m.Content.derived.CompareAndSwap(first, &derivation{d, value, first})
	return value
}
