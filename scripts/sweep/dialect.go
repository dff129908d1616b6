package main

import (
	"encoding/json"
	"slices"
	"strings"
)

// A dialect is a wire format, written again so that a fault in winnow's own
// cannot hide itself.
type dialect interface {
	key() string
	path() string
	// entry reads a message or an item. Its tokens are only the framing.
	entry(raw []byte) (*entry, error)
	// reply writes the upstream's answer.
	reply(said turn, promptTokens int, stream bool) string
	// heard reads what the client got.
	heard(reply string, stream bool) (turn, error)
}

// dialects are by the name of winnow's format.
var dialects = map[string]dialect{"chat": chat{}, "responses": responses{}}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// deltas cuts text as a stream might. The first are short, so that winnow
// cannot tell from one of them whether the model recalls.
func deltas(text string) []string {
	var pieces []string
	for size, rest := 3, []rune(text); len(rest) > 0; size *= 2 {
		n := min(size, len(rest))
		pieces, rest = append(pieces, string(rest[:n])), rest[n:]
	}
	return pieces
}

// eventData returns the data of each event in a stream.
func eventData(stream string) []string {
	var all []string
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			all = append(all, strings.TrimSpace(data))
		}
	}
	return all
}

func (t turn) equal(other turn) bool {
	return t.text == other.text && slices.Equal(t.calls, other.calls)
}
