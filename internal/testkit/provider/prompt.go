// Package provider is both ends of an LLM API: a strict client, and an upstream
// that checks each request and answers with a scripted model. The tests, the
// measuring commands and the demo put winnow between the two.
//
// It reads and writes the wire formats with code of its own, so that a fault in
// winnow's cannot hide itself. The demo links it, so it must not import testing.
package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"winnow/internal/base/bounded"
	"winnow/internal/tokens"
)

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
	// check returns why a provider would refuse a request.
	check(*Request) error
}

// Dialects is every format that winnow manages.
var Dialects = []Dialect{Chat{}, Responses{}, Messages{}, Gemini{}}

// Spoken is every format that this package speaks.
var Spoken = []Dialect{Chat{}, Responses{}, Messages{}, Gemini{}}

// A Call is a tool call.
type Call struct {
	ID, Name, Arguments string
	Signature           string // as Gemini gives it; Chat Completions only
	// In Responses only:
	Namespace string
	Custom    bool // the arguments are free text
}

// A Message is a message of Chat Completions, or what stands for one in another format.
type Message struct {
	Role      string
	Text      string
	Calls     []Call
	CallID    string
	Reasoning string
	Signature string // of the reasoning, in Messages, in Gemini and from GPT-6.2; with none, it is bound to nothing
	Image     string // a URL
	Parts     bool   // send the content as a list of parts
}

func (m Message) fromOperator() bool { return m.Role == "system" || m.Role == "developer" }

// A Definition describes a tool.
type Definition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	Parameters  json.RawMessage `json:"parameters,omitzero"`
}

// A Prompt is a request in any format.
type Prompt struct {
	Model       string // "gpt-4o" if empty
	Messages    []Message
	Tools       []string     // their names
	Definitions []Definition // a tool without one takes any object
	Stream      bool
	Cache       string // in Messages, "5m" or "1h" marks the system prompt and the last block
	Extra       string // more members, as JSON without the braces
}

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

// WithTool returns a prompt with one more tool.
func (p Prompt) WithTool(tool Definition) Prompt {
	p.Tools, p.Definitions = append(slices.Clip(p.Tools), tool.Name), append(slices.Clip(p.Definitions), tool)
	return p
}

func (p Prompt) definition(name string) Definition {
	if at := slices.IndexFunc(p.Definitions, func(tool Definition) bool { return tool.Name == name }); at >= 0 {
		return p.Definitions[at]
	}
	return Definition{Name: name, Parameters: []byte(`{"type":"object"}`)}
}

// Alternating returns the prompt with neighbouring assistant messages as one turn.
func (p Prompt) Alternating() Prompt {
	var joined []Message
	for _, m := range p.Messages {
		if n := len(joined) - 1; n >= 0 && m.Role == "assistant" && joined[n].Role == "assistant" {
			m.Text, m.Calls = strings.TrimSpace(joined[n].Text+"\n\n"+m.Text), slices.Concat(joined[n].Calls, m.Calls)
			joined = joined[:n]
		}
		joined = append(joined, m)
	}
	p.Messages = joined
	return p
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
		if !m.fromOperator() {
			last = m
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %v have no result", open)
	}
	return nil
}

// A Request is what the upstream received.
type Request struct {
	Prompt
	Dialect Dialect // nil on other routes
	Method  string
	URI     string
	Header  http.Header
	Body    []byte
	Refusal error // why the upstream answered 400, without asking the model
	Dropped error // why the upstream left out some reasoning, without an error

	Elements []json.RawMessage // of the history
	RawTools json.RawMessage
	Previous string // previous_response_id
	Cached   Cached // what the upstream's cache made of it

	instructed bool            // the first message stands for the instructions of Responses
	declared   int             // tokens of the tools that a Responses history declares
	contents   []geminiContent // of Gemini only
	// Of Messages only:
	parts   []part
	options messagesOptions
}

// Decode reads a request's body.
func Decode(dialect Dialect, body []byte) (*Request, error) {
	r := &Request{Dialect: dialect, Body: body}
	return r, dialect.decode(r)
}

// Check returns why a provider would refuse the request.
func (r *Request) Check() error { return r.Dialect.check(r) }

// Tokens counts the request by OpenAI's published rule, with the least that an
// image can cost. It is never more than winnow's count should be.
func (r *Request) Tokens() int {
	total := 3
	for _, p := range r.parts {
		total += p.tokens
	}
	if r.parts != nil {
		return total
	}
	total += count(string(r.RawTools)) + r.declared
	for _, m := range r.Messages {
		total += m.tokens()
	}
	return total
}

func (m Message) tokens() int {
	total := 3 + count(m.Text)
	for _, call := range m.Calls {
		total += count(call.Name) + count(call.Arguments)
	}
	if m.Image != "" {
		total += 85
	}
	return total
}

// counts spares counting a history again at each of its steps.
var counts = bounded.New[string, int](16 << 20)

func count(text string) int {
	total, known := counts.Get(text)
	if !known {
		total = tokens.O200k().Count(text)
		counts.Put(text, total, len(text))
	}
	return total
}
