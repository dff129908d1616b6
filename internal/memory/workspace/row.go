package workspace

import (
	"bytes"
	"encoding/json"
	"fmt"

	"winnow/internal/store"
)

// rowFormat rises when a stored value changes its meaning.
const rowFormat = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encodeRow[T any](key string, value T) store.Row {
	// The stored types hold nothing that can fail to encode.
	var row bytes.Buffer
	encoder := json.NewEncoder(&row)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(envelope[T]{Format: rowFormat, Value: value})
	return store.Row{Key: key, Value: row.Bytes()}
}

func decodeRow[T any](row store.Row) (T, error) {
	var value T
	var outer envelope[json.RawMessage]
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
