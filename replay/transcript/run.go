package transcript

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/internal/wire/anthropic"
	"winnow/internal/wire/formats"
	"winnow/replay/transcript/agentlog"
)

// A Run is the longest history that an agent reached on one task.
type Run struct {
	Place
	Name  string // the record's id or name, or else its place
	Group string // the record's group: runs of one task share it; may be empty

	// Request holds the whole run. Its Offer is how the proxy would let this
	// agent recall.
	*wire.Request

	agentlog.Account
	warning error // about a part of the record that was left out
}

// Body returns the request that holds the run's first messages.
func (r *Run) Body(messages int) []byte {
	var raws [][]byte
	for _, m := range r.History.Messages[:messages] {
		if m.Part == 0 {
			raws = append(raws, m.Element.Raw)
		}
	}
	return r.Envelope.With(r.Format.Key(), rawjson.Array(raws...)).Value
}

// A Place is where a record begins. A stored conversation has no line.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// A RecordError is a record that holds no run.
type RecordError struct {
	Place
	Cause string `json:"error"`
}

func (e *RecordError) Error() string { return e.String() + ": " + e.Cause }

// A record is a run before it is parsed, or the reason why there is none.
type record struct {
	Place
	address address
	copied  int // how many of its first steps are billed in another record
	value   rawjson.Value
	group   string            // of a stored branch: its conversation
	formats []wire.Format     // that it may be in; nil for any
	account *agentlog.Account // set if value was made from an agent's own log, or from stored steps
	err     error
}

// wrappers are the members in which logs and batch files keep a request.
var wrappers = []string{"request", "body", "request_body"}

// maxMessages bounds a run, as the time to play one grows with its square.
const maxMessages = 50_000

// maxWrapping allows request.body and the like.
const maxWrapping = 3

// findBody returns the request in a record, and its format, or nil.
func findBody(value rawjson.Value, depth int) (rawjson.Value, wire.Format) {
	for _, format := range formats.All {
		if !value.Get(format.Key()).IsNull() {
			if anthropic.Recognises(value) {
				format = anthropic.Format{}
			}
			return value, format
		}
	}
	for _, name := range wrappers {
		inner := value.Get(name)
		if inner.IsString() {
			inner = rawjson.Value(strings.TrimSpace(inner.Text()))
		}
		if inner.IsObject() && depth < maxWrapping {
			if body, format := findBody(inner, depth+1); body != nil {
				return body, format
			}
		}
	}
	return nil, nil
}

// isRecord tells a record from a message, which may have a member that is named
// like a history, such as a call's input, but not a list, and names no model.
func isRecord(value []byte) bool {
	if rawjson.Value(value).IsArray() {
		return true
	}
	body, format := findBody(value, 0)
	return body != nil && (body.Get(format.Key()).IsArray() || body.Get("model") != nil)
}

func (r record) parse(parser wire.Parser) (*Run, *RecordError) {
	if r.err != nil {
		return nil, &RecordError{r.Place, r.err.Error()}
	}
	read := r.parseObject
	if r.value.IsArray() {
		read = r.parseList
	}
	parser.MaxMessages = maxMessages
	request, err := read(parser)
	if err != nil {
		return nil, &RecordError{r.Place, err.Error()}
	}
	run := &Run{
		Place: r.Place, Request: request,
		Name: cmp.Or(label(r.value, "id", "name", "custom_id"), r.String()), Group: cmp.Or(label(r.value, "group"), r.group),
	}
	if r.account == nil {
		run.Account, run.warning = readAccount(r.value, run.History)
	} else {
		run.Account = *r.account
	}
	for step := range min(r.copied, len(run.Calls)) {
		run.Calls[step].Copied = true
	}
	if run.History.HasCalls && run.Offer == plan.ByLine && run.Envelope.Get("tools").IsEmpty() {
		run.Offer = plan.ByTool
	}
	return run, nil
}

func (r record) parseObject(parser wire.Parser) (*wire.Request, error) {
	body, format := findBody(r.value, 0)
	if r.formats != nil {
		format = r.formats[0]
	}
	if body == nil {
		return nil, errors.New(`a record must be a list of messages, or an object with "messages" or "input"`)
	}
	return parseBody(parser, format, body)
}

// parseList takes a bare list to be in the first format that can read it.
func (r record) parseList(parser wire.Parser) (*wire.Request, error) {
	if r.value.IsEmpty() {
		return nil, errors.New("the list is empty")
	}
	if r.formats == nil {
		r.formats = formats.All
		if anthropic.Recognises(rawjson.Object().With("messages", r.value)) {
			r.formats = []wire.Format{anthropic.Format{}}
		}
	}
	var first error
	for _, format := range r.formats {
		request, err := parseBody(parser, format, rawjson.Object().With(format.Key(), r.value))
		if err == nil && (first == nil || hasMeaning(request.History)) {
			return request, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// hasMeaning guards against a format that takes any object for an element: the
// history must have some text, and no element that means nothing at all.
func hasMeaning(h *history.History) bool {
	hasText := func(m *history.Message) bool { return m.Text() != "" }
	isBlank := func(m *history.Message) bool {
		return m.Frozen && len(m.Calls) == 0 && m.Text()+m.Rare().Opaque+m.Rare().Key == ""
	}
	return slices.ContainsFunc(h.Messages, hasText) && !slices.ContainsFunc(h.Messages, isBlank)
}

func parseBody(parser wire.Parser, format wire.Format, body []byte) (*wire.Request, error) {
	request, err := parser.Parse(format, body)
	if err != nil {
		return nil, err
	}
	// A request that ends with the model's words offers no recall, but the
	// requests that led to it did.
	options, err := format.Options(request.Envelope, func(rawjson.Value) int { return 0 })
	request.Offer = options.Offer
	return request, err
}

// label returns the first of the named members that is a string or a number.
func label(object rawjson.Value, names ...string) string {
	for _, name := range names {
		switch value := object.Get(name); {
		case value.IsEmpty(), value.IsObject(), value.IsArray():
		case value.IsString():
			return value.Text()
		default:
			return string(value)
		}
	}
	return ""
}
