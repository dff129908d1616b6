// Package formats lists the wire formats.
package formats

import (
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/responses"
)

// All is every format that winnow manages, the most common first.
var All = []wire.Format{chat.Format{}, responses.Format{}}

// ByName returns the format that a stored history names.
func ByName(name string) (wire.Format, bool) {
	for _, format := range All {
		if format.Name() == name {
			return format, true
		}
	}
	return nil, false
}
