package wire

import (
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A UserShape describes a format in which one message of the user can hold parts of three
// origins: tools' results, a person's words, and notices. A notice is text that the client
// program inserts, such as a reminder.
type UserShape struct {
	// Group divides the parts by origin: a tool's result, a person's words or a notice.
	Group func(parts []rawjson.Value) [][]rawjson.Value
	// Wrap returns a message of the user that holds the parts.
	Wrap func(parts ...rawjson.Value) rawjson.Value
	// Read reads a message whose parts all have the same origin. Read must not call
	// [history.Message.Seal], which computes the message's id. Split calls Seal afterwards.
	Read func(raw rawjson.Value, parts []rawjson.Value, encoding *tokens.Encoding) *history.Message
}

// Split divides one of the client's user messages into one message for each origin, so that
// each new message can be evicted separately.
func (s UserShape) Split(raw rawjson.Value, parts []rawjson.Value, encoding *tokens.Encoding) *history.Element {
	var groups [][]rawjson.Value
	if len(parts) > 1 {
		groups = s.Group(parts)
	}
	if len(groups) < 2 {
		return s.Read(raw, parts, encoding).Seal()
	}
	messages := make([]*history.Message, len(groups))
	for i, group := range groups {
		messages[i] = s.Read(s.Wrap(group...), group, encoding)
		messages[i].Seal()
	}
	return history.NewElement(raw, messages)
}
