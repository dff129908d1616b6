package history

import (
	"slices"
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
	text   string
	quoted bool             // text is a JSON string, still to be decoded
	more   *[]rawjson.Value // further JSON strings, or nil

	// decoded keeps the decoded text until the next garbage collection, so that a policy
	// does not decode it again at each pass.
	decoded atomic.Pointer[weak.Pointer[string]]
	derived atomic.Pointer[derivation]
}

// Plain returns content that is not taken from JSON.
func Plain(text string) *Content { return &Content{text: text} }

// Quoted returns the content that JSON strings make when they are joined by
// newlines. Their bytes must never change.
func Quoted(pieces ...rawjson.Value) *Content {
	if len(pieces) == 0 {
		return Plain("")
	}
	first := unsafe.String(unsafe.SliceData(pieces[0]), len(pieces[0]))
	switch {
	case len(pieces) > 1:
		return &Content{text: first, quoted: true, more: new(slices.Clone(pieces[1:]))}
	case len(first) >= 2 && !strings.Contains(first, `\`) && utf8.ValidString(first):
		return Plain(first[1 : len(first)-1]) // with no escapes, the text is the bytes between the quotes
	}
	return &Content{text: first, quoted: true}
}

func (c *Content) String() string {
	if c == nil {
		return ""
	}
	if !c.quoted {
		return c.text
	}
	if earlier := c.decoded.Load(); earlier != nil {
		if text := earlier.Value(); text != nil {
			return *text
		}
	}
	texts := []string{rawjson.Value(unsafe.Slice(unsafe.StringData(c.text), len(c.text))).Text()}
	if c.more != nil {
		for _, piece := range *c.more {
			texts = append(texts, piece.Text())
		}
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

// A derivation is one entry in a list of a message's derived values. It is the first
// field of a derivedValue, so that an entry and its value take one allocation.
type derivation struct {
	by   unsafe.Pointer // the *Derived[T] that made it, which therefore gives its type
	next *derivation
}

type derivedValue[T any] struct {
	derivation
	value T
}

// Of returns the value for a message.
func (d *Derived[T]) Of(m *Message) T {
	if m.Content == nil {
		return d.derive(m)
	}
	first := m.Content.derived.Load()
	for known := first; known != nil; known = known.next {
		if known.by == unsafe.Pointer(d) {
			return (*derivedValue[T])(unsafe.Pointer(known)).value
		}
	}
	made := &derivedValue[T]{derivation{unsafe.Pointer(d), first}, d.derive(m)}
	// If another goroutine got there first, this value is worked out again next time.
	m.Content.derived.CompareAndSwap(first, &made.derivation)
	return made.value
}
