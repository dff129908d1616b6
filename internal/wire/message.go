package wire

import (
	"crypto/rand"
	"fmt"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// What a provider's chat template adds, by OpenAI's published rule.
const (
	MessageFraming = 4 // three tokens and the role
	CallFraming    = 3
	ReplyFraming   = 3
)

// CountValue returns the tokens in a string, or in other JSON written compactly.
func CountValue(encoding *tokens.Encoding, value rawjson.Value) int {
	if value.IsString() || value.IsEmpty() {
		return encoding.Count(value.Text())
	}
	return encoding.Count(string(value.Compact()))
}

// NewCall describes a call whose arguments are a string or, from some local
// servers, an object.
func NewCall(id, name, arguments rawjson.Value) history.Call {
	call := history.Call{ID: id.Text(), Name: name.Text(), Arguments: arguments.Text()}
	if !arguments.IsString() && !arguments.IsNull() {
		call.Arguments = string(arguments.Compact())
	}
	return call
}

// CallTokens returns what a call adds to its message.
func CallTokens(encoding *tokens.Encoding, call history.Call) int {
	return CallFraming + encoding.Count(call.Name) + encoding.Count(call.Arguments)
}

// MaxRecallBytes is the limit on a recall's arguments. Longer ones come from a model
// that failed to stop. They are sent back to the model as an empty object, and so are
// arguments that are not complete JSON.
const MaxRecallBytes = 16 << 10

// NewCallID returns an id for a recall call that came without one. Mistral
// takes only nine letters and digits.
func NewCallID() string { return rand.Text()[:9] }

var roles = map[string]history.Role{
	"system": history.Operator, "developer": history.Operator,
	"user": history.User, "assistant": history.Model,
	"tool": history.Tool, "function": history.Tool,
}

// ReadRole reads a message's role.
func ReadRole(name rawjson.Value) (history.Role, error) {
	role, known := roles[name.Text()]
	if !known {
		return role, NotUnderstood(fmt.Sprintf("the role %.32q is unknown", name.Text()))
	}
	return role, nil
}

// OutputTokens returns all the output that a usage object bills. xAI and Gemini
// leave reasoning out of the output that they report, but not out of the total.
func OutputTokens(usage rawjson.Value, input, reported int) int {
	return max(reported, usage.Get("total_tokens").Int()-input)
}
