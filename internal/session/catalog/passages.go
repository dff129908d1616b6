package catalog

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history"
)

// A search gives the text around its best matches, so that the model can act
// without a second call.
const (
	mostPassages = 4
	passageBytes = 2400
	// bestBytes replaces passageBytes for the first passage, if there is room.
	bestBytes = 6000
)

// passages returns the text around each of the best matches, under a heading. The
// argument "room" limits the total, in tokens. If a match is in a tool call, the start of
// that call's result is included too.
func (c *Catalog) passages(best []*document, room int) string {
	var all string
	var shown []int
	add := func(i int, text string, at int) {
		if len(shown) == mostPassages || slices.Contains(shown, i) {
			return
		}
		most := passageBytes
		if len(shown) == 0 && room > bestBytes/2 {
			most = bestBytes
		}
		passage := c.passage(i, text, at, most)
		if size := c.History.Encoding.Count(passage); size <= room {
			all, shown, room = all+passage, append(shown, i), room-size
		}
	}
	for _, d := range best {
		if d.replacedBy >= 0 || d.takenOut {
			// The text is outdated, and the match's line in the list already says so.
			continue
		}
		if strings.TrimSpace(d.text) != d.passage {
			add(d.message, d.text, d.at)
		}
		if result := d.message + 1; result < len(c.History.Messages) && len(c.History.Messages[d.message].Calls) == 1 && c.cause(result) != nil {
			add(result, c.History.Messages[result].Text(), 0)
		}
	}
	return all
}

// passage returns the part of a message's text that surrounds a position. The argument
// "at" gives the position as a byte offset, and the argument "size" is the part's rough
// length in bytes. Where possible, the part consists of whole lines.
func (c *Catalog) passage(i int, text string, at, size int) string {
	what := c.History.ID(i)
	if c.History.Messages[i].Role == history.Tool && at == 0 {
		what += ", " + c.origin(i)
	}
	if len(text) <= size {
		return fmt.Sprintf("\n\n[%s, whole]\n%s", what, text)
	}
	start := min(max(at-size/3, 0), len(text)-size)
	end := start + size
	if start > 0 {
		start += strings.IndexByte(text[start:at], '\n') + 1
	}
	if last := strings.LastIndexByte(text[at:end], '\n'); last > 0 && end < len(text) {
		end = at + last
	}
	for start < end && !utf8.RuneStart(text[start]) {
		start++
	}
	for end > start && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	first := 1 + strings.Count(text[:start], "\n")
	last, lines := first+strings.Count(text[start:end], "\n"), 1+strings.Count(text, "\n")
	return fmt.Sprintf("\n\n[%s, from lines %d to %d of its %d]\n%s", what, first, last, lines, text[start:end])
}
