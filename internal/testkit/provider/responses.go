package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	Input     *string         `json:"input,omitzero"`
	Namespace string          `json:"namespace,omitzero"`
	Status    string          `json:"status,omitzero"`
	Tools     json.RawMessage `json:"tools,omitzero"`
	Output    json.RawMessage `json:"output,omitzero"`
	Summary   json.RawMessage `json:"summary,omitzero"`
	Encrypted string          `json:"encrypted_content,omitzero"`
}

// streamed returns the text that an item's deltas add up to.
func (it item) streamed() string {
	text, _ := contentText(it.Content)
	return *cmp.Or(it.Arguments, it.Input, &text)
}

func (it item) isCall() bool { return it.Type == "function_call" || it.Type == "custom_tool_call" }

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
		sealed := strings.TrimSuffix(m.Reasoning+signedBy+m.Signature, signedBy)
		items = append(items, item{Type: "reasoning", Summary: []byte("[]"), Encrypted: sealed})
	}
	if m.Text != "" || len(m.Calls) == 0 {
		items = append(items, item{Type: "message", Role: m.Role, Content: content})
	}
	for _, call := range m.Calls {
		made := item{Type: "function_call", CallID: call.ID, Name: call.Name, Namespace: call.Namespace, Arguments: &call.Arguments}
		if call.Custom {
			made.Type, made.Input, made.Arguments = "custom_tool_call", made.Arguments, nil
		}
		items = append(items, made)
	}
	return items
}

func fromItems(items []item) ([]Message, error) {
	var messages []Message
	ids := map[string]bool{}
	for i, it := range items {
		if it.ID != "" && ids[it.ID] {
			return nil, fmt.Errorf("two items have the id %s", it.ID)
		}
		ids[it.ID] = true
		other := Message{Role: it.Role}
		other.Text, other.Image = contentText(it.Content)
		switch it.Type {
		case "additional_tools", "configuration_update":
			continue
		case "agent_message":
			other.Role = "user"
		case "function_call_output", "custom_tool_call_output":
			other.Role, other.CallID = "tool", it.CallID
			other.Text, other.Image = contentText(it.Output)
		}
		if other.Role != "" && other.Role != "assistant" {
			messages = append(messages, other)
			continue
		}
		if len(messages) == 0 || messages[len(messages)-1].Role != "assistant" {
			messages = append(messages, Message{Role: "assistant"})
		}
		m := &messages[len(messages)-1]
		reasoning, signature, _ := strings.Cut(it.Encrypted, signedBy)
		m.Text, m.Reasoning, m.Signature = m.Text+other.Text, m.Reasoning+reasoning, cmp.Or(signature, m.Signature)
		if strings.HasSuffix(it.ID, reasoned) && m.Reasoning == "" {
			return nil, fmt.Errorf("item %s was provided without its required reasoning item", it.ID)
		}
		if it.isCall() {
			m.Calls = append(m.Calls, Call{ID: it.CallID, Name: it.Name, Arguments: it.streamed(), Namespace: it.Namespace, Custom: it.Input != nil})
		}
		if it.Type == "reasoning" && (i+1 == len(items) || !items[i+1].isCall() && items[i+1].Role != "assistant") {
			return nil, fmt.Errorf("reasoning item %d lacks the item that it led to", i)
		}
	}
	return messages, nil
}

type responsesTool struct {
	Type string `json:"type"`
	Definition
	Tools []responsesTool `json:"tools,omitzero"` // of a namespace
}

func (r *Request) declare(tools []responsesTool) {
	for _, tool := range tools {
		if tool.Type != "namespace" {
			r.Prompt = r.WithTool(tool.Definition)
		}
		r.declare(tool.Tools)
	}
}

// Encode implements Dialect.
func (Responses) Encode(p Prompt) []byte {
	input := slices.Concat(each(p.Messages, toItems)...)
	return envelope(p, "input", input, func(tool Definition) responsesTool { return responsesTool{Type: "function", Definition: tool} })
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
		r.instructed = true
	}
	lists := []json.RawMessage{r.RawTools}
	for _, it := range items {
		if it.Type == "additional_tools" {
			lists, r.declared = append(lists, it.Tools), r.declared+count(string(it.Tools))
		}
	}
	for _, list := range lists {
		var tools []responsesTool
		_ = decode(list, &tools) // there may be none
		r.declare(tools)
	}
	r.Messages, err = fromItems(items)
	return err
}

func (Responses) check(r *Request) error {
	if r.Previous != "" {
		return nil // the calls that it answers are at the provider
	}
	r.Dropped = r.staleReasoning()
	return r.Valid()
}

// Render implements Dialect.
func (Responses) Render(reply Reply, id string, stream bool) []byte {
	items := toItems(reply.message())
	for i := range items {
		items[i].ID, items[i].Status = fmt.Sprintf("%s_%d", id, i), "completed"
		if i > 0 && reply.Reasoning != "" && reply.Signature != "" {
			items[i].ID += reasoned
		}
	}
	complete := fmt.Sprintf(`{"id":%q,"object":"response","created_at":1,"model":%s,"status":"completed","vendor":1.50,"output":%s,"error":null,"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d%s}}`,
		id, reply.model(), encode(items), reply.PromptTokens, reply.outputTokens(), reply.PromptTokens+reply.outputTokens(), reply.Cached.details("input"))
	if !stream {
		return []byte(complete)
	}
	var out []byte
	sequence := 0
	event := func(kind, rest string) {
		out = fmt.Appendf(out, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n", kind, sequence, rest)
		sequence++
	}
	begun := fmt.Sprintf(`"response":{"id":%q,"object":"response","created_at":1,"model":%s,"status":"in_progress","output":[]}`, id, reply.model())
	event("created", begun)
	event("in_progress", begun)
	for i, it := range items {
		at, opened := fmt.Sprintf(`"output_index":%d,"item_id":%q`, i, it.ID), it
		opened.Encrypted, opened.Status = "", "in_progress"
		kind, member, text := "", "", it.streamed()
		switch it.Type {
		case "message":
			opened.Content, kind, member, at = []byte("[]"), "output_text", "text", at+`,"content_index":0`
		case "function_call":
			opened.Arguments, kind, member = new(""), "function_call_arguments", "arguments"
		case "custom_tool_call":
			opened.Input, kind, member = new(""), "custom_tool_call_input", "input"
		}
		event("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, encode(opened)))
		if it.Type == "message" {
			event("content_part.added", at+`,"part":{"type":"output_text","text":"","annotations":[]}`)
		}
		for _, piece := range pieces(text) {
			event(kind+".delta", fmt.Sprintf(`%s,"delta":%s`, at, encode(piece)))
		}
		if kind != "" {
			event(kind+".done", fmt.Sprintf(`%s,%q:%s`, at, member, encode(text)))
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
