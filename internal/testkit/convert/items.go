package convert

import (
	"encoding/json"
	"fmt"
)

type item struct {
	Type      string  `json:"type"`
	Role      string  `json:"role,omitempty"`
	Content   []part  `json:"content,omitempty"`
	CallID    string  `json:"call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments *string `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`
}

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Items turns a Chat Completions run into a Responses request.
func Items(body []byte) ([]byte, error) {
	fields, messages, err := parse(body)
	if err != nil {
		return nil, err
	}
	items := make([]item, 0, len(messages))
	for i, m := range messages {
		text, err := m.text()
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		switch {
		case m.Role == "tool":
			items = append(items, item{Type: "function_call_output", CallID: m.ToolCallID, Output: &text})
		case m.Role != "assistant":
			items = append(items, item{Type: "message", Role: m.Role, Content: []part{{"input_text", text}}})
		case text != "" || len(m.ToolCalls) == 0:
			items = append(items, item{Type: "message", Role: m.Role, Content: []part{{"output_text", text}}})
		}
		for _, call := range m.ToolCalls {
			items = append(items, item{
				Type: "function_call", CallID: call.ID, Name: call.Function.Name, Arguments: &call.Function.Arguments,
			})
		}
	}
	delete(fields, "messages")
	fields["input"] = encode(items)
	if err := flattenTools(fields); err != nil {
		return nil, err
	}
	return encode(fields), nil
}

// flattenTools lifts each definition out of its "function" field.
func flattenTools(fields record) error {
	var tools []struct{ Function record }
	if raw := fields["tools"]; raw != nil {
		if err := json.Unmarshal(raw, &tools); err != nil {
			return fmt.Errorf("reading the tools: %w", err)
		}
	}
	delete(fields, "tools")
	var flat []record
	for i, tool := range tools {
		if tool.Function == nil {
			return fmt.Errorf("tool %d is no function", i+1)
		}
		tool.Function["type"] = encode("function")
		flat = append(flat, tool.Function)
	}
	if flat != nil {
		fields["tools"] = encode(flat)
	}
	return nil
}
