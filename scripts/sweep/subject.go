package main

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

// A subject is a run in the form in which it is sent.
type subject struct {
	name     string
	format   wire.Format
	envelope rawjson.Value
	whole    prompt
	ids      []string // winnow's, since they are what its stubs must show
	reader   *reader
}

func newSubject(name string, format wire.Format, body []byte) (*subject, error) {
	d := dialects[format.Name()]
	if d == nil {
		return nil, fmt.Errorf("the sweep does not speak %s", format.Name())
	}
	// A model whose tokenizer is known, so that no ratio is learnt.
	body = rawjson.Value(body).WithText("model", "gpt-4o").With("stream", rawjson.Value("false"))
	request, err := wire.Parser{}.Parse(format, body)
	if err != nil {
		return nil, err
	}
	s := &subject{name: name, format: format, envelope: request.Envelope, reader: newReader(d)}
	for i := range request.History.Messages {
		s.ids = append(s.ids, request.History.ID(i))
	}
	s.whole, err = s.reader.read(string(body))
	return s, err
}

// request returns the request that holds the first entries, and its body.
func (s *subject) request(entries int, stream bool) (prompt, string) {
	envelope := s.envelope.With("stream", rawjson.Value(strconv.FormatBool(stream)))
	p, _ := s.reader.read(string(envelope)) // it has been read before
	p.entries = s.whole.entries[:entries]
	start, end := envelope.Find(s.format.Key())
	pieces := []string{string(envelope[:start]), "["}
	for _, e := range p.entries {
		pieces = append(pieces, e.raw, ",")
	}
	pieces[len(pieces)-1] = "]"
	return p, strings.Join(append(pieces, string(envelope[end:])), "")
}

// conversation names the run under one row of the results.
func (s *subject) conversation(row string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.name+row)))
}
