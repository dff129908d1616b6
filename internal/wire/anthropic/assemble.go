package anthropic

import (
	"bytes"
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/wire"
)

// A piece is one message of a view, with the role of its author.
type piece struct {
	wire.Part
	role history.Role
}

func (p piece) fromUser() bool { return p.role == history.User || p.role == history.Tool }

// Assemble implements wire.Writer.
func (f Format) Assemble(prompt wire.Prompt) history.Body {
	messages := make([]wire.Part, 0, len(prompt.Parts))
	parts := prompt.Parts
	for ; len(parts) > 0 && parts[0].Of != nil && parts[0].Of.Ignored; parts = parts[1:] {
		if m := parts[0].Of; m.Part == 0 {
			messages = append(messages, wire.Part{Raw: unmark(m.Element.Raw), Of: m})
		}
	}

	envelope, pieces := prompt.Envelope, arrange(parts)
	if prompt.RecallTools {
		envelope, pieces = offerTools(prompt, pieces)
	}
	placeMarkers(prompt, pieces)

	for len(pieces) > 0 {
		n := 1
		for n < len(pieces) && shareMessage(pieces[n-1], pieces[n]) {
			n++
		}
		messages, pieces = append(messages, wire.Part{Raw: merge(pieces[:n]), Of: pieces[0].Of}), pieces[n:]
	}

	if prompt.NoCalls {
		envelope = envelope.With("tool_choice", rawjson.Value(`{"type":"none"}`))
	}
	if prompt.Departs {
		envelope = rawjson.Index(envelope.Without("fallback_credit_token"))
		if resumption := envelope.Get("resumption"); resumption.IsObject() {
			envelope = envelope.With("resumption", resumption.Without("token"))
		}
	}
	return wire.Render(f, envelope, messages)
}

// arrange sorts the messages between two turns of the model into the order that the API
// demands: results, then the user's words, then system messages. A client's own history is
// in that order, but a view from which turns were removed may not be.
func arrange(parts []wire.Part) []piece {
	pieces := make([]piece, len(parts))
	for i, part := range parts {
		pieces[i] = piece{part, roleOf(part)}
	}
	rank := [...]int{history.Tool: 0, history.User: 1, history.Operator: 2, history.Model: 0}
	for rest := pieces; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(p piece) bool { return p.role == history.Model })
		if end < 0 {
			end = len(rest)
		}
		slices.SortStableFunc(rest[:end], func(a, b piece) int { return rank[a.role] - rank[b.role] })
		rest = rest[min(end+1, len(rest)):]
	}
	return pieces
}

func roleOf(part wire.Part) history.Role {
	if part.Of != nil {
		return part.Of.Role
	}
	return roleIn(part.Raw)
}

func roleIn(message rawjson.Value) history.Role {
	if blocks := message.Get("content").Elements(); len(blocks) > 0 && kindOf(blocks[0]) == "tool_result" {
		return history.Tool
	}
	// The role was checked when the message was parsed.
	role, _ := wire.ReadRole(message.Get("role"))
	return role
}

// shareMessage reports whether two neighbouring pieces go in one user message. Tools'
// results and a user's words usually share a message. The two pieces stay apart if the
// client itself sent them as two consecutive messages.
func shareMessage(a, b piece) bool {
	apart := a.Of != nil && b.Of != nil && b.Of.Part == 0 && b.At == a.At+1
	return a.fromUser() && b.fromUser() && !apart
}

// merge joins pieces into one message. If the pieces together make up one whole message that
// the client sent, and none is edited, merge returns the client's own bytes.
func merge(pieces []piece) rawjson.Value {
	first := pieces[0]
	if first.Of == nil || first.Of.Element == nil || len(first.Of.Element.Parts) == 1 {
		if len(pieces) == 1 {
			return first.Raw
		}
		return withBlocksOf(first.Raw, pieces)
	}
	element := first.Of.Element
	if slices.EqualFunc(pieces, element.Parts, func(p piece, m *history.Message) bool { return bytes.Equal(p.Raw, m.Raw) }) {
		return element.Raw
	}
	return withBlocksOf(element.Raw, pieces)
}

func withBlocksOf(message rawjson.Value, pieces []piece) rawjson.Value {
	var blocks []rawjson.Value
	for _, p := range pieces {
		blocks = append(blocks, asBlocks(p.Raw.Get("content"))...)
	}
	return message.With("content", rawjson.Array(blocks...))
}
