package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var jsonOptions = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsonv2.MatchCaseInsensitiveNames(true))

func encode[T any](value T) []byte {
	encoded, err := jsonv2.Marshal(value, jsonOptions)
	if err != nil {
		panic(err) // only this package's own types come here
	}
	return encoded
}

func decode[T any](raw []byte, into *T) error { return jsonv2.Unmarshal(raw, into, jsonOptions) }

func decodeEach[T any](elements []json.RawMessage) ([]T, error) {
	values := make([]T, len(elements))
	for i, raw := range elements {
		if err := decode(raw, &values[i]); err != nil {
			return nil, fmt.Errorf("element %d: %w", i, err)
		}
	}
	return values, nil
}

func each[In, Out any](values []In, change func(In) Out) (changed []Out) {
	for _, value := range values {
		changed = append(changed, change(value))
	}
	return changed
}

// envelope writes what all formats have around their history.
func envelope[Element, Tool any](p Prompt, key string, history []Element, tool func(Definition) Tool) []byte {
	body := fmt.Appendf(nil, `{"model":%s,%q:%s`, encode(cmp.Or(p.Model, "gpt-4o")), key, encode(history))
	if len(p.Tools) > 0 {
		body = fmt.Appendf(body, `,"tools":%s`, encode(each(each(p.Tools, p.definition), tool)))
	}
	if p.Stream {
		body = append(body, `,"stream":true`...)
	}
	if p.Extra != "" {
		body = append(append(body, ','), p.Extra...)
	}
	return append(body, '}')
}

// open is the reverse of envelope. The members that a format knows besides are
// read into known, and all others go into Extra as they were spelt.
func (r *Request) open(key string, known map[string]*json.RawMessage) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(r.Body), jsonOptions)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("the body is no object")
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		switch {
		case err != nil:
		case name == key && value.Kind() == '"':
			r.Elements = append(r.Elements, fmt.Appendf(nil, `{"role":"user","content":%s}`, []byte(value)))
		case name == key:
			err = decode(value, &r.Elements)
		case name == "model":
			err = decode(value, &r.Model)
		case name == "stream":
			err = decode(value, &r.Stream)
		case name == "tools":
			r.RawTools = bytes.Clone(value)
		case known[name] != nil:
			*known[name] = bytes.Clone(value)
		default:
			r.Extra = strings.TrimPrefix(fmt.Sprintf("%s,%s:%s", r.Extra, encode(name), []byte(value)), ",")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func readTools[Tool any](r *Request, definition func(Tool) Definition) {
	var tools []Tool
	_ = decode(r.RawTools, &tools) // there may be none
	for _, tool := range tools {
		r.Prompt = r.WithTool(definition(tool))
	}
}

// contentText returns the text and the image of a string or a list of parts.
func contentText(content json.RawMessage) (text, image string) {
	var parts []struct {
		Text     *string
		ImageURL json.RawMessage `json:"image_url"`
		Sealed   *string         `json:"encrypted_content"` // a provider can read it, and this one seals nothing
	}
	if !bytes.HasPrefix(content, []byte("[")) || decode(content, &parts) != nil {
		_ = decode(content, &text) // anything else has no text
		return text, ""
	}
	var texts []string
	for _, part := range parts {
		var nested struct{ URL string }
		if readable := cmp.Or(part.Text, part.Sealed); readable != nil {
			texts = append(texts, *readable)
		} else if decode(part.ImageURL, &image) != nil && decode(part.ImageURL, &nested) == nil {
			image = nested.URL
		}
	}
	return strings.Join(texts, "\n"), image
}

// asObject returns a call's arguments for a format that takes only an object.
func asObject(arguments string) []byte {
	if !json.Valid([]byte(arguments)) || !strings.HasPrefix(arguments, "{") {
		return fmt.Appendf(nil, `{"input":%s}`, encode(arguments))
	}
	return []byte(arguments)
}

// pieces cuts text into the fragments of a stream. The first are short, so that
// winnow cannot tell from one of them whether the model recalls.
func pieces(text string) []string {
	runes := []rune(text)
	start := min(len(runes), 200)
	cut := slices.AppendSeq(slices.Collect(slices.Chunk(runes[:start], 4)), slices.Chunk(runes[start:], 200))
	return each(cut, func(piece []rune) string { return string(piece) })
}

// events returns the data of each event in a stream, and its comments.
func events(stream []byte) (data []string, comments int) {
	for line := range strings.Lines(string(stream)) {
		if rest, ok := strings.CutPrefix(line, "data:"); ok {
			data = append(data, strings.TrimSpace(rest))
		} else if strings.HasPrefix(line, ":") {
			comments++
		}
	}
	return data, comments
}
