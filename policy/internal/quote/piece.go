package quote

import (
	"sort"
	"strings"
	"unicode/utf8"

	"winnow/internal/history/prose"
	"winnow/scorer/items"
)

const (
	contextBefore = 24 // bytes of its line that go with a value
	contextAfter  = 24
	worthCutting  = 6  // bytes; fewer cost no more than the mark of a cut
	deepestIndent = 32 // bytes; more is left out

	shortLine       = 100  // bytes; such a line is never cut
	longestSentence = 300  // bytes; a longer one is cut like any line
	longestProse    = 2000 // bytes of a line in which sentences are looked for
)

// A piece is an exact part of one line of a message.
type piece struct {
	place      int32
	start, end int32 // in the line's text
	tokens     int32 // as it is written; a low guess until it is measured
	measured   bool
	// name, unless it is items.None, is the value that the piece shows with no
	// context. A source's names share one row.
	name int32
}

func (q *Quoter) lineOf(p piece) *items.Line { return &q.x.Lines[q.x.Places[p.place].Line] }

func (q *Quoter) sourceOf(p piece) int32 { return q.sources.Of[p.place] }

func (q *Quoter) isWhole(p piece) bool {
	line := q.lineOf(p)
	return p.name == items.None && int(p.end) == len(line.Text) && p.start <= line.Indent
}

func (q *Quoter) wholeLine(place int32) piece {
	p := piece{place: place, name: items.None}
	line := q.lineOf(p)
	if p.end = int32(len(line.Text)); int(line.Indent) > deepestIndent {
		p.start = line.Indent
	}
	return p
}

// around returns a value with enough of its line to tell what it is. It cuts
// neither a word nor a character.
func (q *Quoter) around(place int32, mention items.Mention) piece {
	p := piece{place: place, name: items.None}
	line, value := q.lineOf(p).Text, q.x.Items[mention.Item].Text
	from, to := int(mention.Offset), int(mention.Offset)+len(value)
	style := q.sources.Style(q.sources.Of[place])
	if style != Errors && (explainsItself(value) || style != Data && isName(value)) {
		return piece{place: place, start: int32(withScheme(line, from)), end: int32(to), name: mention.Item}
	}
	if len(line) <= shortLine && style != Data {
		return q.wholeLine(place)
	}
	if len(line) <= longestProse && (style == Prose || style == Errors) {
		for at, sentence := range prose.Sentences(line) {
			if at <= from && to <= at+len(sentence) && len(sentence) <= longestSentence {
				return piece{place: place, start: int32(at), end: int32(at + len(sentence)), name: items.None}
			}
		}
	}
	p.start, p.end = int32(contextStart(line, int(q.lineOf(p).Indent), from)), int32(contextEnd(line, to))
	return p
}

// contextStart returns where the context before a value begins: at the start of
// the line, or at a word with its opening quote.
func contextStart(line string, indent, value int) int {
	start := value - contextBefore
	if start <= indent+worthCutting {
		return indent
	}
	for start < value && (!mayCut(line, start) || line[start] < utf8.RuneSelf && !items.InValueAlphabet(line[start])) {
		start++
	}
	if line[start-1] == '"' || line[start-1] == '\'' {
		start--
	}
	return start
}

// contextEnd returns where the context after a value ends. Half of the next
// field or clause would tell nothing, so it stops at a comma if it can.
func contextEnd(line string, value int) int {
	end := value + contextAfter
	if end >= len(line)-worthCutting {
		return len(line)
	}
	if comma := strings.LastIndexAny(line[value:end], ",;"); comma >= 0 {
		return value + comma
	}
	for end > value && (!mayCut(line, end) || line[end-1] == ' ' || line[end-1] == '\t') {
		end--
	}
	return end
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

// isName reports whether a value is a name in code. A number or an id would say
// nothing without the words around it.
func isName(value string) bool { return 4*prose.Digits(value) < len(value) }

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
