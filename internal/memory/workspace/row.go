package workspace

import (
	"encoding/json"
	"fmt"

	"winnow/internal/base/plainjson"
	"winnow/internal/store"
)

// rowFormat rises when a stored value changes its meaning.
const rowFormat = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encodeRow[T any](key string, value T) store.Row {
	return store.Row{Key: key, Value: plainjson.Line(envelope[T]{Format: rowFormat, Value: value})}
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
