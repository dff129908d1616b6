package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// An entry is a message or an item, as the sweep itself reads it.
type entry struct {
	raw     string
	role    string // system, user, assistant or tool
	answers string // the id of a call
	piece   bool   // it forms one turn with the assistant's entries beside it
	tokens  int
	turn
}

// A turn is what the model says.
type turn struct {
	text  string
	calls []call
}

type call struct{ id, name, arguments string }

// recallable returns the text that a recall must give back.
func (t turn) recallable() string {
	var lines []string
	if t.text != "" {
		lines = append(lines, t.text)
	}
	for _, c := range t.calls {
		lines = append(lines, c.name+"("+c.arguments+")")
	}
	return strings.Join(lines, "\n")
}

// A prompt is a request as the sweep itself reads it.
type prompt struct {
	entries []*entry
	fields  map[string]string // the other members, as they were spelt
	fixed   int               // tokens outside the entries
}

func (p prompt) tokens() int {
	total := p.fixed
	for _, e := range p.entries {
		total += e.tokens
	}
	return total
}

// What a chat template adds, by OpenAI's published rule.
const messageFraming, callFraming, replyFraming = 4, 3, 3

var o200k = sync.OnceValue(func() *tiktoken.Tiktoken {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding, err := tiktoken.GetEncoding("o200k_base")
	if err != nil {
		panic(err) // the ranks are embedded
	}
	return encoding
})

// A reader reads the requests of one run. It counts with tiktoken-go, which is
// slow, so it remembers what it has seen.
type reader struct {
	dialect dialect
	entries map[string]*entry
	counts  map[string]int
}

func newReader(d dialect) *reader {
	return &reader{dialect: d, entries: map[string]*entry{}, counts: map[string]int{}}
}

func (r *reader) count(text string) int {
	total := 0
	for text != "" {
		piece := text[:pieceEnd(text)]
		count, known := r.counts[piece]
		if !known {
			count = len(o200k().EncodeOrdinary(piece))
			r.counts[piece] = count
		}
		total, text = total+count, text[len(piece):]
	}
	return total
}

// pieceEnd finds a line break before an ASCII letter. No token spans one, and
// stubs, digests and chunks repeat such pieces of the messages.
func pieceEnd(text string) int {
	for i := 1; i < len(text); i++ {
		if c := text[i] | 0x20; text[i-1] == '\n' && 'a' <= c && c <= 'z' {
			return i
		}
	}
	return len(text)
}

func (r *reader) read(body string) (prompt, error) {
	p := prompt{fields: map[string]string{}, fixed: replyFraming}
	decoder := jsontext.NewDecoder(strings.NewReader(body), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return p, errors.New("the body is no object")
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return p, err
		}
		name := token.String()
		if name == r.dialect.key() {
			if p.entries, err = r.readEntries(decoder); err != nil {
				return p, err
			}
			continue
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return p, err
		}
		p.fields[name] = string(value)
	}
	if tools := jsontext.Value(p.fields["tools"]); tools.Format() == nil && tools.Kind() == '[' && len(tools) > len("[]") {
		p.fixed += r.count(string(tools))
	}
	var instructions string
	if json.Unmarshal([]byte(p.fields["instructions"]), &instructions) == nil && instructions != "" {
		p.fixed += messageFraming + r.count(instructions)
	}
	return p, nil
}

func (r *reader) readEntries(decoder *jsontext.Decoder) ([]*entry, error) {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, errors.New("the history is no list")
	}
	var entries []*entry
	for decoder.PeekKind() != ']' {
		raw, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		e, err := r.entry(raw)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", len(entries), err)
		}
		entries = append(entries, e)
	}
	_, err := decoder.ReadToken()
	return entries, err
}

// entry returns the same pointer for the same bytes.
func (r *reader) entry(raw []byte) (*entry, error) {
	if known := r.entries[string(raw)]; known != nil {
		return known, nil
	}
	e, err := r.dialect.entry(raw)
	if err != nil {
		return nil, err
	}
	e.raw, e.tokens = string(raw), e.tokens+r.count(e.text)
	for _, c := range e.calls {
		e.tokens += r.count(c.name) + r.count(c.arguments)
	}
	r.entries[e.raw] = e
	return e, nil
}

// content is a string, null or a list of text parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(c))
	}
	var parts []struct{ Text *string }
	if err := json.Unmarshal(raw, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Text == nil {
			return errors.New("the sweep reads only text parts")
		}
		texts[i] = *part.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}
