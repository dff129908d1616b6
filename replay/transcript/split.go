package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"winnow/internal/base/charset"
	"winnow/internal/base/rawjson"
	"winnow/replay/transcript/agentlog"
)

const byteOrderMark = "\xef\xbb\xbf"

// What one record may hold. Parsing takes several times its bytes, and far more
// for tiny values.
const (
	maxRecordBytes  = agentlog.MaxBytes
	maxRecordValues = 2_000_000
)

// A file is given up after so many broken records in a row, or so many times a
// record's limit without one.
const (
	maxBrokenInARow = 1000
	maxGapInRecords = 4
)

var errCutShort = errors.New("the record is cut short")

// split yields the JSON values at the top level of a text, or the elements of a
// list of records. After a broken one it goes on at the next line on which an
// object or a list opens no further in than that one did.
func (s *splitter) split(name string, text io.Reader, yield func(record) bool) {
	scanner := bufio.NewScanner(fullReads{text})
	scanner.Buffer(make([]byte, 256<<10), s.limit)
	scanner.Split(s.cut)
	for broken := 0; scanner.Scan(); {
		broken++
		if s.fault == nil {
			broken = 0
		}
		if broken == maxBrokenInARow {
			yield(record{Place: Place{name, s.start}, err: fmt.Errorf("%d records in a row are broken, so the rest of the file is not read", broken)})
			return
		}
		if !yield(record{Place: Place{name, s.start}, value: bytes.Clone(scanner.Bytes()), err: s.fault}) {
			return
		}
	}
	if err := scanner.Err(); err != nil {
		yield(record{Place: Place{name, s.line}, err: err})
	} else if s.inList && !s.skipping {
		yield(record{Place: Place{name, s.line}, err: errors.New("the list of records is never closed")})
	}
}

// A splitter is a bufio.Scanner's place in a text.
type splitter struct {
	limit int // on a record's bytes

	line, column int
	midLine      bool // more than indentation has gone by
	inList       bool
	skipping     bool // the rest of a broken record
	brokenColumn int
	gap          int // bytes since the last token

	start int   // the line of the last token
	fault error // what is wrong with it
}

func (s *splitter) cut(data []byte, atEOF bool) (int, []byte, error) {
	for at := 0; ; {
		rest, size := data[at:], 1
		if s.gap > maxGapInRecords*s.limit {
			return 0, nil, fmt.Errorf("%d MiB hold no record, so the rest of the file is not read", s.gap>>20)
		}
		if len(rest) == 0 || len(rest) < len(byteOrderMark) && !atEOF {
			return at, nil, nil
		}
		c := rest[0]
		s.skipping = s.skipping && (s.midLine || s.column > s.brokenColumn || c != '{' && c != '[')
		switch {
		case s.skipping && s.midLine && c != '\n':
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			size = len(line)
		case c == ' ', c == '\t', c == '\r', c == '\n':
			size = rawjson.SkipSpace(rest, 0)
		case s.skipping, c == ',':
		case c == ']' && s.inList:
			s.inList = false
		case bytes.HasPrefix(rest, []byte(byteOrderMark)): // joined files keep theirs
			size = len(byteOrderMark)
		case c == '[' && !s.inList && listsRecords(rest):
			s.inList = true
		default:
			value, err := s.read(rest)
			if errors.Is(err, errCutShort) && len(rest) == s.limit {
				err = fmt.Errorf("the record is larger than %d MiB", s.limit>>20)
			} else if errors.Is(err, errCutShort) && !atEOF {
				return at, nil, nil
			}
			s.start, s.fault, s.skipping, s.brokenColumn = s.line, err, err != nil, s.column
			s.pass(value)
			s.gap = 0
			return at + len(value), value, nil
		}
		s.pass(rest[:size])
		at, s.gap = at+size, s.gap+size
	}
}

// read returns the value that begins the text or, with an error, its first byte.
func (s *splitter) read(text []byte) ([]byte, error) {
	value, err := firstValue(text)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax {
		value = text[:min(int(syntax.ByteOffset)+1, len(text))]
	}
	breaks, notText := bytes.Count(bytes.TrimSuffix(value, []byte("\n")), []byte("\n")), charset.Check(value, s.line)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), isSyntax && rawjson.SkipSpace(text, len(value)-1) == len(text):
		err = errCutShort
	case notText != nil && (!isSyntax || value[len(value)-1] == 0):
		err = notText
	case !isSyntax && len(value) > maxRecordValues && rawjson.CountValues(value) > maxRecordValues:
		err = fmt.Errorf("the record holds more than %d million JSON values", maxRecordValues/1_000_000)
	case !isSyntax:
		return value, nil
	case breaks > 0:
		err = fmt.Errorf("invalid JSON, noticed on line %d: %w", s.line+breaks, syntax.Err)
	default:
		err = fmt.Errorf("invalid JSON at byte %d of the line: %w", s.column+len(value), syntax.Err)
	}
	return text[:1], err
}

func (s *splitter) pass(text []byte) {
	s.line += bytes.Count(text, []byte("\n"))
	s.column += len(text)
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		text, s.column, s.midLine = text[last+1:], len(text)-last-1, false
	}
	s.midLine = s.midLine || len(bytes.TrimSpace(text)) > 0
}

func firstValue(text []byte) ([]byte, error) {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)).ReadValue()
}

// listsRecords tells a list of records from a bare list of messages by its
// first element. If that is broken and has a line of its own, the list is
// entered, so that the records after it are not lost.
func listsRecords(list []byte) bool {
	first, err := firstValue(list[1:])
	if err == nil {
		return isRecord(first) || rawjson.Value(first).Get("role") == nil && agentlog.Begins(first)
	}
	unfinished := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	return !unfinished && bytes.HasPrefix(bytes.TrimLeft(list[1:], " \t\r"), []byte("\n"))
}

// fullReads fills each buffer, since a scanner looks through all that it holds
// after every read.
type fullReads struct{ io.Reader }

func (f fullReads) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = f.Reader.Read(p[n:])
		n += more
	}
	return n, err
}
