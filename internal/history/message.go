// Package history models a conversation without regard to its wire format.
//
// Nothing here changes after it is built, so requests share messages freely.
package history

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"
	"unsafe"

	"winnow/internal/base/buffers"
	"winnow/internal/base/rawjson"
)

// A Role says on whose behalf a message is sent. User is not always a person:
// see [History.Observation].
type Role uint8

// The roles.
const (
	Operator Role = iota // system and developer messages
	User
	Model
	Tool
)

func (r Role) String() string {
	return [...]string{"system", "user", "assistant", "tool"}[r]
}

// A Sum is a SHA-256 digest.
type Sum [sha256.Size]byte

// A Call is a model's request to run a tool.
type Call struct {
	ID        string // empty if the format lets it be left out
	Name      string
	Arguments string // as the model wrote them; not always valid JSON

	shortened *string // replaces the result of Values; see History.Abridged
}

// Values returns the decoded string values in the call's arguments, a line each.
// Arguments that are not JSON are returned as they are.
func (c Call) Values() string {
	if c.shortened != nil {
		return *c.shortened
	}
	return c.valuesUpTo(len(c.Arguments))
}

// JSON returns the arguments without copying them, so they must only be read.
func (c Call) JSON() rawjson.Value {
	return unsafe.Slice(unsafe.StringData(c.Arguments), len(c.Arguments))
}

// CutTo returns the call with at most size bytes of values.
func (c Call) CutTo(size int) Call {
	values := c.shortened
	if values == nil {
		values = new(c.valuesUpTo(size))
	}
	c.shortened = new((*values)[:min(len(*values), size)])
	return c
}

// valuesUpTo stops decoding once it has more than size bytes.
func (c Call) valuesUpTo(size int) string {
	arguments := c.JSON()
	if rawjson.Check(arguments) != nil {
		return c.Arguments
	}
	var values strings.Builder
	values.Grow(min(size, len(arguments)))
	for value := range arguments.Strings() {
		values.WriteString(value[:min(len(value), size+1)])
		values.WriteByte('\n')
		if values.Len() > size {
			break
		}
	}
	return strings.TrimSuffix(values.String(), "\n")
}

// A Message is one part of a history, with one origin: a turn of the model, a
// tool's result, a person's words. A wire format fills it in and then calls
// [Message.Seal].
//
// A process holds some hundred thousand messages, so a field that few of them need
// belongs in [Rare].
type Message struct {
	Raw []byte // the JSON of an element that holds only this message; owned by the message

	Element *Element // the element that it came in
	Part    int      // its index in Element.Parts

	Content *Content // text parts are joined by newlines
	Calls   []Call   // made by a Model message
	Answers string   // the id of the call that a Tool message answers
	Tool    string   // the name of the tool in that call, in formats whose ids are optional
	Media   [][]byte // content parts that are not text, as pieces of Raw

	rare     *Rare     // nil if all its fields are zero
	thinking *thinking // nil unless the message has signed thinking

	Tokens          int // the whole message, with framing and media
	TextTokens      int // the content alone
	MediaTokens     int // the allowance for Media
	ReasoningTokens int // which an upstream may leave out of the prompt

	Role        Role
	Failed      bool // the client marked this result as an error
	Fragment    bool // a Model message that forms one turn with its neighbours
	Follows     bool // a fragment that always continues the turn before it
	Pinned      bool // the format forbids dropping it
	Frozen      bool // the format cannot edit it: it is whole or absent
	Async       bool // the model goes on without the result of its call
	Relayed     bool // a User message from another agent
	Restarts    bool // the provider ignores every message before it
	Ignored     bool // it comes before a message with Restarts; see [History.AsRead]
	Summary     bool // the provider wrote it in place of the history, at the client's request
	AsksSummary bool // it asks the provider for such a summary
	late        bool // Tokens includes its call; see [History.LateCall]

	Sum Sum // of its meaning: the same however it is serialised
}

// Rare holds the fields that most messages leave empty.
type Rare struct {
	Defines []string // the tools that the message declares, as the request's own tools would
	Program string   // the id of the program call that it belongs to; both are kept in one unit

	Hosted string   // the calls and results of tools that the provider ran in this turn
	Loads  []string // the deferred tools that are part of the prompt from here on

	// CacheTTL is the lifetime that its last cache marker asks for, or 0.
	CacheTTL time.Duration

	// Key is the provider's name for the element, if it has one. A request may
	// hold each only once.
	Key string

	// Opaque stands for the meaning of an element that has neither text nor
	// calls, such as encrypted reasoning. It only tells messages apart.
	Opaque string
}

// Rare returns the message's rare fields.
func (m *Message) Rare() Rare {
	if m.rare == nil {
		return Rare{}
	}
	return *m.rare
}

// SetRare returns the rare fields for a format to fill in. It allocates them, so call
// it only when there is something to set.
func (m *Message) SetRare() *Rare {
	if m.rare == nil {
		m.rare = new(Rare)
	}
	return m.rare
}

// Seal computes the message's sums, and returns an element that holds only this
// message. After that, only [NewElement] may change the message or its element.
func (m *Message) Seal() *Element {
	if m.Content == nil {
		m.Content = Plain("") // Content also holds the values that are derived from the calls
	}

	// Call ids are left out: clients rewrite them, and equal results should
	// share an id.
	meaning := buffers.Get(len(m.Raw))
	add := func(field string) {
		meaning = binary.AppendUvarint(meaning, uint64(len(field)))
		meaning = append(meaning, field...)
	}
	add(m.Role.String())
	add(m.Text())
	add(m.Rare().Opaque)
	for _, call := range m.Calls {
		add(call.Name)
		add(call.Arguments)
	}
	m.Sum = sha256.Sum256(meaning)
	buffers.Put(meaning)

	m.Element = &Element{Raw: m.Raw, Parts: []*Message{m}, Role: m.Role, Sum: m.Sum, RawSum: sha256.Sum256(m.Raw)}
	return m.Element
}

// Text returns the message's content.
func (m *Message) Text() string { return m.Content.String() }

// Readable returns the content and then the string values of the calls'
// arguments, each on a new line. Scorers and measures read this.
func (m *Message) Readable() string {
	return m.joinCalls(Call.Values)
}

// Recallable returns what a recall gives back: the content and then each call
// as name(arguments), on a new line.
func (m *Message) Recallable() string {
	return m.joinCalls(func(c Call) string { return c.Name + "(" + c.Arguments + ")" }) + m.Rare().Hosted
}

func (m *Message) joinCalls(describe func(Call) string) string {
	if len(m.Calls) == 0 {
		return m.Text()
	}
	var joined strings.Builder
	joined.WriteString(m.Text())
	for _, call := range m.Calls {
		if joined.Len() > 0 {
			joined.WriteByte('\n')
		}
		joined.WriteString(describe(call))
	}
	return joined.String()
}
