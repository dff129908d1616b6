package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// A Question asks for one JSON object.
type Question struct {
	Purpose string // as in [Call]
	System  string // describes the object; OpenAI needs the word "JSON" in it
	User    string
	// Needs is a key that the object must have, or empty. It tells an answer
	// of "nothing found" from an answer to some other question.
	Needs string
	// Schema is the object's JSON Schema, or empty. Small models keep to nothing else.
	Schema string
}

// Ask decodes the model's answer into answer, a pointer to a struct. It does
// not retry, except with a plainer response_format when the endpoint refuses one.
// It gives [ErrNotConfigured], [ErrMalformed], a [*StatusError] or a fault of
// the network.
func (c *Client) Ask(ctx context.Context, q Question, answer any) (err error) {
	if !c.CanChat() {
		return ErrNotConfigured
	}
	formats := []*openai.ChatCompletionResponseFormat{
		{Type: openai.ChatCompletionResponseFormatTypeJSONSchema, JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "answer", Schema: json.RawMessage(q.Schema)}},
		{Type: openai.ChatCompletionResponseFormatTypeJSONObject},
		nil,
	}
	first := c.refusedFormats.Load()
	if q.Schema == "" {
		first = max(first, 1)
	}
	// Servers word their refusal in too many ways to match, so try and see.
	for i := first; int(i) < len(formats); i++ {
		err = c.ask(ctx, q, formats[i], answer)
		if i > first && (err == nil || errors.Is(err, ErrMalformed)) {
			c.refusedFormats.Store(i)
		}
		if !RefusedInput(err) {
			break
		}
	}
	return err
}

func (c *Client) ask(ctx context.Context, q Question, format *openai.ChatCompletionResponseFormat, answer any) error {
	return c.call(ctx, q.Purpose, c.chat, func(ctx context.Context) (openai.Usage, error) {
		// No temperature and no max_tokens: reasoning models refuse both.
		reply, err := c.api.Load().CreateChatCompletion(ctx, openai.ChatCompletionRequest{
			Model: c.chat, ResponseFormat: format,
			Messages: []openai.ChatCompletionMessage{
				{Role: openai.ChatMessageRoleSystem, Content: q.System},
				{Role: openai.ChatMessageRoleUser, Content: q.User},
			},
		})
		if err != nil {
			return reply.Usage, err
		}
		if len(reply.Choices) == 0 {
			return reply.Usage, fmt.Errorf("%w: it has no choices", ErrMalformed)
		}
		err = decode(reply.Choices[0].Message.Content, q.Needs, answer)
		if err != nil && reply.Choices[0].FinishReason == openai.FinishReasonLength {
			err = fmt.Errorf("%w: it was cut off at the model's output limit", ErrMalformed)
		}
		return reply.Usage, err
	})
}

// maxFalseStarts bounds the work on a reply that is mostly braces.
const maxFalseStarts = 32

// decode finds the object among reasoning, prose and code fences. Its errors
// quote nothing, as they are logged and the reply holds users' words.
func decode(reply, needs string, answer any) error {
	if !strings.HasPrefix(strings.TrimSpace(reply), "{") {
		if _, after, ok := strings.Cut(reply, "</think>"); ok {
			reply = after
		}
	}
	if strings.Count(reply, ",") > chatReply.values {
		return fmt.Errorf("%w: it has over %d values", ErrMalformed, chatReply.values)
	}
	for range maxFalseStarts {
		start := strings.IndexByte(reply, '{')
		if start < 0 {
			break
		}
		reply = reply[start:]
		decoder := json.NewDecoder(strings.NewReader(reply))
		var fields map[string]json.RawMessage
		err := decoder.Decode(&fields)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			reply = reply[max(syntax.Offset-1, 1):]
			continue
		} else if err != nil {
			break // unfinished: an object inside it is only a part of the answer
		}
		object := reply[:decoder.InputOffset()]
		if _, ok := fields[needs]; !ok && needs != "" {
			reply = reply[len(object):]
			continue
		}
		if json.Unmarshal([]byte(object), answer) != nil {
			return fmt.Errorf("%w: a field has the wrong type", ErrMalformed)
		}
		return nil
	}
	return fmt.Errorf("%w: it does not hold the JSON object that was asked for", ErrMalformed)
}
