package endpoint

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"

	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/gemini"
)

func writeGoogleError(w http.ResponseWriter, failure *apierror.Error) {
	failure.WriteAs(w, gemini.Format{}.ErrorBody(failure))
}

// googleFraming returns the framing that a URL asks Google for.
func googleFraming(target *url.URL) Framing {
	if query := target.Query(); query.Get("alt") == "sse" || query.Get("$alt") == "sse" {
		return googleSSE{}
	}
	return jsonArray{}
}

// googleSSE is server-sent events as Google's SDKs read them. Those SDKs fail on an SSE
// comment. They recognise an error only in the form that Google sends: as bare JSON,
// with no "data:" before it.
type googleSSE struct{ SSE }

// Events implements Framing.
func (g googleSSE) Events(body io.Reader) func() (wire.Event, error) {
	next := g.SSE.Events(body)
	return func() (wire.Event, error) {
		event, err := next()
		if bare := bytes.TrimSpace(event.Raw); bytes.HasPrefix(bare, []byte("{")) {
			event.Data = bare
		}
		if err == nil && !bytes.HasSuffix(event.Raw, []byte("\n")) && rawjson.Check(event.Data) != nil {
			return wire.Event{}, errTorn
		}
		return event, err
	}
}

// Append implements Framing. It writes no blank line after an error, on purpose. An SDK
// that overlooks the error then fails on the unfinished event, and does not report
// success.
func (g googleSSE) Append(dst []byte, event wire.Event, before int) []byte {
	switch {
	case len(event.Data) == 0:
		return append(dst, '\n')
	case event.Kind == wire.Fatal:
		return append(append(append(dst, '\n'), event.Data.Compact()...), '\n')
	}
	return g.SSE.Append(dst, event, before)
}

// jsonArray is a stream that is one JSON array, whose elements are its events.
type jsonArray struct{}

// ContentType implements Framing.
func (jsonArray) ContentType() string { return "application/json" }

// Events implements Framing. An element's Raw begins with the bracket or comma
// before it. The closing bracket is an event without data.
func (jsonArray) Events(body io.Reader) func() (wire.Event, error) {
	var cutter arrayCutter
	scanner := newScanner(body, cutter.cut)
	return func() (wire.Event, error) {
		if !scanner.Scan() {
			return wire.Event{}, whyStopped(scanner)
		}
		event := wire.Event{Raw: scanner.Bytes()}
		if start := bytes.IndexByte(event.Raw, '{'); start >= 0 {
			event.Data = event.Raw[start:]
		}
		return event, nil
	}
}

// An arrayCutter finds the end of an element. It remembers how far it has looked,
// because a large element arrives in many pieces.
type arrayCutter struct {
	searched int
	// depth is the number of braces that are open.
	depth    int
	inString bool
	// opened and closed say whether the array's two brackets have been seen.
	opened, closed bool
}

// cut is a bufio.SplitFunc.
func (c *arrayCutter) cut(data []byte, atEOF bool) (int, []byte, error) {
	for ; c.searched < len(data); c.searched++ {
		switch b := data[c.searched]; {
		case c.inString && b == '\\':
			c.searched++
		case c.depth > 0 && b == '"':
			c.inString = !c.inString
		case c.inString, b == ' ', b == '\n', b == '\r', b == '\t':
		case b == '{' && c.opened && !c.closed:
			c.depth++
		case b == '}' && c.depth == 1:
			return c.take(data[:c.searched+1])
		case b == '}' && c.depth > 1:
			c.depth--
		case c.depth > 0, b == ',' && c.opened && !c.closed:
		case b == '[' && !c.opened:
			c.opened = true
		case b == ']' && c.opened && !c.closed:
			c.closed = true
		default:
			return 0, nil, errors.New("the stream is not a JSON array of objects")
		}
	}
	switch {
	case atEOF && !c.closed:
		return 0, nil, errTorn
	case c.closed && len(data) > 0:
		return c.take(data)
	}
	return 0, nil, nil
}

func (c *arrayCutter) take(event []byte) (int, []byte, error) {
	c.searched, c.depth = 0, 0
	return len(event), event, nil
}

// Append implements Framing.
func (jsonArray) Append(dst []byte, event wire.Event, before int) []byte {
	switch {
	case len(event.Data) == 0:
		return append(dst, '\n')
	case before == 0:
		return append(append(dst, '['), event.Data...)
	}
	return append(append(dst, ",\r\n"...), event.Data...)
}

// End implements Framing.
func (jsonArray) End(dst []byte, before int) []byte {
	if before == 0 {
		dst = append(dst, '[')
	}
	return append(dst, ']')
}
