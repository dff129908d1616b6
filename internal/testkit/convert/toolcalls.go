package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const shellTool = `[{"type":"function","function":{"name":"bash","parameters":{"type":"object","properties":{"command":{"type":"string"}}}}}]`

// A command may itself hold fences, so the block runs to the last one.
var fenced = regexp.MustCompile("(?s)```\\w*[ \t]*\r?\n(.*)\n```")

// ToolCalls turns a text agent's run into that of an agent with one tool. An
// assistant message's fenced block becomes the command of a call, and the user
// message after it becomes the result. Without a block, the command is empty.
func ToolCalls(body []byte) ([]byte, error) {
	fields, messages, err := parse(body)
	if err != nil {
		return nil, err
	}
	for i, m := range messages {
		if len(m.ToolCalls) > 0 {
			return nil, errors.New("the run calls tools already")
		}
		answered := i+1 < len(messages) && messages[i+1].Role == "user"
		if m.Role != "assistant" || !answered {
			continue
		}
		text, err := m.text()
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		prose, command := splitCommand(text)
		arguments := encode(struct {
			Command string `json:"command"`
		}{command})
		id := fmt.Sprintf("call_%d", i)
		messages[i].Content = encode(prose)
		messages[i].ToolCalls = []toolCall{{ID: id, Type: "function", Function: function{"bash", string(arguments)}}}
		messages[i+1].Role, messages[i+1].ToolCallID = "tool", id
	}
	fields["messages"], fields["tools"] = encode(messages), json.RawMessage(shellTool)
	return encode(fields), nil
}

func splitCommand(text string) (prose, command string) {
	// Prose may quote code in other languages before the command.
	start := max(strings.Index(text, "```bash"), 0)
	block := fenced.FindStringSubmatchIndex(text[start:])
	if block == nil {
		return text, ""
	}
	prose = strings.TrimSpace(text[:start+block[0]] + text[start+block[1]:])
	return prose, text[start+block[2] : start+block[3]]
}
