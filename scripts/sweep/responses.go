package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type responses struct{}

type item struct {
	Type, Role, Name, Arguments string
	CallID                      string `json:"call_id"`
	Content, Output             content
}

func (responses) key() string  { return "input" }
func (responses) path() string { return "/responses" }

func (responses) entry(raw []byte) (*entry, error) {
	var it item
	if err := json.Unmarshal(raw, &it); err != nil {
		return nil, err
	}
	e := &entry{role: it.Role, piece: true, tokens: messageFraming}
	switch it.Type {
	case "", "message":
		if e.text = string(it.Content); it.Role == "developer" {
			e.role = system
		}
	case "function_call":
		e.role, e.calls, e.tokens = assistant, []call{{it.CallID, it.Name, it.Arguments}}, callFraming
	case "function_call_output":
		e.role, e.answers, e.text = tool, it.CallID, string(it.Output)
	default:
		return nil, fmt.Errorf("the sweep does not read items of type %q", it.Type)
	}
	return e, nil
}

func (responses) reply(said turn, promptTokens int, stream bool) string {
	var out strings.Builder
	var items []string
	sequence := 0
	event := func(kind, format string, args ...any) {
		fmt.Fprintf(&out, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n", kind, sequence, fmt.Sprintf(format, args...))
		sequence++
	}
	add := func(deltaKind, text string, shape func(id, text string) string) {
		index, id := len(items), fmt.Sprintf("item_%d_%d", promptTokens, len(items))
		event("output_item.added", `"output_index":%d,"item":%s`, index, shape(id, ""))
		for _, piece := range deltas(text) {
			event(deltaKind, `"output_index":%d,"item_id":%q,"content_index":0,"delta":%s`, index, id, quote(piece))
		}
		items = append(items, shape(id, text))
		event("output_item.done", `"output_index":%d,"item":%s`, index, items[index])
	}
	event("created", `"response":{"id":"r","object":"response","status":"in_progress","output":[]}`)
	if said.text != "" {
		add("output_text.delta", said.text, func(id, text string) string {
			return fmt.Sprintf(`{"type":"message","id":%q,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, id, quote(text))
		})
	}
	for _, c := range said.calls {
		add("function_call_arguments.delta", c.arguments, func(id, text string) string {
			return fmt.Sprintf(`{"type":"function_call","id":%q,"call_id":%s,"name":%s,"arguments":%s}`, id, quote(c.id), quote(c.name), quote(text))
		})
	}
	whole := fmt.Sprintf(`{"id":"r","object":"response","status":"completed","output":[%s],"usage":{"input_tokens":%d,"output_tokens":1}}`,
		strings.Join(items, ","), promptTokens)
	if !stream {
		return whole
	}
	event("completed", `"response":%s`, whole)
	return out.String()
}

type response struct{ Output []item }

func (r response) turn() turn {
	var t turn
	for _, it := range r.Output {
		if t.text += string(it.Content); it.Type == "function_call" {
			t.calls = append(t.calls, call{it.CallID, it.Name, it.Arguments})
		}
	}
	return t
}

func (responses) heard(reply string, stream bool) (turn, error) {
	var done response
	if !stream {
		err := json.Unmarshal([]byte(reply), &done)
		return done.turn(), err
	}
	var text string
	for _, data := range eventData(reply) {
		var event struct {
			Type, Delta string
			Item        item
			Response    response
		}
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			return turn{}, err
		}
		switch event.Type {
		case "response.output_text.delta":
			text += event.Delta
		case "response.output_item.done":
			done.Output = append(done.Output, event.Item)
		case "response.completed":
			if t := event.Response.turn(); t.equal(done.turn()) && t.text == text {
				return t, nil
			}
			return turn{}, errors.New("the completed response differs from its events")
		}
	}
	return turn{}, errors.New("the stream has no response.completed")
}
