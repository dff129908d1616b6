package endpoint

import (
	"bytes"
	"io"
	"strings"

	"winnow/internal/wire"
)

var byteOrderMark = []byte("\ufeff")

// SSE is the framing of server-sent events.
type SSE struct {
	// Strict means that the last event, too, must end with a blank line.
	Strict bool
}

// ContentType implements Framing.
func (SSE) ContentType() string { return "text/event-stream" }

// Events implements Framing. If a read error interrupts an event, the incomplete event
// is dropped.
func (s SSE) Events(body io.Reader) func() (wire.Event, error) {
	var cutter sseCutter
	scanner := newScanner(body, cutter.cut)
	return func() (wire.Event, error) {
		switch {
		case scanner.Scan() && (!cutter.torn || scanner.Err() == nil && !s.Strict):
			return parseSSE(scanner.Bytes()), nil
		case cutter.torn && s.Strict && scanner.Err() == nil:
			return wire.Event{}, errTorn
		}
		return wire.Event{}, whyStopped(scanner)
	}
}

// An sseCutter finds the end of an event. It remembers how far it has looked,
// because a large event arrives in many pieces.
type sseCutter struct {
	// The field "line" is the offset at which the unfinished line begins. The field
	// "searched" is the offset up to which that line is known to have no line break.
	line, searched int
	torn           bool
}

// cut is a bufio.SplitFunc. A comment between events is an event by itself,
// since some servers keep a stream alive with comments and no blank line.
func (c *sseCutter) cut(data []byte, atEOF bool) (int, []byte, error) {
	for {
		end := c.searched + lineLength(data[c.searched:])
		// A carriage return at the end of the data may be the first half of "\r\n", so wait
		// for the next byte.
		if end == len(data) || end == len(data)-1 && data[end] == '\r' && !atEOF {
			c.searched = end
			break
		}
		next := end + 1
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			next++
		}
		if end == c.line || data[0] == ':' {
			*c = sseCutter{}
			return next, data[:next], nil
		}
		c.line, c.searched = next, next
	}
	if !atEOF || len(data) == 0 {
		return 0, nil, nil
	}
	*c = sseCutter{torn: true}
	return len(data), data, nil
}

func lineLength(text []byte) int {
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

func parseSSE(raw []byte) wire.Event {
	event := wire.Event{Raw: raw}
	for rest := bytes.TrimPrefix(raw, byteOrderMark); len(rest) > 0; {
		end := lineLength(rest)
		field, value, _ := bytes.Cut(rest[:end], []byte(":"))
		value, rest = bytes.TrimPrefix(value, []byte(" ")), rest[min(end+1, len(rest)):]
		switch {
		case string(field) == "event":
			event.Name = string(value)
		case string(field) != "data":
		case event.Data == nil:
			// The slice's capacity is cut to its length, so that appending a second line makes
			// a copy and does not overwrite the stream's bytes.
			event.Data = value[:len(value):len(value)]
		default:
			event.Data = append(append(event.Data, '\n'), value...)
		}
	}
	return event
}

// Append implements Framing. The data is JSON, in which a line break is only white
// space, so Append removes the data's line breaks. An event's name is left out if it
// holds a line break.
func (SSE) Append(dst []byte, event wire.Event, _ int) []byte {
	switch {
	case len(event.Data) > 0:
	case event.Raw == nil:
		return append(dst, ": keep-alive\n\n"...)
	case event.Raw[0] == ':':
		return append(append(dst, event.Raw[:lineLength(event.Raw)]...), "\n\n"...)
	default:
		return dst
	}
	if event.Name != "" && !strings.ContainsAny(event.Name, "\r\n") {
		dst = append(append(append(dst, "event: "...), event.Name...), '\n')
	}
	dst = append(dst, "data: "...)
	for data := event.Data; len(data) > 0; {
		end := lineLength(data)
		dst, data = append(dst, data[:end]...), data[min(end+1, len(data)):]
	}
	return append(dst, "\n\n"...)
}

// End implements Framing.
func (SSE) End(dst []byte, _ int) []byte { return dst }
