// Package web writes JSON replies. The packages below it hold what else both
// listeners share.
package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
)

// WriteJSON answers with a value. If that cannot be encoded, it writes nothing.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	WriteRawJSON(w, status, body.Bytes())
	return nil
}

// WriteRawJSON answers with bytes that are JSON already.
func WriteRawJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller who left needs no answer
}
