package quote

import (
	"sort"
	"strings"
	"unicode/utf8"

	"winnow/internal/items"
)

const (
	contextBefore = 24 // bytes of its line that go with a value
	contextAfter  = 24
	deepestIndent = 32
)

// A piece is an exact part of one line of a message.
type piece struct {
	place      int32
	start, end int32 // in the line's text
	tokens     int32 // as it is written; a low guess until it is measured
	measured   bool
}

func (q *Quoter) lineOf(p piece) *items.Line { return &q.x.Lines[q.x.Places[p.place].Line] }

func (q *Quoter) messageOf(p piece) int32 { return q.x.Places[p.place].Message }

func (q *Quoter) isWhole(p piece) bool {
	line := q.lineOf(p)
	return int(p.end) == len(line.Text) && p.start <= line.Indent
}

func (q *Quoter) wholeLine(place int32) piece {
	p := piece{place: place}
	line := q.lineOf(p)
	if p.end = int32(len(line.Text)); int(line.Indent) > deepestIndent {
		p.start = line.Indent
	}
	return p
}

// around returns a value with enough of its line to tell what it is. It cuts
// neither a word nor a character.
func (q *Quoter) around(place int32, mention items.Mention) piece {
	p := piece{place: place}
	line, value := q.lineOf(p).Text, q.x.Items[mention.Item].Text
	from, to := int(mention.Offset), int(mention.Offset)+len(value)
	if explainsItself(value) {
		return piece{place: place, start: int32(withScheme(line, from)), end: int32(to)}
	}

	const worthCutting = 6 // bytes; the mark of a cut costs as much as fewer
	start, end := from-contextBefore, to+contextAfter
	if start <= int(q.lineOf(p).Indent)+worthCutting {
		start = 0
	}
	if end >= len(line)-worthCutting {
		end = len(line)
	}
	for start < from && (!mayCut(line, start) || line[start] == ' ' || line[start] == '\t') {
		start++
	}
	for end > to && (!mayCut(line, end) || line[end-1] == ' ' || line[end-1] == '\t') {
		end--
	}
	p.start, p.end = int32(start), int32(end)
	return p
}

func mayCut(line string, at int) bool {
	return at == 0 || at == len(line) ||
		utf8.RuneStart(line[at]) && (!items.InValueAlphabet(line[at]) || !items.InValueAlphabet(line[at-1]))
}

// explainsItself reports whether a value is plainly a path or a URL.
func explainsItself(value string) bool {
	slashes := strings.Count(value, "/")
	return slashes > 0 && items.NamesFile(value) || slashes > 1 && strings.ContainsAny(value, "aeiou")
}

// withScheme moves the start of a path back over a leading /, ./, ~/ or https://.
func withScheme(line string, start int) int {
	const longest = 10
	from := start
	for start > 0 && from-start < longest && strings.IndexByte("/.~", line[start-1]) >= 0 {
		start--
	}
	if start > 0 && line[start-1] == ':' && line[start:from] == "//" {
		for start--; start > 0 && from-start < longest && line[start-1]-'a' < 26; {
			start--
		}
	}
	return start
}

// eachItem calls show with the items that a piece shows, some more than once.
func (q *Quoter) eachItem(p piece, show func(item int32)) {
	line := q.x.Places[p.place].Line
	if q.isWhole(p) {
		q.x.InLine(line, show)
		show(q.wording(line))
		return
	}
	mentions := q.x.Mentions(line)
	first := sort.Search(len(mentions), func(i int) bool { return mentions[i].Offset >= p.start })
	for _, mention := range mentions[first:] {
		if int(mention.Offset)+len(q.x.Items[mention.Item].Text) > int(p.end) {
			break
		}
		q.x.InValue(mention.Item, show)
	}
}
