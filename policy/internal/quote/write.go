package quote

import (
	"cmp"
	"slices"
	"strings"

	"winnow/scorer/items"
)

// Every line of quoted text begins with a mark, so none can pass for a heading
// or for the end of a note.
const (
	startMark    = "> "
	continueMark = "| "
	namesMark    = "~"
	cutMark      = "…"
)

// count returns the tokens that a piece takes in a note.
func (q *Quoter) count(p piece) int {
	text := " " + q.lineOf(p).Text[p.start:p.end]
	if p.name == items.None {
		text = q.row(p, false) + "\n"
	}
	tokens := q.x.History.Encoding.Count(text)
	q.tokensCounted += tokens
	return tokens
}

// isRareBreak reports whether some readers end a line at r, as all do at \n.
func isRareBreak(r rune) bool {
	return r == '\v' || r == '\f' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func (q *Quoter) row(p piece, continues bool) string {
	line := q.lineOf(p).Text
	mark, before, after := startMark, "", ""
	if continues {
		mark = continueMark
	}
	if p.start > q.lineOf(p).Indent {
		before = cutMark
	}
	if int(p.end) < len(line) {
		after = cutMark
	}
	text := line[p.start:p.end]
	if strings.ContainsFunc(text, isRareBreak) {
		var rows strings.Builder
		for part := range strings.FieldsFuncSeq(text, isRareBreak) {
			if rows.Len() > 0 {
				rows.WriteString("\n" + continueMark)
			}
			rows.WriteString(part)
		}
		text = rows.String()
	}
	return mark + before + text + after
}

// Shed takes back the last excerpts that were chosen, of at least some tokens,
// and reports whether there were any.
func (s *Selection) Shed(tokens int) bool {
	had := len(s.chosen) > 0
	for ; tokens > 0 && len(s.chosen) > 0; s.chosen = s.chosen[:len(s.chosen)-1] {
		tokens -= int(s.chosen[len(s.chosen)-1].tokens)
	}
	return had
}

// Rows returns the excerpts of each source, with a line break before each row.
func (s *Selection) Rows() map[int32]string {
	rows := map[int32]string{}
	var out strings.Builder
	chosen := slices.Clone(s.chosen)
	slices.SortFunc(chosen, func(a, b piece) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.start, b.start)) })
	for _, p := range chosen {
		if source := s.q.sourceOf(p); s.byName[p.name] > 0 {
			rows[source] = cmp.Or(rows[source], "\n"+namesMark) + " " + s.q.lineOf(p).Text[p.start:p.end]
		}
	}
	pieces := merged(slices.DeleteFunc(chosen, func(p piece) bool { return p.name != items.None }))
	for i, p := range pieces {
		out.WriteString("\n" + s.q.row(p, out.Len() > 0 && s.q.follows(pieces[i-1], p)))
		if source := s.q.sourceOf(p); i+1 == len(pieces) || s.q.sourceOf(pieces[i+1]) != source {
			rows[source] += out.String()
			out.Reset()
		}
	}
	return rows
}

// merged joins the pieces that touch, of some in the order of the history.
func merged(pieces []piece) []piece {
	const gap = 8 // bytes that cost less than a new row
	joined := pieces[:0]
	for _, p := range pieces {
		if n := len(joined) - 1; n >= 0 && joined[n].place == p.place && p.start <= joined[n].end+gap {
			joined[n].end = max(joined[n].end, p.end)
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// follows reports whether only the end of a line parts two pieces of a message.
func (q *Quoter) follows(a, b piece) bool {
	if b.place != a.place+1 {
		return false
	}
	from, to := q.x.Places[a.place], q.x.Places[b.place]
	if from.Message != to.Message {
		return false
	}
	between := q.x.Texts[to.Message][from.Offset+a.end : to.Offset+b.start]
	return between == "\n" || between == "\r\n"
}
