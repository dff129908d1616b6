package contract

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 32

// A node is a JSON value. Its cell holds a scalar; null has an empty one.
type node struct {
	cell
	key      string        // in its parent object
	kind     jsontext.Kind // '{', '[' or a scalar's
	children []node
}

// A CSV heading may begin with a bracket too: "[id],name".
var jsonStart = regexp.MustCompile(`^\s*(?:(?://[^\n]*|/\*(?s:.*?)\*/)\s*)*(?:\{|\[\s*(?:[\[\]{"'/\d-]|null|true|false|$))`)

func looksLikeJSON(text string) bool { return jsonStart.MatchString(text[:min(len(text), 1<<14)]) }

type jsonParser struct {
	data    *Data
	text    []byte
	decoder *jsontext.Decoder
	counted int64 // the offset up to which line is right
	line    int32
}

// parseJSON returns the values of a file; JSON Lines has several.
func (d *Data) parseJSON(name, text string) ([]node, error) {
	strict, forgiven := standardJSON(text)
	if forgiven {
		d.notes.add("%s: not strict JSON; comments and trailing commas were skipped, and NaN and Infinity count as empty", name)
	}
	p := jsonParser{data: d, text: strict, decoder: jsontext.NewDecoder(bytes.NewReader(strict)), line: 1}
	var values []node
	for {
		value, err := p.value(0)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, fmt.Errorf("line %d is not valid JSON: %w", p.lineAt(syntax.ByteOffset), syntax.Err)
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

func (p *jsonParser) lineAt(offset int64) int32 {
	if offset = min(offset, int64(len(p.text))); offset > p.counted {
		p.line += int32(bytes.Count(p.text[p.counted:offset], []byte("\n"))) //nolint:gosec // files are far below 2 GB
		p.counted = offset
	}
	return p.line
}

func (p *jsonParser) value(depth int) (node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return node{}, err
	}
	n := node{kind: token.Kind(), cell: cell{line: p.lineAt(p.decoder.InputOffset())}}
	switch n.kind {
	case '"':
		n.text, n.origin = strings.TrimSpace(token.String()), jsonString
	case '0':
		n.text, n.origin = token.String(), jsonNumber
	case 't', 'f':
		n.text, n.origin = token.String(), jsonBoolean
	case '{', '[':
		if depth == maxDepth {
			return n, fmt.Errorf("line %d is nested over %d deep", n.line, maxDepth)
		}
		if n.children, err = p.children(n.kind, depth); err != nil {
			return n, err
		}
	}
	return n, p.data.spend(2) // a node takes about two cells' room
}

func (p *jsonParser) children(parent jsontext.Kind, depth int) (children []node, err error) {
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var key string
		if parent == '{' {
			token, err := p.decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			key = token.String()
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		child.key = key
		children = append(children, child)
	}
	_, err = p.decoder.ReadToken()
	return children, err
}

// standardJSON undoes what editors and Python add to JSON, keeping its lines.
func standardJSON(text string) (strict []byte, forgiven bool) {
	strict = make([]byte, 0, len(text))
	comma := -1 // the place of a comma that no value has followed yet
	for text != "" {
		size := 1
		switch c := text[0]; {
		case c == '"':
			for size < len(text) && text[size] != '"' {
				if text[size] == '\\' {
					size++
				}
				size++
			}
			size = min(size+1, len(text))
			strict, comma = append(strict, text[:size]...), -1
		case c == '/' && commentSize(text) > 0:
			size, forgiven = commentSize(text), true
			strict = append(strict, " "+strings.Repeat("\n", strings.Count(text[:size], "\n"))...)
		case notFiniteSize(text) > 0:
			size, forgiven = notFiniteSize(text), true
			strict, comma = append(strict, "null"...), -1
		case c == ' ', c == '\n', c == '\t':
			strict = append(strict, c)
		case c == ',':
			strict, comma = append(strict, c), len(strict)
		default:
			if (c == ']' || c == '}') && comma >= 0 {
				strict[comma], forgiven = ' ', true
			}
			strict, comma = append(strict, c), -1
		}
		text = text[size:]
	}
	return strict, forgiven
}

func commentSize(text string) int {
	for _, marks := range [][2]string{{"//", "\n"}, {"/*", "*/"}} {
		if rest, ok := strings.CutPrefix(text, marks[0]); ok {
			_, after, _ := strings.Cut(rest, marks[1])
			return len(text) - len(after)
		}
	}
	return 0
}

func notFiniteSize(text string) int {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if strings.HasPrefix(text, word) {
			return len(word)
		}
	}
	return 0
}
