package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"winnow/internal/base/buffers"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/tokens"
	"winnow/internal/turn"
	"winnow/internal/wire/rawjson"
)

// A Request is a parsed body. It shares no memory with the body.
type Request struct {
	Format   Format
	Envelope rawjson.Value // the body with an empty history
	Preface  rawjson.Value // a workspace's message before the history, or nil; counted in Fixed
	Model    string
	Exact    bool // the history's encoding is the model's own
	Options
	History *history.History
}

// MalformedError is the error for a body that is not JSON.
type MalformedError struct{ Cause error }

func (e *MalformedError) Error() string { return "not valid JSON: " + e.Cause.Error() }

// UnmanagedError is the error for valid JSON that winnow must leave alone.
type UnmanagedError struct {
	Reason string // one of package turn's
	Detail string
}

func (e *UnmanagedError) Error() string { return e.Detail }

// NotUnderstood returns an UnmanagedError error for JSON of an unexpected shape.
func NotUnderstood(detail string) error {
	return &UnmanagedError{Reason: turn.NotUnderstood, Detail: detail}
}

// TooLongError is the error for a request that passes a Parser's limit.
type TooLongError struct{ Limit int }

func (e *TooLongError) Error() string { return fmt.Sprintf("more than %d messages", e.Limit) }

// A Parser parses requests. The zero value has no limit and remembers nothing.
type Parser struct {
	Memo        *Memo
	Tenant      string // whose part of the memo to use
	MaxMessages int
}

// An unread is an element's bytes, and what the memo knew of them.
type unread struct {
	raw   rawjson.Value
	known *remembered
}

// Parse reads a request body. Its errors are *MalformedError, *UnmanagedError and *TooLongError.
func (p Parser) Parse(format Format, body []byte) (*Request, error) {
	request, err := p.parse(format, body)
	if _, tooLong := errors.AsType[*TooLongError](err); err != nil && !tooLong {
		// Only now is the whole body checked, so that offsets in the error are true.
		if cause := rawjson.Check(body); cause != nil {
			return nil, &MalformedError{cause}
		}
	}
	return request, err
}

func (p Parser) parse(format Format, body []byte) (*Request, error) {
	memo := p.Memo.open(p.Tenant, format)
	envelope, elements, err := p.split(format, body, memo)
	if err != nil {
		return nil, err
	}
	request := &Request{Format: format, Envelope: envelope, Model: envelope.Get("model").Text()}
	encoding, exact := tokens.ForModel(request.Model)
	request.Exact = exact
	if request.Options, err = format.Options(envelope, memo.counter(encoding)); err != nil {
		return nil, err
	}
	if len(elements) == 0 {
		return nil, NotUnderstood("there is no history in " + format.Key())
	}
	messages, err := memo.messages(elements, encoding)
	if err != nil {
		return nil, err
	}
	request.chargeLoads(messages)
	request.History = history.New(messages, request.Fixed, encoding)
	inEnvelope := len(request.Constraints.Tools)
	for _, m := range messages {
		request.CacheTTL = cmp.Or(m.CacheTTL, request.CacheTTL) // the last marker keeps the history
		if len(m.Defines) > 0 {
			request.Constraints.Tools = append(request.Constraints.Tools, m.Defines...)
			request.Offer, request.LateTools = request.Constraints.Offer(), inEnvelope == 0
		}
	}
	// No round can follow words that the model is to complete. A turn that the
	// provider paused is different: it must go on with the tools that it had.
	last := messages[len(messages)-1]
	if last.Role == history.Model && !last.Follows && last.Hosted == "" && !request.Continues {
		request.Offer = plan.NoRecall
	}
	return request, nil
}

// AsRead returns the request with its history as the provider reads it.
func (r *Request) AsRead() *Request {
	h := r.History.AsRead()
	if h == r.History {
		return r
	}
	read := *r
	read.History = h
	return &read
}

// chargeLoads counts each deferred tool with the first message that loads it.
func (r *Request) chargeLoads(messages []*history.Message) {
	for i := 0; i < len(messages) && len(r.Deferred) > 0; i++ {
		loaded := 0
		for _, name := range messages[i].Loads {
			loaded += r.Deferred[name]
			delete(r.Deferred, name)
		}
		if loaded == 0 {
			continue
		}
		charged := *messages[i]
		charged.Tokens += loaded
		if charged.Bare != nil {
			charged.Bare = new(*charged.Bare)
			charged.Bare.Tokens += loaded
		}
		messages[i] = &charged
	}
}

// split takes the history out of a body, in one pass.
func (p Parser) split(format Format, body []byte, memo memoView) (rawjson.Value, []unread, error) {
	var elements []unread
	start, end, found := 0, 0, 0
	tooLong := false
	last := rawjson.WalkObject(body, rawjson.SkipSpace(body, 0), func(name rawjson.Value, _, at int) int {
		if !name.Is(format.Key()) {
			return rawjson.SkipValue(body, at)
		}
		found++
		if start = at; at < len(body) && body[at] != '[' {
			end = rawjson.SkipValue(body, at)
			return end
		}
		var previous *remembered
		end = rawjson.WalkArray(body, at, func(at int) int {
			next := memo.next(body, at, previous)
			tooLong = p.MaxMessages > 0 && len(elements) == p.MaxMessages
			if next.raw == nil || tooLong {
				return -1
			}
			elements, previous = append(elements, next), next.known
			return at + len(next.raw)
		})
		return end
	})
	switch {
	case tooLong:
		return nil, nil, &TooLongError{p.MaxMessages}
	case last < 0 || found > 1:
		return nil, nil, NotUnderstood("the body is not an object with one " + format.Key())
	}
	var envelope rawjson.Value
	if found == 0 {
		envelope = slices.Clone(body)
	} else {
		envelope = slices.Concat(body[:start], []byte("[]"), body[end:])
		if value := rawjson.Value(body[start:end]); !value.IsArray() {
			if rawjson.Check(value) != nil {
				return nil, nil, NotUnderstood("invalid " + format.Key())
			}
			if lone := format.Shorthand(value); lone != nil {
				elements = []unread{{raw: lone}}
			}
		}
	}
	if err := rawjson.Check(envelope); err != nil {
		return nil, nil, err
	}
	return envelope, elements, nil
}

// Body renders the request from its parts. The caller may give it to [buffers.Put].
func (r *Request) Body() []byte {
	elements := r.History.Elements()
	raws := make([][]byte, len(elements))
	for i, element := range elements {
		raws[i] = element.Raw
	}
	return Render(r.Format, r.Envelope, raws)
}

// Spells reports whether [Request.Body] is the very body, of so many bytes, that
// was parsed: its history was a list with no space between the elements.
func (r *Request) Spells(size int) bool {
	size -= len(r.Envelope) - 1
	for _, element := range r.History.Elements() {
		size -= len(element.Raw) + 1
	}
	return size == 0
}

// RenderParts is [Render] for a format whose parts are its elements.
func RenderParts(format Format, envelope rawjson.Value, parts []Part) []byte {
	elements := make([]rawjson.Value, len(parts))
	for i, part := range parts {
		elements[i] = part.Raw
	}
	return Render(format, envelope, elements)
}

// Render returns the body that an envelope and a history make. The caller may
// give it to [buffers.Put].
func Render[M ~[]byte](format Format, envelope rawjson.Value, messages []M) []byte {
	size := len(envelope)
	for _, message := range messages {
		size += len(message) + 1
	}
	start, end := envelope.Find(format.Key())
	body := append(buffers.Get(size), envelope[:start]...)
	return append(rawjson.AppendArray(body, messages), envelope[end:]...)
}

// FromMessages builds a history from elements without their request, such as
// stored ones. It knows of no tool definitions, and counts in o200k_base.
func FromMessages[M ~[]byte](format Format, messages []M) (*history.History, error) {
	envelope := rawjson.Object().With(format.Key(), rawjson.Value("[]"))
	request, err := Parser{}.Parse(format, Render(format, envelope, messages))
	if err != nil {
		return nil, err
	}
	return request.History, nil
}
