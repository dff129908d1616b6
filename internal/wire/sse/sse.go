// Package sse reads and writes server-sent events.
package sse

import (
	"bytes"
	"errors"
)

// MaxEvent is the size of the largest event that a Parser accepts.
const MaxEvent = 64 << 20

// ErrTooLarge reports an event over MaxEvent.
var ErrTooLarge = errors.New("a stream event is larger than 64 MiB")

// An Event is valid only until the handler that received it returns.
type Event struct {
	Raw  []byte // as it came, with its blank line
	Name []byte
	Data []byte // nil in a comment
}

// A Parser turns the pieces of a stream, cut anywhere, into events. The zero
// value is ready for use.
type Parser struct {
	pending   []byte // the event so far
	lineStart int    // of the unfinished line in pending
	afterCR   bool   // a line feed that comes next belongs to the last line
	started   bool
}

// Feed takes the next piece and calls handle for each event that it completes.
func (p *Parser) Feed(piece []byte, handle func(Event)) error {
	for len(piece) > 0 {
		if p.afterCR && piece[0] == '\n' {
			if len(p.pending) > 0 {
				p.pending = append(p.pending, '\n')
				p.lineStart++
			}
			p.afterCR, piece = false, piece[1:]
			continue
		}
		p.afterCR = false
		end := lineEnd(piece)
		if end < 0 {
			p.pending = append(p.pending, piece...)
			break
		}
		blank := end == 0 && p.lineStart == len(p.pending)
		p.afterCR = piece[end] == '\r'
		p.pending, piece = append(p.pending, piece[:end+1]...), piece[end+1:]
		p.lineStart = len(p.pending)
		if blank {
			if p.afterCR {
				// Some clients know only CRLF, whose second byte may not be here yet.
				p.pending = append(p.pending, '\n')
			}
			p.emit(handle)
		}
	}
	if len(p.pending) > MaxEvent {
		*p = Parser{}
		return ErrTooLarge
	}
	return nil
}

// Flush handles a last event that lacks its blank line.
func (p *Parser) Flush(handle func(Event)) {
	if len(p.pending) > 0 {
		p.pending = append(bytes.TrimRight(p.pending, "\r\n"), "\n\n"...)
		p.emit(handle)
	}
}

// Partial reports whether the stream so far ends inside an event.
func (p *Parser) Partial() bool { return len(p.pending) > 0 }

func lineEnd(text []byte) int { return bytes.IndexAny(text, "\r\n") }

func (p *Parser) emit(handle func(Event)) {
	event := Event{Raw: p.pending}
	if !p.started {
		event.Raw, p.started = bytes.TrimPrefix(event.Raw, []byte("\ufeff")), true
	}
	for rest := event.Raw; len(rest) > 0; {
		end := lineEnd(rest)
		field, value, _ := bytes.Cut(rest[:end], []byte(":"))
		value, rest = bytes.TrimPrefix(value, []byte(" ")), rest[end+1:]
		switch string(field) {
		case "event":
			event.Name = value
		case "data":
			if event.Data == nil {
				// Clipped, so that a second line is appended to a copy.
				event.Data = value[:len(value):len(value)]
			} else {
				event.Data = append(append(event.Data, '\n'), value...)
			}
		}
	}
	handle(event)
	p.pending, p.lineStart = p.pending[:0], 0
}

// Append appends an event to dst. The name may be empty. The data is JSON, so
// a line break in it is only white space.
func Append(dst []byte, name string, data []byte) []byte {
	if name != "" {
		dst = append(append(append(dst, "event: "...), name...), '\n')
	}
	dst = append(dst, "data: "...)
	for end := lineEnd(data); end >= 0; end = lineEnd(data) {
		dst, data = append(dst, data[:end]...), data[end+1:]
	}
	return append(append(dst, data...), "\n\n"...)
}
