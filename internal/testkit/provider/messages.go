package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Messages is Anthropic's Messages API.
type Messages struct{}

// Name implements Dialect.
func (Messages) Name() string { return "anthropic" }

// Path implements Dialect.
func (Messages) Path() string { return "/messages" }

type block struct {
	Type      string          `json:"type"`
	Text      *string         `json:"text,omitzero"`
	Thinking  *string         `json:"thinking,omitzero"`
	Signature string          `json:"signature,omitzero"`
	ID        string          `json:"id,omitzero"`
	Name      string          `json:"name,omitzero"`
	Input     json.RawMessage `json:"input,omitzero"`
	CallID    string          `json:"tool_use_id,omitzero"`
	Content   json.RawMessage `json:"content,omitzero"`
	Source    *source         `json:"source,omitzero"`
	Marker    *marker         `json:"cache_control,omitzero"`
	Tool      *messagesTool   `json:"tool,omitzero"` // that a tool_addition loads
}

type source struct {
	Type  string `json:"type"`
	URL   string `json:"url,omitzero"`
	Media string `json:"media_type,omitzero"`
	Data  string `json:"data,omitzero"`
}

func (s *source) url() string { return cmp.Or(s.URL, "data:"+s.Media+";base64,"+s.Data) }

type marker struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitzero"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	Schema      json.RawMessage `json:"input_schema,omitzero"`
}

func toBlocks(m Message) (blocks []block) {
	if m.Reasoning != "" {
		blocks = append(blocks, block{Type: "thinking", Thinking: &m.Reasoning, Signature: cmp.Or(m.Signature, unbound)})
	}
	if m.Text != "" || len(m.Calls) == 0 && m.Image == "" {
		blocks = append(blocks, block{Type: "text", Text: &m.Text})
	}
	if media, data, inline := strings.Cut(strings.TrimPrefix(m.Image, "data:"), ";base64,"); inline {
		blocks = append(blocks, block{Type: "image", Source: &source{Type: "base64", Media: media, Data: data}})
	} else if m.Image != "" {
		blocks = append(blocks, block{Type: "image", Source: &source{Type: "url", URL: m.Image}})
	}
	for _, call := range m.Calls {
		blocks = append(blocks, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: asObject(call.Arguments)})
	}
	if m.Role != "tool" {
		return blocks
	}
	content := encode(m.Text)
	if m.Image != "" || m.Parts && m.Text != "" {
		content = encode(blocks)
	}
	return []block{{Type: "tool_result", CallID: m.CallID, Content: content}}
}

// add takes a block that is no result into a message. Of several thinking
// blocks it keeps the last.
func (m *Message) add(b block) {
	switch {
	case b.Text != nil && m.Text != "" && m.Role != "assistant":
		m.Text += "\n" + *b.Text
	case b.Text != nil:
		m.Text += *b.Text
	case b.Thinking != nil:
		m.Reasoning, m.Signature = *b.Thinking, b.Signature
	case b.Type == "tool_use":
		m.Calls = append(slices.Clip(m.Calls), Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
	case b.Type == "image" && b.Source != nil:
		m.Image = b.Source.url()
	}
}

const defaultMaxTokens = `"max_tokens":1024`

// Encode implements Dialect. As Claude Code does, it puts a user's words beside
// the results before them, and spells a lone text as a string once it has no marker.
func (Messages) Encode(p Prompt) []byte {
	type element struct {
		role   string
		blocks []block
		list   bool
	}
	var system []block
	var elements []element
	for i, m := range p.Messages {
		switch last := len(elements) - 1; {
		case m.fromOperator() && last < 0:
			system = append(system, toBlocks(m)...)
		case m.fromOperator():
			elements = append(elements, element{"system", toBlocks(m), m.Parts})
		case m.Role == "assistant":
			elements = append(elements, element{m.Role, toBlocks(m), true})
		case last >= 0 && p.Messages[i-1].Role == "tool":
			elements[last].blocks = append(elements[last].blocks, toBlocks(m)...)
		default:
			elements = append(elements, element{"user", toBlocks(m), m.Parts})
		}
	}
	mark := func(blocks []block) {
		if p.Cache != "" && len(blocks) > 0 {
			blocks[len(blocks)-1].Marker = &marker{"ephemeral", p.Cache}
		}
	}
	mark(system)
	if len(elements) > 0 {
		mark(elements[len(elements)-1].blocks)
	}
	var members []string
	if !strings.Contains(p.Extra, `"max_tokens":`) {
		members = append(members, defaultMaxTokens)
	}
	if len(system) > 0 {
		members = append(members, `"system":`+string(encode(system)))
	}
	p.Extra = strings.TrimSuffix(strings.Join(append(members, p.Extra), ","), ",")
	spell := func(e element) (spelt struct {
		Role    string `json:"role"`
		Content any    `json:"content"`
	}) {
		spelt.Role, spelt.Content = e.role, e.blocks
		if only := e.blocks[0]; len(e.blocks) == 1 && only.Text != nil && only.Marker == nil && !e.list {
			spelt.Content = only.Text
		}
		return spelt
	}
	return envelope(p, "messages", each(elements, spell), func(tool Definition) messagesTool {
		return messagesTool{tool.Name, tool.Description, tool.Parameters}
	})
}

func (Messages) decode(r *Request) error {
	var system json.RawMessage
	if err := r.open("messages", map[string]*json.RawMessage{"system": &system}); err != nil {
		return err
	}
	readTools(r, func(tool messagesTool) Definition { return Definition{tool.Name, tool.Description, tool.Schema} })
	if err := decode([]byte("{"+r.Extra+"}"), &r.options); err != nil {
		return err
	}
	if r.options.MaxTokens == 1024 {
		r.Extra = strings.TrimPrefix(strings.TrimPrefix(r.Extra, defaultMaxTokens), ",")
	}
	if err := r.readParts(system); err != nil {
		return err
	}
	for i, p := range r.parts {
		last := len(r.Messages) - 1
		switch {
		case p.role == inTools, p.Type == "tool_addition":
			continue
		case p.Type == "tool_result":
			r.Messages = append(r.Messages, p.result)
			continue
		case last < 0 || r.Messages[last].Role != p.role || p.role != "assistant" && p.element != r.parts[i-1].element:
			r.Messages = append(r.Messages, Message{Role: strings.TrimSuffix(p.role, " prompt")})
		}
		r.Messages[len(r.Messages)-1].add(p.block)
	}
	return nil
}

type messagesUsage struct {
	Input  int `json:"input_tokens"`
	Read   int `json:"cache_read_input_tokens"`
	Write  int `json:"cache_creation_input_tokens"`
	Output int `json:"output_tokens"`
}

// Render implements Dialect.
func (Messages) Render(reply Reply, id string, stream bool) []byte {
	blocks, stop := toBlocks(reply.message()), "end_turn"
	if len(reply.Calls) > 0 {
		stop = "tool_use"
	}
	message := func(content []block, stop *string, output int) string {
		c := reply.Cached
		return fmt.Sprintf(`{"id":%q,"type":"message","role":"assistant","model":%s,"vendor":1.50,"content":%s,"stop_reason":%s,"stop_sequence":null,`+
			`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,`+
			`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},"output_tokens":%d}}`,
			id, reply.model(), encode(content), encode(stop), reply.PromptTokens-c.Read-c.Write, c.Read, c.Write, c.Write-c.WriteHour, c.WriteHour, output)
	}
	if !stream {
		return []byte(message(blocks, &stop, reply.outputTokens()))
	}
	var out []byte
	event := func(kind, format string, values ...any) {
		out = fmt.Appendf(out, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(format, values...))
	}
	event("message_start", `,"message":%s`, message(nil, nil, 1))
	event("ping", "")
	for i, b := range blocks {
		opened, kind, member, text := b, "input_json", "partial_json", string(b.Input)
		switch {
		case b.Text != nil:
			opened.Text, kind, member, text = new(""), "text", "text", *b.Text
		case b.Thinking != nil:
			opened.Thinking, opened.Signature, kind, member, text = new(""), "", "thinking", "thinking", *b.Thinking
		default:
			opened.Input = []byte("{}")
		}
		event("content_block_start", `,"index":%d,"content_block":%s`, i, encode(opened))
		for _, piece := range pieces(text) {
			event("content_block_delta", `,"index":%d,"delta":{"type":"%s_delta",%q:%s}`, i, kind, member, encode(piece))
		}
		if b.Signature != "" {
			event("content_block_delta", `,"index":%d,"delta":{"type":"signature_delta","signature":%q}`, i, b.Signature)
		}
		event("content_block_stop", `,"index":%d`, i)
	}
	event("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`, stop, reply.outputTokens())
	event("message_stop", "")
	return out
}

// Assemble implements Dialect.
func (Messages) Assemble(body []byte, stream bool) (Answer, error) {
	var whole messagesReply
	var err error
	answer := Answer{Message: Message{Role: "assistant"}}
	if stream {
		answer.Comments, err = whole.readStream(body)
	} else {
		err = decode(body, &whole)
	}
	for _, b := range whole.Content {
		answer.add(b)
	}
	answer.ID, answer.Report = whole.ID, whole.Winnow
	answer.PromptTokens = whole.Usage.Input + whole.Usage.Read + whole.Usage.Write
	switch {
	case err != nil:
	case whole.Error != nil:
		err = whole.Error
	case whole.Stop == "" || whole.Stop == "tool_use" && len(answer.Calls) == 0 || whole.Stop == "end_turn" && len(answer.Calls) > 0:
		err = fmt.Errorf("the stop reason is %q, with %d calls", whole.Stop, len(answer.Calls))
	case whole.Role != "assistant":
		err = errors.New("the reply is not the assistant's")
	}
	return answer, err
}
