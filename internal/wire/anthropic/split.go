package anthropic

import (
	"bytes"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

func kindOf(block rawjson.Value) string { return block.Get("type").Text() }

func isThinking(kind string) bool { return kind == "thinking" || kind == "redacted_thinking" }

// isCall and isResult also match the calls and results of tools that the provider runs.
func isCall(kind string) bool   { return strings.HasSuffix(kind, "tool_use") }
func isResult(kind string) bool { return strings.HasSuffix(kind, "tool_result") }

func textBlock(text rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"type":"text"}`).With("text", text)
}

// asBlocks returns content as a list of blocks. A client may send the same message as a
// string in one request and as a single text block in the next, depending on where it puts
// its cache marker. winnow must edit both forms in the same way.
func asBlocks(body rawjson.Value) []rawjson.Value {
	if body.IsString() && !body.IsEmpty() {
		return []rawjson.Value{textBlock(body)}
	}
	return body.Elements()
}

// blocksToRead is like [asBlocks], but returns a string as it is and does not copy it
// into a text block.
func blocksToRead(body rawjson.Value) []rawjson.Value {
	if body.IsString() && !body.IsEmpty() {
		return []rawjson.Value{body}
	}
	return body.Elements()
}

// Split implements wire.Reader.
func (Format) Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error) {
	role, err := wire.ReadRole(raw.Get("role"))
	if err != nil {
		return nil, err
	}
	body := raw.Get("content")
	blocks := blocksToRead(body)
	hasContent := body.IsArray() || body.IsString() || body.IsNull() && role == history.Operator
	if role == history.Tool || !hasContent || slices.ContainsFunc(blocks, func(b rawjson.Value) bool { return body.IsArray() && !b.IsObject() }) {
		return nil, wire.NotUnderstood("a message must have the role user, assistant or system, and its content must be text or a list of blocks")
	}
	switch role {
	case history.Model:
		return readTurn(raw, blocks, encoding).Element, nil
	case history.Operator:
		return readSystem(raw, blocks, encoding).Seal(), nil
	}
	return userShape.Split(raw, blocks, encoding), nil
}

var userShape = wire.UserShape{Group: groupByOrigin, Wrap: userMessage, Read: readUser}

func userMessage(blocks ...rawjson.Value) rawjson.Value {
	return rawjson.Value(`{"role":"user"}`).With("content", rawjson.Array(blocks...))
}

// groupByOrigin gives each result and each of the client's reminders a group of its own. The
// other blocks are a person's words, and consecutive blocks of such words form one group.
func groupByOrigin(blocks []rawjson.Value) [][]rawjson.Value {
	var groups [][]rawjson.Value
	open := false
	for _, block := range blocks {
		alone := kindOf(block) == "tool_result" || isReminder(block)
		if alone || !open {
			groups = append(groups, nil)
		}
		groups[len(groups)-1], open = append(groups[len(groups)-1], block), !alone
	}
	return groups
}

func isReminder(block rawjson.Value) bool {
	text := strings.TrimSpace(block.Get("text").Text())
	return strings.HasPrefix(text, "<system-reminder>") && strings.HasSuffix(text, "</system-reminder>")
}

func newMessage(raw rawjson.Value, role history.Role, blocks []rawjson.Value) *history.Message {
	m := &history.Message{Raw: raw, Role: role, Tokens: wire.MessageFraming}
	// A compaction block without content means that the provider's own compaction failed. The
	// block has no effect.
	m.Restarts = slices.ContainsFunc(blocks, func(b rawjson.Value) bool { return kindOf(b) == "compaction" && !b.Get("content").IsNull() })
	if bytes.Contains(raw, []byte(markerName)) {
		if markers := markersIn(blocks); len(markers) > 0 {
			m.SetRare().CacheTTL = lifetime(markers[len(markers)-1])
		}
	}
	return m
}

func readUser(raw rawjson.Value, blocks []rawjson.Value, encoding *tokens.Encoding) *history.Message {
	m := newMessage(raw, history.User, blocks)
	m.Frozen, m.Pinned = m.Restarts, m.Restarts
	if len(blocks) == 1 && kindOf(blocks[0]) == "tool_result" {
		result := blocks[0]
		m.Role, m.Answers, m.Failed = history.Tool, result.Get("tool_use_id").Text(), result.Get("is_error").IsTrue()
		blocks = blocksToRead(result.Get("content"))
		addLoads(m, blocks)
		// A result that loads tools must stay, because later calls need those tools. A result
		// with the status "running" must stay, because later results refer to the same call.
		m.Frozen = m.Rare().Loads != nil
		m.Pinned = m.Frozen || result.Get("status").Is("running")
	}
	readContent(m, blocks, encoding)
	return m
}

func readSystem(raw rawjson.Value, blocks []rawjson.Value, encoding *tokens.Encoding) *history.Message {
	m := newMessage(raw, history.Operator, blocks)
	m.Frozen = raw.Get("output_config") != nil
	for _, block := range blocks {
		m.Frozen = m.Frozen || kindOf(block) != "text"
		if kindOf(block) == "tool_addition" {
			m.SetRare().Loads = append(m.SetRare().Loads, block.Get("tool", "name").Text())
		}
	}
	// A system message that has output_config, or a block other than text, changes the
	// reasoning effort or the tools for the rest of the conversation. So the message must stay
	// in every view.
	m.Pinned = m.Frozen
	readContent(m, blocks, encoding)
	m.SetRare().Opaque += string(raw.Get("output_config").Compact())
	return m
}

// readTurn reads a message of the model, and gives it its id with [history.Message.Seal].
// The id does not depend on the message's thinking, since clients and compactions remove
// thinking.
func readTurn(raw rawjson.Value, blocks []rawjson.Value, encoding *tokens.Encoding) *history.Message {
	m := newMessage(raw, history.Model, blocks)
	m.Fragment = true
	var spoken []rawjson.Value
	thinking, unsigned, hosted := 0, 0, map[string]bool{}
	for _, block := range blocks {
		kind := kindOf(block)
		switch {
		case isThinking(kind):
			thinking += wire.ThinkingTokens(block, encoding)
			continue
		case kind == "tool_use":
			call := readCall(block)
			m.Calls, m.Tokens = append(m.Calls, call), m.Tokens+wire.CallTokens(encoding, call)
		case isCall(kind), isResult(kind):
			// The model may call a tool of the provider and a tool of the client in the same turn.
			// The provider may then run its tool only after the client has answered. That tool's
			// result comes in the model's next turn, which must stay in the same unit as the call.
			hosted[block.Get("id").Text()] = true
			m.Follows = m.Follows || isResult(kind) && !hosted[block.Get("tool_use_id").Text()]
			addLoads(m, block.Get("content", "tool_references").Elements())
			m.SetRare().Hosted += "\n" + plainText(block)
			fallthrough
		default:
			spoken = append(spoken, block)
		}
		m.Pinned = m.Pinned || m.Rare().Loads != nil || kind == "compaction" || kind == "mcp_tool_listing"
		unsigned++
	}
	readContent(m, spoken, encoding)
	m.Seal()
	if unsigned < len(blocks) {
		m.Tokens, m.ReasoningTokens = m.Tokens+thinking, thinking
		if unsigned > 0 {
			m.SetThinking(thinking, withoutThinking)
		} else {
			m.SetThinking(thinking, nil)
		}
	}
	return m
}

func withoutThinking(turn []byte) []byte {
	raw := rawjson.Value(turn)
	blocks := slices.DeleteFunc(raw.Get("content").Elements(), func(block rawjson.Value) bool { return isThinking(kindOf(block)) })
	return raw.With("content", rawjson.Array(blocks...))
}

func readCall(block rawjson.Value) history.Call {
	return wire.NewCall(block.Get("id"), block.Get("name"), block.Get("input"))
}

// addLoads records in m the deferred tools that the given blocks load.
func addLoads(m *history.Message, blocks []rawjson.Value) {
	for _, block := range blocks {
		if kindOf(block) == "tool_reference" {
			m.SetRare().Loads = append(m.SetRare().Loads, block.Get("tool_name").Text())
		}
	}
}

// readContent reads blocks into m. It treats plain-text documents and search results
// as text, so that they can be searched and quoted.
func readContent(m *history.Message, blocks []rawjson.Value, encoding *tokens.Encoding) {
	parts := slices.Clone(blocks)
	for i, block := range blocks {
		kind := kindOf(block)
		if kind == "search_result" || kind == "document" && block.Get("source", "type").Is("text") {
			parts[i] = rawjson.String(plainText(block))
		}
	}
	content.ReadParts(m, parts, encoding)
}

// plainText returns the strings in a block, one on each line. It leaves out encrypted
// and binary data.
func plainText(block rawjson.Value) string {
	var lines []string
	for text := range block.Without(markerName).Without("type").Strings() {
		if text != "text" && !tokens.IsData(text) {
			lines = append(lines, text)
		}
	}
	return strings.Join(lines, "\n")
}
