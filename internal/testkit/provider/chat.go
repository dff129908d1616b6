package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Chat is Chat Completions.
type Chat struct{}

type chatFunction struct {
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments"`
}

type chatSignature struct {
	Google struct {
		Signature string `json:"thought_signature"`
	} `json:"google"`
}

type chatCall struct {
	Index    *int          `json:"index,omitzero"`
	ID       string        `json:"id,omitzero"`
	Type     string        `json:"type,omitzero"`
	Function chatFunction  `json:"function"`
	Extra    chatSignature `json:"extra_content,omitzero"`
}

type chatMessage struct {
	Role      string          `json:"role,omitzero"`
	Content   json.RawMessage `json:"content,omitzero"`
	Reasoning string          `json:"reasoning_content,omitzero"`
	Calls     []chatCall      `json:"tool_calls,omitzero"`
	CallID    string          `json:"tool_call_id,omitzero"`
}

// Name implements Dialect.
func (Chat) Name() string { return "chat" }

// Path implements Dialect.
func (Chat) Path() string { return "/chat/completions" }

func toChat(m Message) chatMessage {
	out := chatMessage{Role: m.Role, Content: encode(m.Text), Reasoning: m.Reasoning, CallID: m.CallID}
	switch {
	case m.Image != "":
		out.Content = fmt.Appendf(nil, `[{"type":"text","text":%s},{"type":"image_url","image_url":{"url":%s}}]`, out.Content, encode(m.Image))
	case m.Text == "" && len(m.Calls) > 0:
		out.Content = []byte("null")
	case m.Parts:
		out.Content = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, out.Content)
	}
	for _, call := range m.Calls {
		made := chatCall{ID: call.ID, Type: "function", Function: chatFunction{call.Name, call.Arguments}}
		made.Extra.Google.Signature = call.Signature
		out.Calls = append(out.Calls, made)
	}
	return out
}

func (m chatMessage) plain() Message {
	out := Message{Role: m.Role, Reasoning: m.Reasoning, CallID: m.CallID}
	out.Text, out.Image = contentText(m.Content)
	for _, call := range m.Calls {
		out.Calls = append(out.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Signature: call.Extra.Google.Signature})
	}
	return out
}

type chatTool struct {
	Type     string     `json:"type"`
	Function Definition `json:"function"`
}

// Encode implements Dialect.
func (Chat) Encode(p Prompt) []byte {
	return envelope(p, "messages", each(p.Messages, toChat), func(tool Definition) chatTool { return chatTool{"function", tool} })
}

func (Chat) decode(r *Request) error {
	var messages []chatMessage
	err := r.open("messages", nil)
	if err == nil {
		messages, err = decodeEach[chatMessage](r.Elements)
	}
	r.Messages = each(messages, chatMessage.plain)
	readTools(r, func(tool chatTool) Definition { return tool.Function })
	return err
}

func (Chat) check(r *Request) error { return cmp.Or(r.Valid(), r.checkThoughtSignatures()) }

// Render implements Dialect.
func (Chat) Render(reply Reply, id string, stream bool) []byte {
	message, finish := toChat(reply.message()), "stop"
	if len(reply.Calls) > 0 {
		finish = "tool_calls"
	}
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d%s}`,
		reply.PromptTokens, reply.outputTokens(), reply.PromptTokens+reply.outputTokens(), reply.Cached.details("prompt"))
	if !stream {
		return fmt.Appendf(nil, `{"id":%q,"object":"chat.completion","created":1,"model":%s,"vendor":1.50,"choices":[{"index":0,"message":%s,"finish_reason":%q}],"usage":%s}`,
			id, reply.model(), encode(message), finish, usage)
	}
	var out []byte
	chunk := func(rest string) {
		out = fmt.Appendf(out, "data: {\"id\":%q,\"object\":\"chat.completion.chunk\",\"created\":1,\"model\":%s,\"vendor\":1.50,%s}\n\n", id, reply.model(), rest)
	}
	delta := func(m chatMessage) {
		chunk(fmt.Sprintf(`"choices":[{"index":0,"delta":%s,"finish_reason":null}]`, encode(m)))
	}
	delta(chatMessage{Role: "assistant"})
	for _, piece := range pieces(reply.Reasoning) {
		delta(chatMessage{Reasoning: piece})
	}
	for _, piece := range pieces(reply.Text) {
		delta(chatMessage{Content: encode(piece)})
	}
	for i, call := range message.Calls {
		arguments := call.Function.Arguments
		call.Index, call.Function.Arguments = &i, ""
		delta(chatMessage{Calls: []chatCall{call}})
		for _, piece := range pieces(arguments) {
			delta(chatMessage{Calls: []chatCall{{Index: &i, Function: chatFunction{Arguments: piece}}}})
		}
	}
	chunk(fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, finish))
	chunk(`"choices":[],"usage":` + usage)
	return append(out, "data: [DONE]\n\n"...)
}

type chatReply struct {
	ID      string
	Choices []struct {
		Message, Delta chatMessage
		Finish         string `json:"finish_reason"`
	}
	Usage struct {
		Prompt int `json:"prompt_tokens"`
	}
	Error  *APIError
	Winnow Report
}

// Assemble implements Dialect.
func (Chat) Assemble(body []byte, stream bool) (Answer, error) {
	answer := Answer{Message: Message{Role: "assistant"}}
	chunks := []string{string(body), "[DONE]"}
	if stream {
		chunks, answer.Comments = events(body)
	}
	roles, finishes := 0, 0
	for i, data := range chunks {
		if data == "[DONE]" && i == len(chunks)-1 && finishes == 1 && roles == 1 {
			return answer, nil
		}
		var chunk chatReply
		if err := decode([]byte(data), &chunk); err != nil {
			return answer, fmt.Errorf("event %q after %d roles and %d finish reasons: %w", data, roles, finishes, err)
		}
		if chunk.Error != nil {
			return answer, chunk.Error
		}
		if answer.ID = cmp.Or(answer.ID, chunk.ID); chunk.ID != "" && chunk.ID != answer.ID {
			return answer, fmt.Errorf("the id changes from %q to %q", answer.ID, chunk.ID)
		}
		answer.PromptTokens += chunk.Usage.Prompt
		answer.Report = cmp.Or(chunk.Winnow, answer.Report)
		for _, choice := range chunk.Choices {
			piece := choice.Message
			if stream {
				piece = choice.Delta
			}
			if err := answer.addDelta(piece, finishes > 0); err != nil {
				return answer, err
			}
			if piece.Role != "" {
				roles++
			}
			if choice.Finish != "" {
				finishes++
			}
		}
	}
	return answer, errors.New("the stream has no [DONE]")
}

func (a *Answer) addDelta(delta chatMessage, finished bool) error {
	piece := delta.plain()
	if finished && (piece.Text != "" || len(piece.Calls) > 0) {
		return errors.New("content follows the finish reason")
	}
	a.Text, a.Reasoning = a.Text+piece.Text, a.Reasoning+piece.Reasoning
	for i, call := range piece.Calls {
		switch index := delta.Calls[i].Index; {
		case index == nil || *index == len(a.Calls):
			a.Calls = append(slices.Clip(a.Calls), call)
		case *index > len(a.Calls):
			return fmt.Errorf("call index %d follows %d calls", *index, len(a.Calls))
		default:
			own := &a.Calls[*index]
			own.Name, own.Arguments, own.Signature = own.Name+call.Name, own.Arguments+call.Arguments, own.Signature+call.Signature
		}
	}
	return nil
}
