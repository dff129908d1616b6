package lineage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"winnow/internal/history"
)

const (
	// maxPoints bounds how far back a request looks for an earlier request.
	maxPoints = 256
	// A turn of fewer than minAnchorTokens may be a stock phrase that the model says to
	// everyone, so it identifies no conversation.
	minAnchorTokens = 16
	keyBytes        = 8
)

// A path holds the keys under which a history is looked up in the tree. An empty key
// finds nothing.
type path struct {
	// The field "points" holds hashes of prefixes of the history. The first hash covers the
	// opening. The other hashes cover the longest prefixes that stop at the end of a unit,
	// because an earlier request would have stopped at such a place.
	points []string
	// stem is a hash of the history up to the end of the model's last turn. It is empty if
	// no user message comes before that turn.
	stem string

	// anchor and parentAnchor are hashes of the model's last turn and of its previous
	// turn. They identify a conversation even if its earlier messages have been rewritten.
	// Each is empty if its turn is too ordinary to identify a conversation.
	anchor, parentAnchor string
}

// pathOf returns the path of a history. The argument "newest" is how many of the most
// recent points the path has, in addition to the opening.
func pathOf(h *history.History, newest int) path {
	chain := h.Chain()
	var p path
	for units, sum := range chain {
		if units == 0 || units >= len(chain)-newest {
			p.points = append(p.points, hex.EncodeToString(sum[:keyBytes]))
		}
	}
	last := len(h.Units) - 1
	if last < 0 {
		return p
	}
	turn, particular := modelTurn(h, last)
	if slices.ContainsFunc(h.Messages[:h.Units[last].Start], func(m *history.Message) bool { return m.Role == history.User }) {
		p.stem = hash(p.parent(), turn)
	}
	if particular {
		p.anchor = turn
	}
	if last > 0 {
		if turn, particular := modelTurn(h, last-1); particular {
			p.parentAnchor = turn
		}
	}
	return p
}

func (p path) end() string { return p.points[len(p.points)-1] }

func (p path) parent() string {
	if len(p.points) == 1 {
		return ""
	}
	return p.points[len(p.points)-2]
}

// modelTurn returns a key for the model's messages in a unit. It also reports whether
// those messages are distinctive enough to identify a conversation.
func modelTurn(h *history.History, unit int) (key string, particular bool) {
	var fields []string
	for _, m := range h.Messages[h.Units[unit].Start:h.Units[unit].End] {
		if m.Role != history.Model {
			continue
		}
		fields = append(fields, string(m.Sum[:]))
		for _, call := range m.Calls {
			fields = append(fields, call.ID)
		}
		particular = particular || len(m.Calls) > 0 || m.TextTokens >= minAnchorTokens
	}
	return hash(fields...), particular
}

func hash(fields ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fields))
	return hex.EncodeToString(sum[:keyBytes])
}
