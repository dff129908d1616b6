// Package formats lists the wire formats.
package formats

import (
	"fmt"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/wire"
	"winnow/internal/wire/anthropic"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/gemini"
	"winnow/internal/wire/responses"
)

// All is every format that winnow manages, the most common first.
var All = []wire.Format{chat.Format{}, responses.Format{}, anthropic.Format{}, gemini.Format{}}

// ByName returns the format that a stored history names.
func ByName(name string) (wire.Format, error) {
	for _, format := range All {
		if format.Name() == name {
			return format, nil
		}
	}
	return nil, fmt.Errorf("the wire format %q is unknown to this release", name)
}

// History reads a stored transcript.
func History(stored store.Transcript) (*history.History, error) {
	format, err := ByName(stored.Format)
	if err != nil {
		return nil, err
	}
	return wire.FromMessages(format, stored.Messages)
}
