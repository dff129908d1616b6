// Package proxytest runs a whole winnow between a strict client and a scripted
// upstream that checks every request.
//
// It reads and writes the wire formats with code of its own, so that a fault in
// winnow's cannot hide itself.
package proxytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"winnow/internal/tokens"
)

// A Call is a tool call.
type Call struct {
	ID, Name, Arguments string
	Signature           string // as Gemini gives it; Chat Completions only
}

// A Message is a message of Chat Completions, or the items that stand for one.
type Message struct {
	Role      string
	Text      string
	Calls     []Call
	CallID    string
	Reasoning string
	Image     string // a URL
	Parts     bool   // send the content as a list of parts
}

// A Prompt is a request in either format.
type Prompt struct {
	Model    string // "gpt-4o" if empty
	Messages []Message
	Tools    []string // their names
	Stream   bool
	Extra    string // more members, as JSON without the braces
}

// A Request is what the upstream received.
type Request struct {
	Prompt
	Dialect Dialect // nil on other routes
	Method  string
	URI     string
	Header  http.Header
	Body    []byte

	Elements []json.RawMessage // of the history
	RawTools json.RawMessage
	Previous string // previous_response_id
}

// A Dialect is a wire format as clients and providers speak it.
type Dialect interface {
	Name() string
	Path() string
	// Encode returns a request's body.
	Encode(Prompt) []byte
	// Render returns the body of a provider's reply.
	Render(reply Reply, id string, stream bool) []byte
	// Assemble reads a reply as a strict client does.
	Assemble(body []byte, stream bool) (Answer, error)

	decode(*Request) error
}

// Dialects is every format.
var Dialects = []Dialect{Chat{}, Responses{}}

// Last returns the last message.
func (p Prompt) Last() Message { return p.Messages[len(p.Messages)-1] }

// Text returns the text and the arguments of all messages.
func (p Prompt) Text() string {
	var text strings.Builder
	for _, m := range p.Messages {
		text.WriteString(m.Text + "\n")
		for _, call := range m.Calls {
			text.WriteString(call.Arguments + "\n")
		}
	}
	return text.String()
}

// With returns a prompt with more messages.
func (p Prompt) With(messages ...Message) Prompt {
	p.Messages = slices.Concat(p.Messages, messages)
	return p
}

// Tokens counts the request by OpenAI's published rule, with the least that an
// image can cost. It is never more than winnow's count should be.
func (r *Request) Tokens() int {
	count := tokens.O200k().Count
	total := 3 + count(string(r.RawTools))
	for _, m := range r.Messages {
		total += 3 + count(m.Text)
		for _, call := range m.Calls {
			total += count(call.Name) + count(call.Arguments)
		}
		if m.Image != "" {
			total += 85
		}
	}
	return total
}

// Valid returns why a provider would refuse the prompt.
func (p Prompt) Valid() error {
	if len(p.Tools) > 128 {
		return fmt.Errorf("%d tools", len(p.Tools))
	}
	var open []string
	last := Message{Role: "system"}
	for i, m := range p.Messages {
		at := slices.Index(open, m.CallID)
		switch {
		case m.Role == "tool" && at < 0:
			return fmt.Errorf("message %d answers no open call", i)
		case m.Role == "tool":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			return fmt.Errorf("message %d follows a call without its result", i)
		case m.Role == "assistant" && last.Role != "user" && last.Role != "tool":
			return fmt.Errorf("message %d: assistant follows %s", i, last.Role)
		}
		for _, call := range m.Calls {
			open = append(open, call.ID)
		}
		if m.Role != "system" && m.Role != "developer" {
			last = m
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %v have no result", open)
	}
	return nil
}

func encode[T any](value T) []byte {
	var buffer strings.Builder
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only this package's own types come here
	}
	return []byte(strings.TrimSuffix(buffer.String(), "\n"))
}

func envelope(p Prompt, key string, history, tools []json.RawMessage) []byte {
	model := p.Model
	if model == "" {
		model = "gpt-4o"
	}
	body := fmt.Appendf(nil, `{"model":%s,%q:%s`, encode(model), key, encode(history))
	if len(tools) > 0 {
		body = fmt.Appendf(body, `,"tools":%s`, encode(tools))
	}
	if p.Stream {
		body = append(body, `,"stream":true`...)
	}
	if p.Extra != "" {
		body = append(append(body, ','), p.Extra...)
	}
	return append(body, '}')
}

// contentText returns the text and the image of a string or a list of parts.
func contentText(content json.RawMessage) (text, image string) {
	var parts []struct {
		Text     *string         `json:"text"`
		ImageURL json.RawMessage `json:"image_url"`
	}
	if json.Unmarshal(content, &text) == nil || json.Unmarshal(content, &parts) != nil {
		return text, ""
	}
	var texts []string
	for _, part := range parts {
		var nested struct{ URL string }
		if part.Text != nil {
			texts = append(texts, *part.Text)
		} else if json.Unmarshal(part.ImageURL, &image) != nil && json.Unmarshal(part.ImageURL, &nested) == nil {
			image = nested.URL
		}
	}
	return strings.Join(texts, "\n"), image
}

// pieces cuts text into the fragments of a stream.
func pieces(text string) []string {
	var cut []string
	for piece := range slices.Chunk([]rune(text), 4) {
		cut = append(cut, string(piece))
	}
	return cut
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
