package quote

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/scorer/items"
)

// Every line of quoted text begins with a mark, so none can pass for a heading
// or for the end of the digest.
const (
	introduction = `Exact excerpts, oldest first (">" starts one, "|" continues it, "…" is a cut):`
	startMark    = "> "
	continueMark = "| "
	cutMark      = "…"
)

// count returns the tokens of a row of the digest.
func (q *Quoter) count(row string) int {
	tokens := q.x.History.Encoding.Count(row + "\n")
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

// A heading says whose words the excerpts under it are.
type heading struct {
	text   string
	tokens int
}

func (q *Quoter) heading(message int32) heading {
	made, known := q.headings[message]
	if !known {
		made.text = q.x.History.ID(int(message)) + " " + q.origin(int(message)) + ":"
		made.tokens = q.count(made.text)
		q.headings[message] = made
	}
	return made
}

// toolName matches the names that providers allow. Any other could break the row.
var toolName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func (q *Quoter) origin(message int) string {
	h, origin := q.x.History, q.x.Origins[message]
	named := toolName.MatchString(origin.Tool)
	switch {
	case h.Messages[message].Role == history.Model && named:
		return "you, calling " + origin.Tool
	case h.Messages[message].Role == history.Model:
		return "you"
	case q.chat || h.Person(message):
		return "user"
	}
	text := "result"
	if named {
		text = origin.Tool + " result"
	}
	if origin.File != items.None {
		text += " for " + path.Base(q.x.Items[origin.File].Text)
	}
	return text
}

// Write returns the excerpts in at most room tokens, a newline before each row,
// and the messages that they come from.
func (s *Selection) Write(room int) (text string, quoted []int) {
	for chosen := s.chosen; len(chosen) > 0; {
		text, quoted = s.q.write(chosen)
		excess := s.q.x.History.Encoding.Count(text) - room
		if excess <= 0 {
			return text, quoted
		}
		for ; excess > 0 && len(chosen) > 0; chosen = chosen[:len(chosen)-1] {
			excess -= int(chosen[len(chosen)-1].tokens)
		}
	}
	return "", nil
}

func (q *Quoter) write(chosen []piece) (text string, quoted []int) {
	var out strings.Builder
	out.WriteString("\n" + introduction)
	pieces := merged(chosen)
	for i, p := range pieces {
		opens := i == 0 || q.messageOf(pieces[i-1]) != q.messageOf(p)
		if opens {
			quoted = append(quoted, int(q.messageOf(p)))
			out.WriteString("\n" + q.heading(q.messageOf(p)).text)
		}
		out.WriteString("\n" + q.row(p, !opens && q.follows(pieces[i-1], p)))
	}
	return out.String(), quoted
}

// merged puts pieces in the order of the history, and joins those that touch.
func merged(pieces []piece) []piece {
	const gap = 8 // bytes that cost less than a new row
	pieces = slices.Clone(pieces)
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.start, b.start)) })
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
	between := q.x.Texts[to.Message][from.Offset+a.end : to.Offset+b.start]
	return between == "\n" || between == "\r\n"
}
