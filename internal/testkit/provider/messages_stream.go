package provider

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
)

// A messagesReply is a reply, and holds a stream of one to what the SDKs rely on.
type messagesReply struct {
	ID, Role string
	Content  []block
	Stop     string `json:"stop_reason"`
	Usage    messagesUsage
	Error    *APIError
	Winnow   Report

	open  *block // the block that has started and not stopped
	input string // its input so far
}

type messagesEvent struct {
	Type    string
	Index   int
	Message messagesReply
	Block   block `json:"content_block"`
	Delta   struct {
		Type, Text, Thinking, Signature string
		JSON                            string `json:"partial_json"`
		Stop                            string `json:"stop_reason"`
	}
	Usage  messagesUsage
	Error  *APIError
	Winnow Report
}

func (m *messagesReply) readStream(body []byte) (comments int, err error) {
	data, comments := events(body)
	for i, text := range data {
		var event messagesEvent
		if err := decode([]byte(text), &event); err != nil {
			return comments, err
		}
		if !bytes.Contains(body, fmt.Appendf(nil, "event: %s\ndata: %s", event.Type, text)) {
			return comments, fmt.Errorf("the event %s is not named for its type", text)
		}
		if err := m.take(event); err != nil {
			return comments, fmt.Errorf("event %s: %w", text, err)
		}
		m.Winnow = cmp.Or(event.Winnow, m.Winnow)
		if event.Type == "message_stop" && i == len(data)-1 {
			return comments, nil
		}
	}
	return comments, errors.New("the stream does not end with message_stop")
}

func (m *messagesReply) take(event messagesEvent) error {
	inBlock := event.Type == "content_block_delta" || event.Type == "content_block_stop"
	switch {
	case event.Error != nil:
		return event.Error
	case event.Type == "ping":
	case (m.Role == "") != (event.Type == "message_start"):
		return errors.New("message_start must come first, and once")
	case event.Type == "message_start":
		*m = event.Message
	case inBlock != (m.open != nil), m.Stop != "" && event.Type != "message_stop":
		return errors.New("it is out of order")
	case event.Type == "message_delta":
		// Counts are cumulative, and Claude Code ignores those that come with no input.
		m.Stop = event.Delta.Stop
		if event.Usage.Input > 0 {
			m.Usage = event.Usage
		}
	case event.Type == "message_stop":
	case event.Index != len(m.Content):
		return errors.New("the index is out of step")
	case event.Type == "content_block_start":
		m.open, m.input = &event.Block, ""
	case event.Type == "content_block_stop":
		if m.input != "" {
			m.open.Input = []byte(m.input)
		}
		m.Content, m.open = append(m.Content, *m.open), nil
	default:
		return m.takeDelta(event)
	}
	return nil
}

func (m *messagesReply) takeDelta(event messagesEvent) error {
	switch delta, b := event.Delta, m.open; {
	case delta.Type == "text_delta" && b.Text != nil:
		*b.Text += delta.Text
	case delta.Type == "thinking_delta" && b.Thinking != nil:
		*b.Thinking += delta.Thinking
	case delta.Type == "signature_delta" && b.Thinking != nil:
		b.Signature = delta.Signature
	case delta.Type == "input_json_delta" && b.Input != nil:
		m.input += delta.JSON
	case delta.Type != "citations_delta" && delta.Type != "compaction_delta":
		return fmt.Errorf("the open block is %s", b.Type)
	}
	return nil
}
