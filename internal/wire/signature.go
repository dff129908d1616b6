package wire

import (
	"bytes"

	"winnow/internal/base/rawjson"
)

// StandInSignature is the value that Google accepts on a call in place of a real thought
// signature. Each call in the current turn must have a signature or this value, or Gemini
// refuses the request. The rule applies both in Gemini's own format and through Chat
// Completions.
var StandInSignature = rawjson.String("skip_thought_signature_validator")

// IsThoughtSignature reports whether a value is a signature, and not the stand-in.
func IsThoughtSignature(value rawjson.Value) bool {
	return value.IsString() && !value.IsEmpty() && !bytes.Equal(value, StandInSignature)
}
