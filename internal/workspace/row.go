package workspace

import (
	"encoding/json"
	"fmt"

	"winnow/internal/store"
)

// rowFormat rises when a stored value changes its meaning.
const rowFormat = 1

type envelope struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
}

func encodeRow[T any](key string, value T) store.Row {
	// The stored types hold nothing that can fail to encode.
	inner, _ := json.Marshal(value)
	outer, _ := json.Marshal(envelope{Format: rowFormat, Value: inner})
	return store.Row{Key: key, Value: outer}
}

func decodeRow[T any](row store.Row) (T, error) {
	var value T
	var outer envelope
	err := json.Unmarshal(row.Value, &outer)
	switch {
	case err == nil && outer.Format != rowFormat:
		err = fmt.Errorf("it has format %d and this release reads format %d", outer.Format, rowFormat)
	case err == nil:
		err = json.Unmarshal(outer.Value, &value)
	}
	if err != nil {
		return value, fmt.Errorf("reading the workspace's row %q: %w", row.Key, err)
	}
	return value, nil
}
