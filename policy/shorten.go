package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/prose"
	"winnow/internal/history/work"
	"winnow/internal/tokens"
)

// These English cues only rank sentences where room is short. In a text without
// them, the first sentences and the last come first.
var (
	ruleCue       = regexp.MustCompile(`\b(?:must|never|always|only|avoid|required|do not|don['’]t|should not|instead of)\b`)
	conclusionCue = regexp.MustCompile(`mistake|wrong|root cause|the (?:issue|problem|bug|fix|cause)\b|because|instead|turns out|` +
		`pre-existing|unrelated|revert|n['’]t\b|\bnot\b|\bfail`)
	// figure matches a link, or a number that is more than the label of an item.
	figure = regexp.MustCompile(`https://|[a-z,:] [~#]?\d`)
	// thoughtLabel matches what a text agent puts around its reasoning.
	thoughtLabel = regexp.MustCompile(`^\s*(?:THOUGHT:|Thought:|DISCUSSION|<think>)|</think>\s*$`)
	// intent matches a sentence that only announces a step.
	intent = regexp.MustCompile(`^(?:(?:now|next|first|then|also),? )?(?:let me|let['’]s|i['’]ll|i will|i['’]m \w+ing|i am \w+ing|i need to)\b|^now .*:$`)
)

// mostRead is how many bytes of a text are read to shorten it.
const mostRead = 64 << 10

// A piece is a line or a sentence that a shortened text may keep.
type piece struct{ start, end, rank int }

// pick keeps the pieces of highest rank that fit, the earlier of two equals first,
// and joins them in their order with a mark at each cut.
func pick(text string, pieces []piece, room int, size func(string) int, mark string) string {
	slices.SortStableFunc(pieces, func(a, b piece) int { return b.rank - a.rank })
	var kept []piece
	for _, p := range pieces {
		if room <= size(mark) {
			break
		}
		if cost := size(text[p.start:p.end]) + size(mark)/2; cost <= room {
			kept, room = append(kept, p), room-cost
		}
	}
	slices.SortFunc(kept, func(a, b piece) int { return a.start - b.start })
	var short strings.Builder
	end := 0
	for _, p := range append(kept, piece{start: len(text), end: len(text)}) {
		if strings.TrimSpace(text[end:p.start]) != "" {
			short.WriteString(mark)
			end = p.start
		}
		short.WriteString(text[end:p.end])
		end = p.end
	}
	return strings.TrimSpace(short.String())
}

// condense shortens instructions or a report to about limit tokens of whole lines.
// It keeps first the opening and the lines that set rules, then headings and the
// items of lists. A short example goes with the line before it, and a long one last.
func condense(encoding *tokens.Encoding, text string, limit int) string {
	const longLine, shortExample = 400, 160 // bytes; a longer line is judged sentence by sentence
	if len(text) <= 8*limit && encoding.Count(text) <= limit {
		return text
	}
	var pieces []piece
	end, example, rank := 0, -1, 0 // example is where the open one starts
	add := func(start int, part string) {
		p := piece{start, start + len(part), rank}
		if ruleCue.MatchString(strings.ToLower(part)) {
			p.rank = 4
		}
		pieces = append(pieces, p)
	}
	for line := range strings.Lines(text[:min(len(text), mostRead)]) {
		start, content := end, strings.TrimLeft(line, " \t0123456789→:|") // a viewer's line numbers
		end += len(line)
		switch isFence := strings.HasPrefix(content, "```"); {
		case isFence && example < 0:
			example = start
			continue
		case isFence:
			block := piece{example, start + len(strings.TrimRight(line, "\r\n")), 0}
			if len(pieces) > 0 && end-example <= shortExample {
				block.rank = pieces[len(pieces)-1].rank
			}
			pieces, example = append(pieces, block), -1
			continue
		case example >= 0, work.IsFraming(line), strings.TrimSpace(content) == "":
			continue
		case len(pieces) < 3:
			rank = 4
		case content[0] == '#':
			rank = 3
		case strings.IndexByte("-*.", content[0]) >= 0:
			rank = 2
		default:
			rank = 1
		}
		if len(line) <= longLine {
			add(start, strings.TrimRight(line, "\r\n"))
			continue
		}
		for from, sentence := range prose.Sentences(line) {
			add(start+from, sentence)
			rank = min(rank, 2)
		}
	}
	if short := pick(text, pieces, limit, encoding.Count, gapMark); len(short) > limit {
		return short
	}
	return encoding.Head(text, limit) + gapMark // it has no lines or sentences that fit
}

// condensed returns a message shortened by [condense] to about limit tokens.
func (d *draft) condensed(i, limit int) plan.Fate {
	if m := d.h.Messages[i]; m.Tokens > limit && editable(m) {
		return d.stubWith(i, condense(d.h.Encoding, m.Text(), max(limit-maxNoticeTokens/2, shortMessage)))
	}
	return d.inFull(i)
}

// gist shortens one of the model's answers to about limit bytes. It keeps first how
// the answer opens and the question that it ends with, which is what a "yes" refers
// to, and then its figures, conclusions and links. It leaves out blocks of code.
func gist(text string, limit int) string {
	const opening, ending = 80, 400 // bytes
	if text = strings.TrimSpace(text[:min(len(text), mostRead)]); len(text) <= limit {
		return indented(text)
	}
	var pieces []piece
	inCode, heading := false, -1
	for start, sentence := range prose.Sentences(text) {
		isFence := strings.HasPrefix(sentence, "```")
		if inCode = inCode != isFence; inCode || isFence {
			heading = -1
			continue
		}
		p := piece{start, start + len(sentence), 1}
		switch {
		case start < opening:
			p.rank, limit = 5, max(limit, min(p.end+len(cutMark), 5*opening))
		case len(sentence) < opening && (sentence[0] == '#' || strings.HasSuffix(sentence, "**") || strings.HasSuffix(sentence, ":")):
			heading = cmp.Or(max(heading, 0), start) // a heading is kept only with what it heads
			continue
		case len(text)-start < ending && strings.HasSuffix(strings.TrimRight(sentence, "*_"), "?"):
			p.rank = 4
		case figure.MatchString(sentence) || conclusionCue.MatchString(strings.ToLower(sentence)):
			p.rank = 3
		case text[start-1] == '\n' || strings.TrimSpace(text[max(start-4, 0):start]) == "":
			p.rank = 2 // the first sentence of a paragraph or an item
		}
		if heading >= 0 {
			p.start, heading = heading, -1
		}
		pieces = append(pieces, p)
	}
	if len(pieces) == 0 || pieces[0].end-pieces[0].start > limit {
		return indented(work.Clip(text, limit))
	}
	return indented(pick(text, pieces, limit+len(cutMark), func(text string) int { return len(text) }, cutMark))
}

const cutMark = " … "

// A remark is the point of what the model said beside a call.
type remark struct {
	text      string
	concludes bool
	announces bool // it says no more than what the next step is
}

var (
	remarks = history.NewDerived(func(m *history.Message) remark { return readRemark(m.Text()) })
	// textRemarks leaves out the action with which a text agent's turn ends.
	textRemarks = history.NewDerived(func(m *history.Message) remark { return readRemark(strings.TrimSuffix(m.Text(), m.Action())) })
)

func readRemark(text string) remark {
	const remarkBytes, leastStatement = 320, 25
	text = thoughtLabel.ReplaceAllString(text[:min(len(text), mostRead/8)], "")
	var statements, all []piece
	var r remark
	for start, sentence := range prose.Sentences(text) {
		p, lower := piece{start, start + len(sentence), 0}, strings.ToLower(sentence)
		all = append(all, p)
		if conclusionCue.MatchString(lower) && len(sentence) >= leastStatement && (!intent.MatchString(lower) || strings.Contains(lower, "instead")) {
			p.rank, r.concludes = 1, true
		}
		if p.rank > 0 || len(sentence) >= leastStatement && !intent.MatchString(lower) {
			statements = append(statements, p)
		}
	}
	if r.announces = statements == nil; r.announces {
		statements = all
	}
	r.text = strings.Trim(pick(text, statements, remarkBytes, func(text string) int { return len(text) }, cutMark), cutMark)
	r.text = strings.Clone(indented(cmp.Or(r.text, work.Clip(text, remarkBytes))))
	return r
}

// oneLine marks the line breaks in a text, so that none of its lines can pass for one of winnow's.
func oneLine(text string) string { return joinLines(text, " ⏎ ") }

// indented is [oneLine] for prose, whose later lines stand indented below its row.
func indented(text string) string { return joinLines(text, "\n    ") }

func joinLines(text, between string) string {
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r) }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, between)
}

// fenced sets off quoted text as a block that nothing in it can end.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return "\n" + fence + "\n" + text + "\n" + fence
}
