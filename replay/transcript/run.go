package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
	"winnow/internal/wire/rawjson"
)

// A Run is the longest history that an agent reached on one task.
type Run struct {
	Place
	Name  string // the record's id or name, or else its place
	Group string // the record's group: runs of one task share it; may be empty

	// Request holds the whole run. Its Offer is how the proxy would let this
	// agent recall.
	*wire.Request
}

// Body returns the request that holds the run's first messages.
func (r *Run) Body(messages int) []byte {
	var raws [][]byte
	for _, m := range r.History.Messages[:messages] {
		if m.Part == 0 {
			raws = append(raws, m.Element.Raw)
		}
	}
	return wire.Render(r.Format, r.Envelope, raws)
}

// A Place is where a record begins. A stored conversation has no line.
type Place struct {
	File string
	Line int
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
	Cause error
}

func (e *RecordError) Error() string { return e.String() + ": " + e.Cause.Error() }

// Unwrap returns the cause.
func (e *RecordError) Unwrap() error { return e.Cause }

// A record is a run before it is parsed, or the reason why there is none.
type record struct {
	Place
	value  rawjson.Value
	group  string      // of a stored branch: its conversation
	format wire.Format // set if value is a list whose format is known
	err    error
}

// wrappers are the members in which logs and batch files keep a request.
var wrappers = []string{"request", "body", "request_body"}

// maxWrapping allows request.body and the like.
const maxWrapping = 3

// findBody returns the request in a record, and its format, or nil.
func findBody(value rawjson.Value, depth int) (rawjson.Value, wire.Format) {
	for _, format := range formats.All {
		if !value.Get(format.Key()).IsNull() {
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

func (r record) parse(parse parser) (*Run, *RecordError) {
	if r.err != nil {
		return nil, &RecordError{r.Place, r.err}
	}
	read := r.parseObject
	if r.value.IsArray() {
		read = r.parseList
	}
	run, err := read(parse)
	if err != nil {
		return nil, &RecordError{r.Place, err}
	}
	run.Place = r.Place
	if run.Name == "" {
		run.Name = r.String()
	}
	return run, nil
}

func (r record) parseObject(parse parser) (*Run, error) {
	body, format := findBody(r.value, 0)
	if body == nil {
		keys := make([]string, len(formats.All))
		for i, known := range formats.All {
			keys[i] = strconv.Quote(known.Key())
		}
		return nil, fmt.Errorf("a record must be a list of messages, or an object with %s", strings.Join(keys, " or "))
	}
	run, err := parseBody(parse, format, body)
	if err != nil {
		return nil, err
	}
	run.Name, run.Group = label(r.value, "id", "name", "custom_id"), label(r.value, "group")
	return run, nil
}

// parseList takes a bare list to be in the first format that can read it.
func (r record) parseList(parse parser) (*Run, error) {
	if r.value.IsEmpty() {
		return nil, errors.New("the list is empty")
	}
	candidates := formats.All
	if r.format != nil {
		candidates = []wire.Format{r.format}
	}
	var first error
	for _, format := range candidates {
		run, err := parseBody(parse, format, rawjson.Object().With(format.Key(), r.value))
		if err == nil && first != nil && !hasMeaning(run.History) {
			err = first
		}
		if err == nil {
			if run.History.HasCalls {
				run.Offer = plan.ByTool // the list leaves out the tools that the agent had
			}
			run.Group = r.group
			return run, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// hasMeaning guards against a format that takes any object for an element: the
// history must have some text, and no element that means nothing at all.
func hasMeaning(h *history.History) bool {
	hasText := func(m *history.Message) bool { return m.Text != "" }
	isBlank := func(m *history.Message) bool { return m.Frozen && len(m.Calls) == 0 && m.Text+m.Opaque+m.Key == "" }
	return slices.ContainsFunc(h.Messages, hasText) && !slices.ContainsFunc(h.Messages, isBlank)
}

// A parser reads a request body.
type parser func(wire.Format, []byte) (*wire.Request, error)

func parseBody(parse parser, format wire.Format, body []byte) (*Run, error) {
	request, err := parse(format, body)
	if err != nil {
		return nil, err
	}
	// A request that ends with the model's words offers no recall, but the
	// requests that led to it did.
	options, err := format.Options(request.Envelope, func(rawjson.Value) int { return 0 })
	if err != nil {
		return nil, err
	}
	request.Offer = options.Offer
	return &Run{Request: request}, nil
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
