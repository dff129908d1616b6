package responses

import (
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

// referenceTokens is a guess at the size of the item behind an item_reference, which
// only the provider holds.
const referenceTokens = 64

// Split implements wire.Reader.
func (Format) Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error) {
	if !raw.IsObject() {
		return nil, wire.NotUnderstood("the item is not an object")
	}
	m := &history.Message{Raw: raw, Role: history.Model}
	if key := raw.Get("id").Text(); key != "" {
		m.SetRare().Key = key
	}
	var err error
	switch kind := kindOf(raw); kind {
	case "message":
		if m.Role, err = wire.ReadRole(raw.Get("role")); err == nil {
			m.Tokens = wire.MessageFraming
			err = content.Read(m, raw.Get("content"), encoding)
		}
	case "function_call", "custom_tool_call":
		call, _ := readCall(raw)
		m.Calls, m.Tokens = []history.Call{call}, wire.CallTokens(encoding, call)
	case "function_call_output", "custom_tool_call_output":
		m.Role, m.Answers, m.Tokens = history.Tool, raw.Get("call_id").Text(), wire.MessageFraming
		if content.Read(m, raw.Get("output"), encoding) != nil {
			readOther(m, kind, encoding)
		}
	case "reasoning":
		readReasoning(m, encoding)
	case "item_reference":
		m.SetRare().Opaque, m.Tokens, m.Frozen = m.Rare().Key, referenceTokens, true
	case "compaction", "compaction_summary":
		// The provider's compaction item replaces everything before it, so winnow keeps it like
		// a system message.
		m.Role, m.Frozen, m.SetRare().Opaque = history.Operator, true, raw.Get("encrypted_content").Text()
		m.Tokens, m.Summary = wire.MessageFraming+sealedTokens(m.Rare().Opaque), true
	default:
		readOther(m, kind, encoding)
	}
	if err != nil {
		return nil, err
	}
	element := m.Seal()
	interpret(m, encoding)
	m.Fragment = m.Role == history.Model
	if kindOf(raw) == "reasoning" && m.Rare().Opaque != "" {
		m.SetThinking(m.ReasoningTokens, nil)
	}
	return element, nil
}

func kindOf(item rawjson.Value) string {
	switch kind := item.Get("type").Text(); {
	case kind != "":
		return kind
	case item.Get("role") != nil:
		return "message"
	}
	// The API lets both a message and a reference omit their type.
	return "item_reference"
}

// readCall returns the call in an item, and reports whether the item is a call that the
// client must answer.
func readCall(item rawjson.Value) (history.Call, bool) {
	switch kind, id := kindOf(item), item.Get("call_id"); {
	case kind == "function_call":
		return wire.NewCall(id, item.Get("name"), item.Get("arguments")), true
	case kind == "custom_tool_call":
		return wire.NewCall(id, item.Get("name"), item.Get("input")), true
	case kind == "mcp_approval_request":
		return wire.NewCall(item.Get("id"), item.Get("name"), item.Get("arguments")), true
	case strings.HasSuffix(kind, "_call") && !id.IsEmpty() && !item.Get("execution").Is("server"):
		return wire.NewCall(id, rawjson.String(kind), substance(item).Without("type").Without("call_id")), true
	}
	return history.Call{}, false
}

// The function "substance" returns an item without the members that clients add and remove.
func substance(item rawjson.Value) rawjson.Value { return item.Without("id").Without("status") }

func readReasoning(m *history.Message, encoding *tokens.Encoding) {
	raw := rawjson.Value(m.Raw)
	m.Content = history.Plain(strings.Join(append(texts(raw.Get("summary")), texts(raw.Get("content"))...), "\n"))
	m.SetRare().Opaque, m.Frozen, m.TextTokens = raw.Get("encrypted_content").Text(), true, encoding.Count(m.Text())
	m.ReasoningTokens = max(m.TextTokens, sealedTokens(m.Rare().Opaque))
	m.Tokens = wire.CallFraming + m.ReasoningTokens
}

func texts(parts rawjson.Value) []string {
	var found []string
	for _, part := range parts.Elements() {
		if text := part.Get("text"); text.IsString() {
			found = append(found, text.Text())
		}
	}
	return found
}

// sealedTokens estimates the tokens in encrypted content. It takes the size after
// base64 decoding, subtracts the cipher's overhead, and counts four bytes to a token.
func sealedTokens(encrypted string) int { return max(len(encrypted)*3/4-650, 0) / 4 }

// readOther reads an item of a kind that has no reader of its own. The kind's name
// decides the message's role, and the item's JSON serves as its text.
func readOther(m *history.Message, kind string, encoding *tokens.Encoding) {
	item := substance(m.Raw)
	m.Frozen, m.Tokens = true, wire.MessageFraming
	if call, waits := readCall(m.Raw); waits {
		m.Calls, m.Tokens = []history.Call{call}, wire.CallTokens(encoding, call)
		return
	}
	switch {
	case kind == "additional_tools":
		m.Role = history.Operator
	case kind == "mcp_approval_response":
		m.Role, m.Answers = history.Tool, item.Get("approval_request_id").Text()
	case strings.HasSuffix(kind, "_output") && !item.Get("execution").Is("server"):
		if m.Role, m.Answers = history.Tool, item.Get("call_id").Text(); m.Answers == "" {
			m.Answers = m.Rare().Key
		}
	case !strings.HasSuffix(kind, "_call"):
		m.Follows = true
	}
	m.Pinned = item.Get("tools").IsArray() // later calls need these definitions

	// Images and encrypted content get an estimated size, and are left out of the text.
	for _, name := range []string{"output", "result", "encrypted_content"} {
		switch value := item.Get(name); {
		case value.Get("image_url") != nil, kind == "image_generation_call" && value != nil:
			m.MediaTokens += encoding.Image(value.Get("image_url").Text(), value.Get("detail").Text())
		case name == "encrypted_content":
			m.Tokens += sealedTokens(value.Text())
		default:
			continue
		}
		m.SetRare().Opaque, item = m.Rare().Opaque+string(item.Get(name)), item.Without(name)
	}
	m.Content = history.Plain(string(item.Compact()))
	m.TextTokens = encoding.Count(m.Text())
	m.Tokens += m.TextTokens + m.MediaTokens
}
