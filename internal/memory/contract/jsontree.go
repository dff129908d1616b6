package contract

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/jsonc"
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
	if err := d.spend(2 * countValues(strict)); err != nil { // a node takes about two cells' room
		return nil, err
	}
	p := jsonParser{text: strict, decoder: jsontext.NewDecoder(bytes.NewReader(strict)), line: 1}
	var values []node
	for {
		value, err := p.value(0, 0)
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

// countValues counts up to the first fault, and stops once there are too many.
func countValues(text []byte) (count int) {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true)); count <= maxCells; {
		within, read := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		if isName := within == '{' && read%2 == 0; !isName && token.Kind() != ']' {
			count++
		}
	}
	return count
}

func (p *jsonParser) lineAt(offset int64) int32 {
	if offset = min(offset, int64(len(p.text))); offset > p.counted {
		p.line += int32(bytes.Count(p.text[p.counted:offset], []byte("\n"))) //nolint:gosec // files are far below 2 GB
		p.counted = offset
	}
	return p.line
}

// value reads what lies within so many objects and lists, whose keys take path bytes.
func (p *jsonParser) value(depth, path int) (node, error) {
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
		if n.children, err = p.children(n.kind, depth, path); err != nil {
			return n, err
		}
	}
	return n, nil
}

func (p *jsonParser) children(parent jsontext.Kind, depth, path int) (children []node, err error) {
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var key string
		if parent == '{' {
			token, err := p.decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			key = token.String()
		}
		if path+len(key) > maxName {
			return nil, fmt.Errorf("line %d: %w", p.lineAt(p.decoder.InputOffset()), errLongName)
		}
		child, err := p.value(depth+1, path+len(key))
		if err != nil {
			return nil, err
		}
		child.key = key
		children = append(children, child)
	}
	_, err = p.decoder.ReadToken()
	return children, err
}

// notFinite matches strings too, so as to pass over what is in them.
var notFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity`)

// standardJSON undoes what editors and Python add to JSON, keeping its lines.
func standardJSON(text string) (strict []byte, forgiven bool) {
	strict = jsonc.ToJSON([]byte(text))
	if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
		strict = notFinite.ReplaceAllFunc(strict, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return []byte("null")
		})
	}
	return strict, string(strict) != text
}
