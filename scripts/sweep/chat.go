package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type chat struct{}

type chatMessage struct {
	Role       string
	Name       string
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		Index    int
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (m chatMessage) turn() turn {
	t := turn{text: string(m.Content)}
	for _, c := range m.ToolCalls {
		t.calls = append(t.calls, call{c.ID, c.Function.Name, c.Function.Arguments})
	}
	return t
}

func (chat) key() string  { return "messages" }
func (chat) path() string { return "/chat/completions" }

func (chat) entry(raw []byte) (*entry, error) {
	var m chatMessage
	if err := json.Unmarshal(raw, &m); err != nil {
		return nil, err
	}
	e := &entry{role: m.Role, answers: m.ToolCallID, turn: m.turn(), tokens: messageFraming + callFraming*len(m.ToolCalls)}
	if m.Name != "" {
		e.tokens += 1 + len(o200k().EncodeOrdinary(m.Name))
	}
	if m.Role == "developer" {
		e.role = system
	}
	return e, nil
}

func (chat) reply(said turn, promptTokens int, stream bool) string {
	finish := "stop"
	if len(said.calls) > 0 {
		finish = "tool_calls"
	}
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":1,"total_tokens":%d}`, promptTokens, promptTokens+1)
	if !stream {
		calls := ""
		for _, c := range said.calls {
			calls += fmt.Sprintf(`,{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quote(c.id), quote(c.name), quote(c.arguments))
		}
		if calls != "" {
			calls = `,"tool_calls":[` + calls[1:] + "]"
		}
		return fmt.Sprintf(`{"id":"r","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s%s},"finish_reason":%q}],%s}`,
			quote(said.text), calls, finish, usage)
	}
	var out strings.Builder
	chunk := func(delta, rest string) {
		fmt.Fprintf(&out, `data: {"id":"r","object":"chat.completion.chunk","choices":[{"index":0,"delta":{%s}%s}]}`+"\n\n", delta, rest)
	}
	chunk(`"role":"assistant"`, "")
	for _, piece := range deltas(said.text) {
		chunk(`"content":`+quote(piece), "")
	}
	for i, c := range said.calls {
		chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s}}]`, i, quote(c.id), quote(c.name)), "")
		for _, piece := range deltas(c.arguments) {
			chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quote(piece)), "")
		}
	}
	chunk("", `,"finish_reason":`+quote(finish))
	return out.String() + "data: [DONE]\n\n"
}

type chatReply struct {
	Choices []struct{ Message, Delta chatMessage }
}

func (chat) heard(reply string, stream bool) (turn, error) {
	var whole chatReply
	if !stream {
		if err := json.Unmarshal([]byte(reply), &whole); err != nil || len(whole.Choices) != 1 {
			return turn{}, errors.New("the reply has no single choice")
		}
		return whole.Choices[0].Message.turn(), nil
	}
	events := eventData(reply)
	if len(events) == 0 || events[len(events)-1] != "[DONE]" {
		return turn{}, errors.New("the stream does not end with [DONE]")
	}
	var t turn
	for _, data := range events[:len(events)-1] {
		var chunk chatReply
		if err := json.Unmarshal([]byte(data), &chunk); err != nil {
			return t, err
		}
		for _, choice := range chunk.Choices {
			t.text += string(choice.Delta.Content)
			for _, piece := range choice.Delta.ToolCalls {
				if piece.Index == len(t.calls) {
					t.calls = append(t.calls, call{})
				}
				if piece.Index >= len(t.calls) {
					return t, errors.New("the calls' indexes have a gap")
				}
				c := &t.calls[piece.Index]
				*c = call{c.id + piece.ID, c.name + piece.Function.Name, c.arguments + piece.Function.Arguments}
			}
		}
	}
	return t, nil
}
