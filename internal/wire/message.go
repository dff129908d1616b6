package wire

import (
	"crypto/rand"
	"fmt"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// These constants are the tokens that a provider adds around each message, each call and the
// reply. They are estimates, based on the rule that OpenAI published for its older models.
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

// NewCall returns a tool call. Its arguments may be a JSON string, or an object as some
// local servers send them.
func NewCall(id, name, arguments rawjson.Value) history.Call {
	call := history.Call{ID: id.Text(), Name: name.Text(), Arguments: arguments.Text()}
	if !arguments.IsString() && !arguments.IsNull() {
		call.Arguments = string(arguments.Compact())
	}
	return call
}

// CallTokens returns the tokens that a call adds to its message.
func CallTokens(encoding *tokens.Encoding, call history.Call) int {
	return CallFraming + encoding.Count(call.Name) + encoding.Count(call.Arguments)
}

// MaxRecallBytes is the limit on the size of a recall's arguments. Longer arguments come
// from a model that failed to stop. When winnow sends such a call back to the model, it
// replaces the arguments with an empty object. It also replaces arguments that are not
// complete JSON.
const MaxRecallBytes = 16 << 10

// NewCallID returns an id for a recall call that came without an id. The id has nine letters
// and digits, because Mistral accepts no other form.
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

// OutputTokens returns all the output that a usage object bills. xAI and Gemini leave
// reasoning out of their count of output tokens, but include reasoning in their total count.
func OutputTokens(usage rawjson.Value, input, reported int) int {
	return max(reported, usage.Get("total_tokens").Int()-input)
}
