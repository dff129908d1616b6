// Package plainjson writes JSON that no web page embeds, and so leaves <, > and &
// as they are: escaped, they take six bytes each, and a model reads them badly.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Line returns a value and a newline. It is for values that cannot fail to
// encode: plain structs, with times that have been checked.
func Line[T any](value T) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return line.Bytes()
}
