package replica

import (
	"encoding/json"
	"errors"
	"fmt"

	"winnow/internal/store"
)

// Format is the first byte of every stored value.
const Format = '1'

// ErrUnreadable means that a stored row cannot be decoded.
var ErrUnreadable = errors.New("unreadable row")

// Encode returns a row that holds value as JSON.
func Encode[T any](key string, value T) store.Row {
	encoded, _ := json.Marshal(value) // callers store plain structs, with times that they have checked
	return store.Row{Key: key, Value: append([]byte{Format}, encoded...)}
}

// Payload returns a stored value without its format byte.
func Payload(row store.Row) ([]byte, error) {
	if len(row.Value) == 0 || row.Value[0] != Format {
		return nil, fmt.Errorf("%w: %q is in an unknown format; a newer winnow may have written it", ErrUnreadable, row.Key)
	}
	return row.Value[1:], nil
}

// Decode undoes [Encode]. A deleted row gives nil.
func Decode[T any](row store.Row) (*T, error) {
	if row.Value == nil {
		return nil, nil
	}
	payload, err := Payload(row)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(payload, value); err != nil {
		return nil, fmt.Errorf("%w: %q is damaged: %w", ErrUnreadable, row.Key, err)
	}
	return value, nil
}
