package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"winnow/internal/base/buffers"
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
)

// A Request is a parsed body. It shares no memory with the body.
type Request struct {
	Format   Format
	Envelope rawjson.Indexed // the body with an empty history
	// Preface is a message with a workspace's rules that goes before the history, or nil. Its
	// tokens are counted in Fixed.
	Preface rawjson.Value
	Model   string
	Options
	History *history.History

	spelling spelling
}

// MalformedError is the error for a body that is not JSON.
type MalformedError struct{ Cause error }

func (e *MalformedError) Error() string { return "not valid JSON: " + e.Cause.Error() }

// UnmanagedError is the error for valid JSON that winnow must leave alone.
type UnmanagedError struct {
	Reason string // one of the reasons in package turn, such as turn.HeldUpstream
	Detail string
}

func (e *UnmanagedError) Error() string { return e.Detail }

// NotUnderstood returns an UnmanagedError for JSON of an unexpected shape.
func NotUnderstood(detail string) error {
	return &UnmanagedError{Reason: turn.NotUnderstood, Detail: detail}
}

// TooLongError is the error for a request that has more than [Parser.MaxMessages] messages.
type TooLongError struct{ Limit int }

func (e *TooLongError) Error() string { return fmt.Sprintf("more than %d messages", e.Limit) }

// A Parser parses requests. The zero value has no limit and remembers nothing.
type Parser struct {
	Memo        *Memo
	Tenant      string // whose part of the memo to use
	MaxMessages int
	Given       Given
}

// The type "Given" says which model to use and whether to stream. It is for APIs that put
// these two choices in the URL and not in the body.
type Given struct {
	Model  string
	Stream bool
}

// usualElementBytes is a low guess at the size of one element. The body's size divided by
// this guess is the initial capacity of the slice of elements.
const usualElementBytes = 512

// The type "unread" describes an element that is yet to be parsed. It holds the element's
// bytes, and the memo's entry for those bytes if the memo has an entry.
type unread struct {
	raw   rawjson.Value
	known known
}

// Parse reads a request body. Its errors are *MalformedError, *UnmanagedError and *TooLongError.
func (p Parser) Parse(format Format, body []byte) (*Request, error) {
	request, err := p.parse(format, body)
	if _, tooLong := errors.AsType[*TooLongError](err); err != nil && !tooLong {
		// The method "parse" checks the body in pieces. Check the whole body now, so that the
		// error's offsets count from the start of the body.
		if cause := rawjson.Check(body); cause != nil {
			return nil, &MalformedError{cause}
		}
	}
	return request, err
}

func (p Parser) parse(format Format, body []byte) (*Request, error) {
	memo := p.Memo.open(p.Tenant, format)
	request := &Request{Format: format}
	start, end, elements, err := p.split(request, body, memo)
	if err != nil {
		return nil, err
	}
	envelope := append(buffers.Get(len(body)-(end-start)+len("[]")), body[:start]...)
	envelope = append(append(envelope, "[]"...), body[end:]...)
	defer buffers.Put(envelope)
	known, err := memo.envelope(envelope, p.Given.Model)
	if err != nil {
		return nil, err
	}
	encoding := known.encoding
	request.Envelope, request.Model, request.Options = known.envelope, known.model, known.options
	request.Stream = request.Stream || p.Given.Stream
	request.Constraints.Tools = slices.Clip(request.Constraints.Tools) // other requests share the list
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
		// The last cache marker decides how long the history is cached.
		request.CacheTTL = cmp.Or(m.Rare().CacheTTL, request.CacheTTL)
		if len(m.Rare().Defines) > 0 {
			request.Constraints.Tools = append(request.Constraints.Tools, m.Rare().Defines...)
			request.Offer, request.LateTools = request.Constraints.Offer(), inEnvelope == 0
		}
	}
	// A request that ends with the model's own words asks the model to complete them, so no
	// recall round can follow. There are two exceptions: a turn that the provider paused, and
	// a request with a continuation token. In both cases the reply must continue with the same
	// tools as before, so recall is still offered.
	last := messages[len(messages)-1]
	if last.Role == history.Model && !last.Follows && last.Rare().Hosted == "" && !request.Continues {
		request.Offer = plan.NoRecall
	}
	return request, nil
}

// AsRead returns the request with the history that the provider really reads. See
// [history.History.AsRead].
func (r *Request) AsRead() *Request {
	h := r.History.AsRead()
	if h == r.History {
		return r
	}
	read := *r
	read.History = h
	return &read
}

// chargeLoads adds each deferred tool's tokens to the first message that loads the tool.
func (r *Request) chargeLoads(messages []*history.Message) {
	var counted []string
	for i := 0; i < len(messages) && len(r.Deferred) > 0; i++ {
		loaded := 0
		for _, name := range messages[i].Rare().Loads {
			if r.Deferred[name] > 0 && !slices.Contains(counted, name) {
				loaded, counted = loaded+r.Deferred[name], append(counted, name)
			}
		}
		if loaded == 0 {
			continue
		}
		charged := *messages[i]
		charged.Tokens += loaded
		messages[i] = &charged
	}
}

// split finds the history in a body, and divides it into elements. The history is
// body[start:end]. split also records the list's commas and white space in request.spelling.
func (p Parser) split(request *Request, body []byte, memo memoView) (start, end int, elements []unread, err error) {
	format, found, tooLong := request.Format, 0, false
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
		elements = make([]unread, 0, min(len(body)/usualElementBytes, 4096))
		after := at + 1 // the end of the previous element
		end = rawjson.WalkArray(body, at, func(at int) int {
			next := memo.next(body, at, previous)
			tooLong = p.MaxMessages > 0 && len(elements) == p.MaxMessages
			if next.raw == nil || tooLong {
				return -1
			}
			request.spelling.note(len(elements), body[after:at])
			elements, previous, after = append(elements, next), next.known.entry, at+len(next.raw)
			return after
		})
		request.spelling.note(len(elements), body[after:max(end-1, after)])
		return end
	})
	switch {
	case tooLong:
		return 0, 0, nil, &TooLongError{p.MaxMessages}
	case last < 0 || found > 1:
		return 0, 0, nil, NotUnderstood("the body is not an object with one " + format.Key())
	case found == 0:
		// Reading the options may give a more exact error, for example that the provider
		// holds the history.
		if _, err := memo.envelope(body, p.Given.Model); err != nil {
			return 0, 0, nil, err
		}
		return 0, 0, nil, NotUnderstood("there is no history in " + format.Key())
	}
	if value := rawjson.Value(body[start:end]); !value.IsArray() {
		if rawjson.Check(value) != nil {
			return 0, 0, nil, NotUnderstood("invalid " + format.Key())
		}
		if lone := format.Shorthand(value); lone != nil {
			elements, request.spelling.shorthand = []unread{{raw: lone}}, slices.Clone(value)
		}
	}
	return start, end, elements, nil
}

// FromMessages builds a history from elements that come without their request, such as
// stored elements. The history has no tool definitions, and its tokens are counted in
// o200k_base.
func FromMessages[M ~[]byte](format Format, messages []M) (*history.History, error) {
	return ParseMessages(Parser{}, format, messages)
}

// ParseMessages is [FromMessages] with a parser's memo.
func ParseMessages[M ~[]byte](p Parser, format Format, messages []M) (*history.History, error) {
	size := len(format.Key()) + len(`{"":[]}`)
	for _, message := range messages {
		size += len(message) + len(",")
	}
	body := fmt.Appendf(buffers.Get(size), `{%q:[`, format.Key())
	defer buffers.Put(body) // a history has its own copies of its messages
	for i, message := range messages {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, message...)
	}
	request, err := p.Parse(format, append(body, "]}"...))
	if err != nil {
		return nil, err
	}
	return request.History, nil
}
