package provider

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strings"
)

// This file is what Anthropic's API refuses, by its documentation.

type messagesOptions struct {
	MaxTokens  int             `json:"max_tokens"`
	Marker     *marker         `json:"cache_control"`
	ToolChoice json.RawMessage `json:"tool_choice"`
	Credit     string          `json:"fallback_credit_token"`
	Version    string          `json:"anthropic_version"` // on the clouds, in place of the header
	Betas      []string        `json:"anthropic_beta"`    // on Bedrock, in place of the header
	Resumption struct{ Token string }
	Thinking   struct {
		Type    string
		Binding struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (Messages) check(r *Request) error {
	switch {
	case r.Header != nil && r.Header.Get("Anthropic-Version")+r.options.Version == "":
		return errors.New("anthropic-version: header is required")
	case r.IsPing() && checkPing(r) != nil:
		return checkPing(r)
	case r.options.MaxTokens <= 0 && !r.IsPing():
		return errors.New("max_tokens: Field required")
	case len(r.Elements) == 0:
		return errors.New("messages: at least one message is required")
	}
	for i, name := range r.Tools {
		if name != "" && !toolName.MatchString(name) || slices.Index(r.Tools, name) < i {
			return fmt.Errorf("tools.%d: the name %q is not valid or not unique", i, name)
		}
	}
	return errors.Join(checkTurns(r.parts, r.token() != ""), checkToken(r), checkAdditions(r), checkMarkers(r), checkThinking(r))
}

func (r *Request) betas() string {
	return strings.Join(slices.Concat(r.Header.Values("Anthropic-Beta"), r.options.Betas), ",")
}

func (r *Request) token() string { return r.options.Credit + r.options.Resumption.Token }

// Token returns the token with which a later request may continue this one.
func (r *Request) Token() string { return tokenOf(r.options, r.parts) }

func tokenOf(options messagesOptions, parts []part) string {
	sum := sha256.New()
	sum.Write(options.ToolChoice)
	for _, p := range parts {
		sum.Write(p.meaning[:])
	}
	return fmt.Sprintf("%d/%x", len(parts), sum.Sum(nil)[:12])
}

// checkToken checks that a continuation is the request before it, and at most the reply so far.
func checkToken(r *Request) error {
	if r.token() == "" {
		return nil
	}
	digits, _, _ := strings.Cut(r.token(), "/")
	n := min(number(digits), len(r.parts))
	if tokenOf(r.options, r.parts[:n]) != r.token() || slices.ContainsFunc(r.parts[n:], func(p part) bool { return p.role != "assistant" }) {
		return errors.New("resumption_request_changed: the request differs from the one that it continues")
	}
	return nil
}

var toolChanges = regexp.MustCompile(`mid-conversation-tool-changes-|inline-tools-`)

func checkAdditions(r *Request) error {
	for _, p := range r.parts {
		switch {
		case p.Type != "tool_addition":
		case r.Header != nil && !toolChanges.MatchString(r.betas()):
			return fmt.Errorf("messages.%d: tool_addition needs a beta", p.element)
		case p.role != "system" || p.Tool == nil || p.Tool.Name != "" && !slices.Contains(r.Tools, p.Tool.Name):
			return fmt.Errorf("messages.%d: tool_addition must be in a system message, and name a declared tool", p.element)
		}
	}
	return nil
}

// checkTurns takes neighbouring messages of one role as one turn, as the API does.
func checkTurns(parts []part, continues bool) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.role == inTools })
	var open []string
	used := map[string]bool{}
	before := part{role: inSystem}
	for _, p := range append(parts, part{role: "end"}) {
		begins := p.role != before.role
		at, fault := slices.Index(open, p.CallID), ""
		switch {
		case !slices.Contains([]string{inSystem, "system", "user", "assistant", "end"}, p.role):
			fault = "there is no role " + p.role
		case begins && before.role == inSystem && p.role != "user" && p.Type != "compaction":
			fault = "the first message must be the user's"
		case begins && before.thinks():
			fault = "an assistant message cannot end with thinking"
		case p.role == "end" && before.role == "assistant" && !continues && before.Type != "server_tool_use":
			fault = "the last message cannot be the assistant's"
		case begins && p.role == "system" && before.role == "assistant" && !strings.HasSuffix(before.Type, "_tool_result"):
			fault = "a system message must follow a user turn"
		case before.role == "system" && p.role == "user":
			fault = "a system message must precede an assistant turn or the end"
		case p.Type == "text" && (p.Text == nil || strings.TrimSpace(*p.Text) == ""):
			fault = "text content blocks must contain non-whitespace text"
		case p.Type == "tool_result" && (at < 0 || p.role != "user"):
			fault = "the tool_result " + p.CallID + " has no tool_use in the message before"
		case p.Type == "tool_result":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0 && (begins || p.role != "assistant"):
			fault = "the tool_use " + open[0] + " has no tool_result at the start of the next message"
		case (p.Type == "tool_use" || p.thinks()) && p.role != "assistant":
			fault = "only the assistant has " + p.Type
		case p.Type == "tool_use" && (used[p.ID] || !strings.HasPrefix(string(p.Input), "{")):
			fault = "the tool_use " + p.ID + " needs a unique id, and an object as input"
		case p.Type == "tool_use":
			open, used[p.ID] = append(open, p.ID), true
		}
		if fault != "" {
			return fmt.Errorf("messages.%d: %s", max(p.element, before.element), fault)
		}
		before = p
	}
	return nil
}

func checkMarkers(r *Request) error {
	var markers []marker
	for _, p := range r.parts {
		if p.thinks() && p.Marker != nil {
			return fmt.Errorf("messages.%d: thinking takes no cache_control", p.element)
		}
		if p.oneTurn && p.Marker != nil {
			return fmt.Errorf("messages.%d: a system message with clear_at takes no cache_control", p.element)
		}
		markers = append(markers, p.markers...)
	}
	if r.options.Marker != nil {
		markers = append(markers, *r.options.Marker)
	}
	if len(markers) > 4 {
		return fmt.Errorf("a maximum of 4 blocks with cache_control may be provided; found %d", len(markers))
	}
	if !slices.IsSortedFunc(markers, func(a, b marker) int { return int(b.lifetime() - a.lifetime()) }) {
		return errors.New("a cache_control of 1h must not come after one of 5m")
	}
	return nil
}

// ErrBound is the refusal of a thinking block whose prefix has changed.
var ErrBound = errors.New("invalid `signature` in `thinking` block: the block is bound to a different conversation")

// unbound signs thinking that no upstream made. It is valid anywhere.
const unbound = "unbound"

// A binding follows a prompt, and signs the thinking that would come next.
type binding struct {
	prefix   hash.Hash // of all but thinking
	previous string    // the latest thinking block's signature
	blocks   int
}

func (b *binding) take(p part) {
	if p.Type == "thinking" {
		b.previous, b.blocks = p.Signature, b.blocks+1
	} else if !p.thinks() && !p.deferred {
		b.prefix.Write(p.meaning[:])
	}
}

func (b *binding) sign(thinking string) string {
	own, previous := sha256.Sum256(b.prefix.Sum([]byte(thinking))), sha256.Sum256([]byte(b.previous))
	return fmt.Sprintf("%x/%x/%d", own[:16], previous[:8], b.blocks)
}

// accepts lets the oldest blocks be omitted, but none return, and leaves no gap.
func (b *binding) accepts(p part) bool {
	got, want := strings.Split(p.Signature, "/"), strings.Split(b.sign(*p.Thinking), "/")
	return p.Signature == unbound ||
		len(got) == 3 && got[0] == want[0] && (b.blocks == 0 || got[1] == want[1] && got[2] != "0" && b.blocks <= number(got[2]))
}

func checkThinking(r *Request) error {
	thinking := r.options.Thinking
	if thinking.Binding.OnMismatch != "" && !strings.Contains(r.betas(), "thinking-binding-controls") {
		return errors.New("thinking.block_binding: Extra inputs are not permitted")
	}
	// Models that take a budget for thinking are older, and bind nothing.
	if thinking.Type == "enabled" || thinking.Binding.OnMismatch == "drop_block" {
		return nil
	}
	b := binding{prefix: sha256.New()}
	for _, p := range r.parts {
		if p.Type == "thinking" && (p.Thinking == nil || !b.accepts(p)) {
			return fmt.Errorf("messages.%d: %w", p.element, ErrBound)
		}
		b.take(p)
	}
	return nil
}

// Sign returns the signature of thinking that answers this request.
func (r *Request) Sign(thinking string) string {
	if r.signsThoughts() {
		return r.thoughtSignatures()[len(r.Messages)]
	}
	if r.Dialect == (Responses{}) {
		return r.signReasoning(len(r.Messages))
	}
	b := binding{prefix: sha256.New()}
	for _, p := range r.parts {
		b.take(p)
	}
	return b.sign(thinking)
}

// Signed returns a prompt whose thinking is bound as if no proxy had been there.
func (d Messages) Signed(prompt Prompt) (Prompt, error) {
	r, err := Decode(d, d.Encode(prompt))
	prompt.Messages = slices.Clone(prompt.Messages)
	b, at := binding{prefix: sha256.New()}, 0
	for _, p := range r.parts {
		if p.Type == "thinking" {
			at += slices.IndexFunc(prompt.Messages[at:], func(m Message) bool { return m.Reasoning != "" }) + 1
			p.Signature = b.sign(*p.Thinking)
			prompt.Messages[at-1].Signature = p.Signature
		}
		b.take(p)
	}
	return prompt, err
}
