// Package convert rewrites recorded Chat Completions runs in another agent
// style or wire format, so that one run can be measured in each. The product
// never uses it: winnow does not translate requests.
package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A record is a request body. Fields that a conversion does not know survive.
type record map[string]json.RawMessage

type message struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCalls  []toolCall      `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func parse(body []byte) (record, []message, error) {
	var fields record
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, nil, fmt.Errorf("reading the run: %w", err)
	}
	if fields["messages"] == nil {
		return nil, nil, errors.New("the run is not in Chat Completions form")
	}
	var messages []message
	if err := json.Unmarshal(fields["messages"], &messages); err != nil {
		return nil, nil, fmt.Errorf("reading the messages: %w", err)
	}
	return fields, messages, nil
}

// text returns the content, its parts joined by newlines.
func (m message) text() (string, error) {
	var text string
	if m.Content == nil || json.Unmarshal(m.Content, &text) == nil {
		return text, nil
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(m.Content, &parts); err != nil {
		return "", fmt.Errorf("reading content: %w", err)
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Type != "text" {
			return "", fmt.Errorf("cannot convert content of type %q", part.Type)
		}
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n"), nil
}

// encode writes <, > and & as they are, as a model does in its arguments.
func encode[T any](value T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only strings, and JSON that has been parsed, come here
	}
	return json.RawMessage(strings.TrimSuffix(out.String(), "\n"))
}
