package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/sieve"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/prose"
	"winnow/internal/history/work"
	"winnow/internal/tokens"
)

// These patterns match English words that mark a sentence as important. They only decide
// which sentences stay when room is short. In a text that has none of the words, the opening
// sentences are preferred.
var (
	ruleCue       = sieve.MustCompile(`\b(?:must|never|always|only|avoid|required|cannot|do not|don['’]t|should not|instead of)\b`)
	verdictCue    = regexp.MustCompile(`\b(?:summary|verdict|bottom line|conclusion|recommendation)`)
	conclusionCue = sieve.MustCompile(`mistake|wrong|root cause|the (?:issue|problem|bug|fix|cause)\b|because|instead|turns out|` +
		`pre-existing|unrelated|revert|n['’]t\b|\bnot\b|\bfail`)
	// figure matches a link, or a number inside a sentence. It does not match the number that
	// begins an item of a list.
	figure = regexp.MustCompile(`https://|[a-z,:] [~#]?\d`)
	// thoughtLabel matches the labels that an agent without tool calls puts around its
	// reasoning.
	thoughtLabel = regexp.MustCompile(`^\s*(?:THOUGHT:|Thought:|DISCUSSION|<think>)|</think>\s*$`)
	// intent matches a sentence that only announces a step.
	intent = regexp.MustCompile(`^(?:(?:now|next|first|then|also),? )?(?:let me|let['’]s|i['’]ll|i will|i['’]m \w+ing|i am \w+ing|i need to)\b|^now (?:.*:$|(?:add|run|update|fix|check)\w* )`)
)

// mostRead is how many bytes of a text are read to shorten it.
const mostRead = 64 << 10

// A piece is a line or a sentence that a shortened text may keep.
type piece struct {
	start, end, rank int
	// heading is the heading or lead-in above the piece. A piece is always kept with its
	// heading, so that the piece cannot appear under the wrong heading. A heading is never
	// kept alone.
	heading *piece
}

// isHeading reports whether a line or a sentence only introduces what follows.
func isHeading(text string) bool {
	const longest = 100
	text = strings.TrimSpace(text)
	return len(text) < longest && (strings.HasPrefix(text, "#") || strings.HasSuffix(text, ":") || strings.HasSuffix(text, "**") && strings.HasPrefix(text, "**"))
}

// pick keeps the pieces of highest rank that fit, and prefers the earlier piece if two ranks
// are equal. It joins the pieces in their original order, and puts the mark wherever text is
// left out.
func pick(text string, pieces []piece, room int, size func(string) int, mark string) string {
	slices.SortStableFunc(pieces, func(a, b piece) int { return b.rank - a.rank })
	var kept []piece
	headed := map[*piece]bool{nil: true}
	for _, p := range pieces {
		if room <= size(mark) {
			break
		}
		cost, both := size(text[p.start:p.end])+size(mark)/2, []piece{p}
		if !headed[p.heading] {
			cost, both = cost+size(text[p.heading.start:p.heading.end])+size(mark)/2, append(both, *p.heading)
		}
		if cost <= room {
			kept, room, headed[p.heading] = append(kept, both...), room-cost, true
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

// condense shortens instructions or a report to about limit tokens of whole lines. It first
// keeps any verdict, the opening lines and the lines that set rules. Next come the first
// line of each section and the items of lists. Long examples come last.
func condense(encoding *tokens.Encoding, text string, limit int) string {
	const longLine, shortExample = 300, 160 // bytes; a longer line is judged sentence by sentence
	if len(text) <= 8*limit && encoding.Count(text) <= limit {
		return text
	}
	var pieces []piece
	// example is the offset at which the current block of code starts, or -1 outside a block.
	end, example, rank := 0, -1, 0
	var heading *piece
	add := func(start int, part string) {
		p := piece{start, start + len(part), rank, heading}
		if ruleCue.MatchString(strings.ToLower(part)) || heading != nil && heading.rank == 4 && rank > 1 {
			p.rank = 4
		}
		if heading != nil && heading.rank == 5 && start-heading.end < 2*longLine {
			p.rank = 5
		}
		pieces = append(pieces, p)
	}
	for line := range strings.Lines(text[:min(len(text), mostRead)]) {
		// Skip the line numbers that a file viewer adds.
		start, content := end, strings.TrimLeft(line, " \t0123456789→:|")
		end += len(line)
		switch isFence := strings.HasPrefix(content, "```"); {
		case isFence && example < 0:
			example = start
			continue
		case isFence:
			block := piece{example, start + len(strings.TrimRight(line, "\r\n")), 0, heading}
			if heading != nil && end-example <= shortExample {
				block.rank = heading.rank
			}
			pieces, example = append(pieces, block), -1
			continue
		case example >= 0, work.IsFraming(line), strings.Trim(content, " \t\r\n-|") == "":
			continue
		case len(pieces) < 3:
			rank = 4
		case isHeading(content):
			heading = &piece{start: start, end: start + len(strings.TrimRight(line, "\r\n")), rank: 2}
			if lower := strings.ToLower(content); verdictCue.MatchString(lower) {
				heading.rank = 5
			} else if ruleCue.MatchString(lower) {
				heading.rank = 4
			}
			continue
		case heading != nil && pieces[len(pieces)-1].heading != heading:
			rank = 3 // the first line of a section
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
	// No whole line or sentence fits.
	return encoding.Head(text, limit) + gapMark
}

// condensed returns a message shortened by [condense] to about limit tokens.
func (d *draft) condensed(i, limit int) plan.Fate {
	if m := d.h.Messages[i]; m.Tokens > limit && editable(m) {
		return d.stubWith(i, condense(d.h.Encoding, m.Text(), max(limit-maxNoticeTokens/2, shortMessage)))
	}
	return d.inFull(i)
}

// gist shortens one of the model's answers to about limit bytes. Its first choice is the
// answer's opening, and any closing question, since the person's next "yes" refers to that
// question. Next come figures, conclusions and links. Blocks of code are left out.
func gist(text string, limit int) string {
	const opening, ending = 80, 400 // bytes
	if text = strings.TrimSpace(text[:min(len(text), mostRead)]); len(text) <= limit {
		return indented(text)
	}
	var pieces []piece
	var heading *piece
	inCode := false
	for start, sentence := range prose.Sentences(text) {
		isFence := strings.HasPrefix(sentence, "```")
		if inCode = inCode != isFence; inCode || isFence {
			continue
		}
		p := piece{start, start + len(sentence), 1, heading}
		switch lower := strings.ToLower(sentence); {
		case start < opening:
			p.rank, limit = 5, max(limit, min(p.end+len(cutMark), 5*opening))
		case isHeading(sentence), text[start-1] == '\n' && strings.HasPrefix(sentence, "**") && len(sentence) < opening:
			heading = &piece{start: p.start, end: p.end}
			continue
		case len(text)-start < ending && strings.HasSuffix(strings.TrimRight(sentence, "*_"), "?"):
			p.rank, p.heading = 4, nil
		case figure.MatchString(sentence), conclusionCue.MatchString(lower), ruleCue.MatchString(lower):
			p.rank = 3
		case text[start-1] == '\n' || strings.TrimSpace(text[max(start-4, 0):start]) == "":
			p.rank = 2 // the first sentence of a paragraph or an item
		}
		pieces = append(pieces, p)
	}
	if len(pieces) == 0 || pieces[0].end-pieces[0].start > limit {
		return indented(work.Clip(text, limit))
	}
	return indented(pick(text, pieces, limit+len(cutMark), func(text string) int { return len(text) }, cutMark))
}

const cutMark = " … "

// A remark is the main point of the text that the model wrote along with a tool call. It is
// empty if the model only announced its next step.
type remark struct {
	text      string
	concludes bool
}

var (
	remarks = history.NewDerived(func(m *history.Message) remark { return readRemark(m.Text()) })
	// textRemarks returns the remarks of an agent that has no tool calls. It leaves out the
	// command with which such an agent ends its turn.
	textRemarks = history.NewDerived(func(m *history.Message) remark { return readRemark(strings.TrimSuffix(m.Text(), m.Action())) })
)

func readRemark(text string) remark {
	const remarkBytes, leastConclusion, leastStatement = 320, 25, 50
	text = thoughtLabel.ReplaceAllString(text[:min(len(text), mostRead/8)], "")
	var statements []piece
	var r remark
	var leadIn *piece
	for start, sentence := range prose.Sentences(text) {
		p, lower := piece{start: start, end: start + len(sentence)}, strings.ToLower(sentence)
		switch announces := intent.MatchString(lower) && !strings.Contains(lower, "instead"); {
		case announces, len(sentence) < leastConclusion:
		case conclusionCue.MatchString(lower) && isHeading(sentence) && p.end < len(strings.TrimSpace(text)):
			// The sentence only introduces a conclusion, which follows it.
			leadIn = &p
		case conclusionCue.MatchString(lower), leadIn != nil && text[start-1] == '\n':
			p.rank, p.heading, r.concludes = 1, leadIn, true
			fallthrough
		case len(sentence) >= leastStatement:
			statements = append(statements, p)
		}
	}
	if statements != nil {
		// A long remark is usually the model's summary, so it gets more room.
		short := strings.Trim(pick(text, statements, min(max(remarkBytes, len(text)/2), 2*remarkBytes), func(text string) int { return len(text) }, cutMark), " …")
		r.text = strings.Clone(indented(cmp.Or(short, work.Clip(text[statements[0].start:], remarkBytes))))
	}
	return r
}

// oneLine replaces the line breaks in a text with a symbol, so that no quoted line can look
// like a line that winnow wrote.
func oneLine(text string) string { return joinLines(text, " ⏎ ") }

// indented keeps the line breaks in a text, and indents every line after the first. As with
// [oneLine], the aim is that no quoted line can look like a line that winnow wrote.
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

// fenced puts text in a code block, with a fence that does not occur in the text.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return "\n" + fence + "\n" + text + "\n" + fence
}
