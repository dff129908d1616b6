package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

const (
	byteOrderMark = "\xef\xbb\xbf"
	space         = " \t\r\n"
)

// A splitter cuts a stream into records: the JSON values at its top level, or
// the elements of a list of records. It holds one record at a time.
type splitter struct {
	source   io.Reader
	isRecord func(value []byte) bool

	buffer []byte // read and not yet consumed
	end    error  // why the source gave no more
	line   int    // of buffer[0]
	indent int    // bytes consumed since the last line break
	inList bool
}

func newSplitter(source io.Reader, isRecord func([]byte) bool) *splitter {
	return &splitter{source: source, isRecord: isRecord, line: 1}
}

// next returns a record, which the caller may keep, and the line on which it
// begins. After an error other than io.EOF it can be called again, and resumes
// at the next line that looks like the start of a record.
func (s *splitter) next() (record []byte, line int, err error) {
	for {
		s.skipSeparators()
		line = s.line
		if len(s.buffer) == 0 {
			return nil, line, s.finish()
		}
		if !s.inList && s.buffer[0] == '[' && s.listsRecords() {
			s.consume(1)
			s.inList = true
			continue
		}
		size, err := s.valueAt(0)
		if err != nil {
			s.resume()
			return nil, line, err
		}
		record = bytes.Clone(s.buffer[:size])
		s.consume(size)
		return record, line, nil
	}
}

// finish says why the stream has ended, once; after that it gives io.EOF.
func (s *splitter) finish() error {
	err := s.end
	if errors.Is(err, io.EOF) && s.inList {
		err = errors.New("the list of records is never closed")
	}
	s.end, s.inList = io.EOF, false
	return err
}

func (s *splitter) skipSeparators() {
	for s.has(1) {
		switch c := s.buffer[0]; {
		case c == ',', strings.IndexByte(space, c) >= 0:
			s.consume(1)
		case c == ']' && s.inList:
			s.consume(1)
			s.inList = false
		case s.has(len(byteOrderMark)) && bytes.HasPrefix(s.buffer, []byte(byteOrderMark)):
			s.consume(len(byteOrderMark)) // joined files keep their marks
		default:
			return
		}
	}
}

// listsRecords tells a list of records from a bare list of messages by its
// first element. If that is broken and has a line of its own, the list is
// entered, so that the records after it are not lost.
func (s *splitter) listsRecords() bool {
	start := 1
	for s.has(start+1) && strings.IndexByte(space, s.buffer[start]) >= 0 {
		start++
	}
	size, err := s.valueAt(start)
	if err != nil {
		return s.has(start+1) && s.buffer[start] == '{' && bytes.IndexByte(s.buffer[:start], '\n') >= 0
	}
	return s.isRecord(s.buffer[start : start+size])
}

// valueAt returns the size of the JSON value that begins at an offset.
func (s *splitter) valueAt(offset int) (int, error) {
	decoder := jsontext.NewDecoder(&lookahead{splitter: s, offset: offset}, lenient...)
	err := decoder.SkipValue()
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return int(decoder.InputOffset()), nil
	case !errors.As(err, &syntax), errors.Is(err, io.ErrUnexpectedEOF):
		return 0, errors.New("the record is cut short")
	}
	before := s.buffer[:min(offset+int(syntax.ByteOffset), len(s.buffer))]
	if breaks := bytes.Count(before, []byte("\n")); breaks > 0 {
		return 0, fmt.Errorf("invalid JSON, noticed on line %d: %w", s.line+breaks, syntax.Err)
	}
	return 0, fmt.Errorf("invalid JSON at byte %d of the line: %w", s.indent+len(before)+1, syntax.Err)
}

// resume skips a broken record: all up to the next line on which an object or
// a list opens no further in than the broken one did.
func (s *splitter) resume() {
	indent := s.indent
	for s.consume(1); s.has(1); s.consume(1) {
		if s.indent > 0 {
			continue
		}
		for s.has(1) && (s.buffer[0] == ' ' || s.buffer[0] == '\t') {
			s.consume(1)
		}
		if !s.has(1) {
			break
		}
		if c := s.buffer[0]; s.indent <= indent && (c == '{' || c == '[') {
			return
		}
	}
	s.inList = false // its closing bracket may have been skipped
}

// has reads until the buffer holds size bytes, and reports whether it does.
func (s *splitter) has(size int) bool {
	for len(s.buffer) < size && s.end == nil {
		if len(s.buffer) == cap(s.buffer) {
			s.buffer = append(make([]byte, 0, max(2*len(s.buffer), 256<<10)), s.buffer...)
		}
		var n int
		n, s.end = s.source.Read(s.buffer[len(s.buffer):cap(s.buffer)])
		s.buffer = s.buffer[:len(s.buffer)+n]
	}
	return len(s.buffer) >= size
}

func (s *splitter) consume(size int) {
	consumed := s.buffer[:size]
	s.buffer = s.buffer[size:]
	s.indent += size
	if last := bytes.LastIndexByte(consumed, '\n'); last >= 0 {
		s.line += bytes.Count(consumed, []byte("\n"))
		s.indent = size - last - 1
	}
}

// A lookahead reads a splitter's stream without consuming it.
type lookahead struct {
	*splitter
	offset int
}

func (l *lookahead) Read(p []byte) (int, error) {
	if !l.has(l.offset + 1) {
		return 0, io.EOF
	}
	n := copy(p, l.buffer[l.offset:])
	l.offset += n
	return n, nil
}
