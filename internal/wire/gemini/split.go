package gemini

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

var content = wire.ContentShape{Estimate: estimate}

// The function "estimate" returns the tokens of a part that is neither text nor a call.
func estimate(part rawjson.Value, encoding *tokens.Encoding) int {
	inline, linked := get(part, "inlineData"), get(part, "fileData")
	switch {
	case strings.HasPrefix(get(inline, "mimeType").Text()+get(linked, "mimeType").Text(), "image/"):
		return encoding.Image(inline.Get("data").Text(), "")
	case inline != nil:
		return encoding.Data(inline.Get("data").Text(), true)
	case linked != nil:
		return tokens.MediaAllowance
	}
	return wire.CountValue(encoding, part)
}

// Split implements wire.Reader.
func (Format) Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error) {
	parts := partsOf(raw)
	if !raw.IsObject() || slices.ContainsFunc(parts, func(part rawjson.Value) bool { return !part.IsObject() }) {
		return nil, wire.NotUnderstood("the content is not an object with a list of parts")
	}
	switch role := raw.Get("role").Text(); strings.ToLower(role) {
	case "model":
		return readTurn(raw, parts, encoding).Element, nil
	case "user", "", "function", "tool":
	default:
		return nil, wire.NotUnderstood(fmt.Sprintf("the role %.32q is unknown", role))
	}
	return userShape.Split(raw, parts, encoding), nil
}

var userShape = wire.UserShape{
	Group: groupByOrigin,
	Wrap:  func(parts ...rawjson.Value) rawjson.Value { return withParts(fromUser, parts...) },
	Read:  readUser,
}

// clientContext matches the notices that Gemini CLI inserts beside a person's words.
var clientContext = regexp.MustCompile(`^"<(session|hook)_context>`)

// groupByOrigin gives each result, and each notice that the client inserted, a group of its
// own. A client may put a tool's files between two results. groupByOrigin moves all the
// results to the front, so that the results are next to each other and the files come after
// the last result.
func groupByOrigin(parts []rawjson.Value) [][]rawjson.Value {
	var results, others [][]rawjson.Value
	open := false
	for _, part := range parts {
		if get(part, "functionResponse") != nil {
			results = append(results, []rawjson.Value{part})
			continue
		}
		alone := clientContext.Match(part.Get("text"))
		if alone || !open {
			others = append(others, nil)
		}
		others[len(others)-1], open = append(others[len(others)-1], part), !alone
	}
	return append(results, others...)
}

// resultIn returns the functionResponse that is a message's only part, or nil.
func resultIn(parts []rawjson.Value) rawjson.Value {
	if len(parts) != 1 {
		return nil
	}
	return get(parts[0], "functionResponse")
}

func readUser(raw rawjson.Value, parts []rawjson.Value, encoding *tokens.Encoding) *history.Message {
	m := &history.Message{Raw: raw, Role: history.User, Tokens: wire.MessageFraming}
	if result := resultIn(parts); result != nil {
		response := result.Get("response")
		m.Role, m.Answers, m.Tool = history.Tool, result.Get("id").Text(), result.Get("name").Text()
		m.Failed = !response.Get("error").IsEmpty()
		_, text := loneText(response)
		if text == nil && !response.IsEmpty() {
			text = rawjson.String(string(response.Compact()))
		}
		if parts = partsOf(result); text != nil {
			parts = append(parts, text)
		}
	}
	content.ReadParts(m, parts, encoding)
	return m
}

// loneText returns the name and value of a response's only member, if that value is a
// string. The API requires a tool's response to be an object, so clients wrap plain text in
// this way, as in {"output": "text"}.
func loneText(response rawjson.Value) (name string, text rawjson.Value) {
	for member, value := range response.Members() {
		if text != nil || !value.IsString() {
			return "", nil
		}
		name, text = member, value
	}
	return name, text
}

// readTurn reads a message of the model, and gives it its id with [history.Message.Seal].
// The id does not depend on thoughts and signatures, since clients and compactions remove
// them.
func readTurn(raw rawjson.Value, parts []rawjson.Value, encoding *tokens.Encoding) *history.Message {
	m := &history.Message{Raw: raw, Role: history.Model, Tokens: wire.MessageFraming, Fragment: true}
	var texts, spoken []rawjson.Value
	summary, sealed, signed := 0, 0, false
	for _, part := range parts {
		if signature := get(part, signatureName); wire.IsThoughtSignature(signature) {
			sealed, signed = sealed+wire.SealedTokens(len(signature)), true
		}
		switch call, text := get(part, "functionCall"), part.Get("text"); {
		case call != nil:
			m.Calls = append(m.Calls, readCall(call))
			m.Tokens += wire.CallTokens(encoding, m.Calls[len(m.Calls)-1])
		case isThought(part):
			summary += wire.CountValue(encoding, text)
		case text.IsString():
			texts = append(texts, text)
		default:
			if text := hostedText(part); text != "" {
				m.SetRare().Hosted += text
			}
			if part = set(part, signatureName, nil); !part.IsEmpty() {
				spoken = append(spoken, part)
			}
		}
	}
	if len(texts) > 0 {
		spoken = append(spoken, concatenate(texts))
	}
	content.ReadParts(m, spoken, encoding)
	m.ReasoningTokens = max(summary, sealed)
	m.Tokens += m.ReasoningTokens
	m.Seal()
	if signed && (len(m.Calls) > 0 || keptParts(parts) != nil) {
		m.SetThinking(m.ReasoningTokens, withoutThinking)
	} else if signed {
		m.SetThinking(m.ReasoningTokens, nil)
	}
	return m
}

// concatenate joins strings with nothing between them, as a turn's texts are often
// the pieces in which it was streamed.
func concatenate(texts []rawjson.Value) rawjson.Value {
	if len(texts) == 1 {
		return texts[0]
	}
	joined := rawjson.Value(`"`)
	for _, text := range texts {
		joined = append(joined, text[1:len(text)-1]...)
	}
	return append(joined, '"')
}

// hostedText returns the input or the output of a tool that Google ran, with each string on
// its own line.
func hostedText(part rawjson.Value) string {
	var lines strings.Builder
	for _, name := range []string{"executableCode", "codeExecutionResult", "toolCall", "toolResponse"} {
		for text := range get(part, name).Strings() {
			lines.WriteString("\n" + text)
		}
	}
	return lines.String()
}

func readCall(call rawjson.Value) history.Call {
	return wire.NewCall(call.Get("id"), call.Get("name"), call.Get("args"))
}

const signatureName = "thoughtSignature"

func isThought(part rawjson.Value) bool { return part.Get("thought").IsTrue() }

func withoutThinking(turn []byte) []byte { return withParts(turn, keptParts(partsOf(turn))...) }

// keptParts returns a turn's parts without its thoughts and signatures. A call that
// was signed gets [wire.StandInSignature], because Gemini would refuse it with no
// signature at all.
func keptParts(parts []rawjson.Value) (kept []rawjson.Value) {
	for _, part := range parts {
		isCall := get(part, "functionCall") != nil
		if isCall && get(part, signatureName) != nil {
			kept = append(kept, set(part, signatureName, wire.StandInSignature))
		} else if part = set(part, signatureName, nil); isCall || !isThought(part) && !isBlank(part) {
			kept = append(kept, part)
		}
	}
	return kept
}

// isBlank reports whether a part holds nothing. A stream often ends with such a part.
func isBlank(part rawjson.Value) bool {
	for name, value := range part.Members() {
		if name != "thought" && !value.IsEmpty() {
			return false
		}
	}
	return true
}
