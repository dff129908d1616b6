package provider

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"winnow/internal/base/bounded"
)

// The roles of what comes before the messages.
const inTools, inSystem = "tools", "system prompt"

// A part is a tool's definition or a block, in the order in which Anthropic reads them.
type part struct {
	block
	role     string
	element  int
	result   Message  // what a tool_result holds
	markers  []marker // its own, and those of the blocks in it
	meaning  [sha256.Size]byte
	tokens   int
	deferred bool
	oneTurn  bool // its message is cleared at the next user message
	loaded   int  // the tokens of a deferred tool, which count where it is added
}

func (p part) thinks() bool { return p.Type == "thinking" || p.Type == "redacted_thinking" }

// knownParts spares reading a history again at each of its steps.
var knownParts = bounded.New[string, []part](32 << 20)

func (r *Request) readParts(system json.RawMessage) error {
	elements := [][]byte{fmt.Appendf(nil, `{"role":%q,"content":%s}`, inTools, orNull(r.RawTools)), fmt.Appendf(nil, `{"role":%q,"content":%s}`, inSystem, orNull(system))}
	for _, raw := range r.Elements {
		elements = append(elements, raw)
	}
	for i, raw := range elements {
		parts, known := knownParts.Get(string(raw))
		if !known {
			var err error
			if parts, err = readElement(raw); err != nil {
				return fmt.Errorf("messages.%d: %w", i-2, err)
			}
			knownParts.Put(string(raw), parts, 2*len(raw))
		}
		for _, p := range parts {
			p.element = i - 2
			// Claude Code changes this block in every request, and the API does not take it for a part of the prompt.
			if p.element < 0 && p.Text != nil && strings.HasPrefix(*p.Text, "x-anthropic-billing-header:") {
				continue
			}
			if p.Tool != nil {
				p.tokens += r.deferredTool(p.Tool.Name).loaded
			}
			if p.Type == "compaction" && len(p.Content) > len("null") { // the API ignores the messages before it
				r.parts = slices.DeleteFunc(r.parts, func(earlier part) bool { return earlier.element >= 0 })
			}
			r.parts = append(r.parts, p)
		}
	}
	return nil
}

// deferredTool returns the zero part if there is none of that name.
func (r *Request) deferredTool(name string) part {
	if at := slices.IndexFunc(r.parts, func(p part) bool { return p.deferred && p.Name == name }); at >= 0 {
		return r.parts[at]
	}
	return part{}
}

// hides reports whether a tool is deferred, and no message that the API reads has loaded it.
func (r *Request) hides(name string) bool {
	return r.deferredTool(name).deferred && !slices.ContainsFunc(r.parts, func(p part) bool { return p.Tool != nil && p.Tool.Name == name })
}

func orNull(raw []byte) []byte {
	if len(raw) == 0 {
		return []byte("null")
	}
	return raw
}

func readElement(raw []byte) (parts []part, err error) {
	var element struct {
		Role    string
		Content json.RawMessage
		ClearAt string          `json:"clear_at"`
		Effort  json.RawMessage `json:"output_config"`
	}
	if err := decode(raw, &element); err != nil {
		return nil, err
	}
	blocks, err := blocksOf(element.Content)
	if err == nil && len(blocks) == 0 && element.Effort == nil && element.Role != inTools && element.Role != inSystem {
		return nil, fmt.Errorf("a %s message has no content", element.Role)
	}
	for i, raw := range blocks {
		p, err := readPart(element.Role, raw)
		if err != nil {
			return nil, err
		}
		p.oneTurn = element.ClearAt == "next_user_message"
		if i == 0 && p.role != inTools {
			p.tokens += 3
		}
		parts = append(parts, p)
	}
	return parts, err
}

// blocksOf reads content, in which a string stands for one text block.
func blocksOf(content []byte) (blocks []json.RawMessage, err error) {
	if bytes.HasPrefix(content, []byte(`"`)) {
		content = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, content)
	}
	return blocks, decode(orNull(content), &blocks)
}

func readPart(role string, raw []byte) (part, error) {
	p := part{role: role}
	var members map[string]any
	if err := decode(raw, &members); err != nil {
		return p, err
	}
	if err := decode(raw, &p.block); err != nil {
		return p, err
	}
	var own Message
	own.add(p.block)
	p.tokens, p.deferred = own.tokens()-3+count(own.Reasoning), members["defer_loading"] == true
	if role == inTools {
		p.loaded = count(p.Name) + count(fmt.Sprint(members["description"])) + count(string(encode(members["input_schema"])))
	}
	if role == inTools && !p.deferred {
		p.tokens = p.loaded
	}
	if p.Type == "tool_result" {
		p.result = Message{Role: "tool", CallID: p.CallID}
		inner, err := blocksOf(p.Content)
		if err != nil {
			return p, err
		}
		var meanings [][sha256.Size]byte
		for _, raw := range inner {
			nested, err := readPart(role, raw)
			if err != nil {
				return p, err
			}
			p.result.add(nested.block)
			p.tokens, p.markers, meanings = p.tokens+nested.tokens, append(p.markers, nested.markers...), append(meanings, nested.meaning)
		}
		members["content"] = meanings
	}
	if p.Marker != nil {
		p.markers = append(p.markers, *p.Marker)
	}
	// Neither spelling nor markers are part of what a block means.
	delete(members, "cache_control")
	canonical, err := jsonv2.Marshal([]any{role, members}, jsonOptions, jsonv2.Deterministic(true))
	p.meaning = sha256.Sum256(canonical)
	return p, err
}
