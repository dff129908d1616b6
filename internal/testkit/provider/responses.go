package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Responses is the Responses API.
type Responses struct{}

type item struct {
	Type      string          `json:"type,omitzero"`
	ID        string          `json:"id,omitzero"`
	Role      string          `json:"role,omitzero"`
	Content   json.RawMessage `json:"content,omitzero"`
	CallID    string          `json:"call_id,omitzero"`
	Name      string          `json:"name,omitzero"`
	Arguments *string         `json:"arguments,omitzero"`
	Output    json.RawMessage `json:"output,omitzero"`
	Summary   json.RawMessage `json:"summary,omitzero"`
	Encrypted string          `json:"encrypted_content,omitzero"`
}

// Name implements Dialect.
func (Responses) Name() string { return "responses" }

// Path implements Dialect.
func (Responses) Path() string { return "/responses" }

func toItems(m Message) []item {
	content := json.RawMessage(encode(m.Text))
	switch {
	case m.Role == "assistant":
		content = fmt.Appendf(nil, `[{"type":"output_text","text":%s,"annotations":[]}]`, content)
	case m.Image != "":
		content = fmt.Appendf(nil, `[{"type":"input_text","text":%s},{"type":"input_image","image_url":%s}]`, content, encode(m.Image))
	case m.Parts:
		content = fmt.Appendf(nil, `[{"type":"input_text","text":%s}]`, content)
	}
	if m.Role == "tool" {
		return []item{{Type: "function_call_output", CallID: m.CallID, Output: content}}
	}
	var items []item
	if m.Reasoning != "" {
		items = append(items, item{Type: "reasoning", Summary: []byte("[]"), Encrypted: m.Reasoning})
	}
	if m.Text != "" || len(m.Calls) == 0 {
		items = append(items, item{Type: "message", Role: m.Role, Content: content})
	}
	for _, call := range m.Calls {
		items = append(items, item{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: &call.Arguments})
	}
	return items
}

func fromItems(items []item) ([]Message, error) {
	var messages []Message
	for i, it := range items {
		if it.Type == "function_call_output" || it.Role != "" && it.Role != "assistant" {
			m := Message{Role: it.Role}
			if m.Text, m.Image = contentText(it.Content); it.Role == "" {
				m.Role, m.CallID = "tool", it.CallID
				m.Text, m.Image = contentText(it.Output)
			}
			messages = append(messages, m)
			continue
		}
		if len(messages) == 0 || messages[len(messages)-1].Role != "assistant" {
			messages = append(messages, Message{Role: "assistant"})
		}
		m := &messages[len(messages)-1]
		text, _ := contentText(it.Content)
		m.Text, m.Reasoning = m.Text+text, m.Reasoning+it.Encrypted
		if it.Type == "function_call" {
			m.Calls = append(m.Calls, Call{ID: it.CallID, Name: it.Name, Arguments: *it.Arguments})
		}
		if it.Type == "reasoning" && (i+1 == len(items) || items[i+1].Type != "function_call" && items[i+1].Role != "assistant") {
			return nil, fmt.Errorf("reasoning item %d lacks the item that it led to", i)
		}
	}
	return messages, nil
}

type responsesTool struct {
	Type string `json:"type"`
	Definition
}

// Encode implements Dialect.
func (Responses) Encode(p Prompt) []byte {
	input := slices.Concat(each(p.Messages, toItems)...)
	return envelope(p, "input", input, func(tool Definition) responsesTool { return responsesTool{"function", tool} })
}

func (Responses) decode(r *Request) error {
	var instructions, previous json.RawMessage
	if err := r.open("input", map[string]*json.RawMessage{"instructions": &instructions, "previous_response_id": &previous}); err != nil {
		return err
	}
	items, err := decodeEach[item](r.Elements)
	if err != nil {
		return err
	}
	r.Previous, _ = contentText(previous)
	if text, _ := contentText(instructions); text != "" {
		items = slices.Insert(items, 0, item{Role: "system", Content: instructions})
	}
	readTools(r, func(tool responsesTool) Definition { return tool.Definition })
	r.Messages, err = fromItems(items)
	return err
}

func (Responses) check(r *Request) error {
	if r.Previous != "" {
		return nil // the calls that it answers are at the provider
	}
	return r.Valid()
}

// Render implements Dialect.
func (Responses) Render(reply Reply, id string, stream bool) []byte {
	items := toItems(reply.message())
	for i := range items {
		items[i].ID = fmt.Sprintf("%s_%d", id, i)
	}
	complete := fmt.Sprintf(`{"id":%q,"object":"response","status":"completed","vendor":1.50,"output":%s,"error":null,"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d%s}}`,
		id, encode(items), reply.PromptTokens, reply.outputTokens(), reply.PromptTokens+reply.outputTokens(), reply.Cached.details("input"))
	if !stream {
		return []byte(complete)
	}
	var out []byte
	sequence := 0
	event := func(kind, rest string) {
		out = fmt.Appendf(out, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n", kind, sequence, rest)
		sequence++
	}
	begun := fmt.Sprintf(`"response":{"id":%q,"object":"response","status":"in_progress","output":[]}`, id)
	event("created", begun)
	event("in_progress", begun)
	for i, it := range items {
		at, opened := fmt.Sprintf(`"output_index":%d,"item_id":%q`, i, it.ID), it
		text, _ := contentText(it.Content)
		switch opened.Encrypted = ""; it.Type {
		case "message":
			opened.Content = []byte("[]")
		case "function_call":
			opened.Arguments, text = new(""), *it.Arguments
		}
		event("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, encode(opened)))
		kind := "function_call_arguments"
		if it.Type == "message" {
			kind, at = "output_text", at+`,"content_index":0`
			event("content_part.added", at+`,"part":{"type":"output_text","text":"","annotations":[]}`)
		}
		for _, piece := range pieces(text) {
			event(kind+".delta", fmt.Sprintf(`%s,"delta":%s`, at, encode(piece)))
		}
		event("output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, encode(it)))
	}
	event("completed", `"response":`+complete)
	return out
}

type response struct {
	ID     string
	Output []item
	Usage  struct {
		Input int `json:"input_tokens"`
	}
	Error  *APIError
	Winnow Report
}

func (r response) answer() (Answer, error) {
	answer := Answer{ID: r.ID, PromptTokens: r.Usage.Input, Report: r.Winnow}
	if r.Error != nil {
		return answer, r.Error
	}
	messages, err := fromItems(r.Output)
	if err != nil || len(messages) != 1 {
		return answer, errors.Join(err, fmt.Errorf("the output is %d messages", len(messages)))
	}
	answer.Message = messages[0]
	return answer, nil
}

// Assemble implements Dialect.
func (Responses) Assemble(body []byte, stream bool) (Answer, error) {
	if !stream {
		var whole response
		if err := decode(body, &whole); err != nil {
			return Answer{}, err
		}
		return whole.answer()
	}
	var assembly responseAssembly
	data, comments := events(body)
	for i, text := range data {
		var event responseEvent
		if err := decode([]byte(text), &event); err != nil {
			return Answer{}, err
		}
		if err := assembly.take(i, event); err != nil {
			return Answer{}, fmt.Errorf("event %s: %w", text, err)
		}
		if event.Type == "response.completed" && i == len(data)-1 {
			answer, err := event.Response.answer()
			answer.Comments = comments
			return answer, err
		}
	}
	return Answer{}, errors.New("the stream does not end with response.completed")
}
