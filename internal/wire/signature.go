package wire

import (
	"bytes"

	"winnow/internal/base/rawjson"
)

// StandInSignature is what Google lets a call carry in place of its thought
// signature. Gemini refuses a call of the current turn that has neither, in its
// own format and through Chat Completions.
var StandInSignature = rawjson.String("skip_thought_signature_validator")

// IsThoughtSignature reports whether a value is a signature, and not the stand-in.
func IsThoughtSignature(value rawjson.Value) bool {
	return value.IsString() && !value.IsEmpty() && !bytes.Equal(value, StandInSignature)
}
