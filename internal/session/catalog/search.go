package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history/prose"
	"winnow/internal/history/work"
)

const (
	maxMatchRows = 10
	// maxPlaces is how many occurrences of each term are examined in one message.
	maxPlaces = 256
	// A match is shown with its whole line if the line has at most shortLine bytes, and
	// otherwise with its sentence. At most contextBytes are shown on each side.
	shortLine    = 240
	contextBytes = 400
	// outdatedShare scales the score of a match in text that has since been replaced.
	outdatedShare = 0.4
)

// A document is an evicted message made ready for searching.
type document struct {
	message int
	text    string
	// The field "folded" is the text in lower case. The field "cause" holds, also in lower
	// case, the name and arguments of the calls that the message makes or answers.
	folded, cause string
	// replacedBy is the index of a message that holds a newer version of this whole text,
	// or -1.
	replacedBy int

	score float64
	// The field "match" is the text that matched best. The field "at" is the byte offset of
	// that match, and "passage" is the text around the match.
	match   string
	passage string
	at      int
	// takenOut means that a later edit has changed the line that holds the match.
	takenOut bool
}

// search ranks the evicted messages by their best line, and ranks outdated text lower.
// Terms also match inside words, since a model seldom remembers all of an id or a
// path.
func (c *Catalog) search(query string) Answer {
	log := work.CommonTools.Read(c.History, c.History.Observation)
	documents := c.documents(log)
	terms, removed := weigh(splitQuery(query), documents), log.Removals()
	for _, d := range documents {
		d.rate(terms, removed)
	}
	documents = slices.DeleteFunc(documents, func(d *document) bool { return d.score == 0 })
	if len(documents) == 0 {
		return miss("no removed message holds those words; try others, or list page 1")
	}
	slices.SortFunc(documents, func(a, b *document) int { return cmp.Or(cmp.Compare(b.score, a.score), b.message-a.message) })

	text := fmt.Sprintf("[%d matching messages, best first]", len(documents))
	for n, d := range documents[:min(len(documents), maxMatchRows)] {
		longer := text + "\n" + c.row(d.message, c.place(d)+": "+c.warning(d)+d.passage)
		if n > 0 && c.History.Encoding.Count(longer) > c.ChunkTokens {
			break
		}
		text = longer
	}
	text += c.passages(documents[:min(len(documents), maxMatchRows)], min(c.ChunkTokens, c.SpareTokens)-c.History.Encoding.Count(text)-mostPassages)
	return listing(c.History.Encoding.Head(text, max(c.ChunkTokens, rowTokens)))
}

func (c *Catalog) documents(log *work.Log) []*document {
	var documents []*document
	for _, i := range c.evicted() {
		m := c.History.Messages[i]
		d := &document{message: i, text: m.Readable() + m.Rare().Hosted, replacedBy: -1}
		d.folded = fold(d.text)
		for _, call := range m.Calls {
			d.cause += fold(call.Name + " " + call.Arguments[:min(len(call.Arguments), contextBytes)])
		}
		if cause := c.cause(i); cause != nil {
			d.cause = fold(cause.Name + " " + cause.Values())
		}
		if step := log.StepOf(i); step != nil && step.ReplacedBy != nil && !step.Changes() {
			for step.ReplacedBy != nil {
				step = step.ReplacedBy
			}
			d.replacedBy = step.Result
			if step.Changes() {
				d.replacedBy = step.Message
			}
		}
		documents = append(documents, d)
	}
	return documents
}

func (c *Catalog) warning(d *document) string {
	switch {
	case d.replacedBy >= 0 && c.History.ID(d.replacedBy) != c.History.ID(d.message):
		return "(outdated by " + c.History.ID(d.replacedBy) + ") "
	case d.takenOut:
		return "(since edited out) "
	}
	return ""
}

// The method place names the chunk that holds a match, if the message has several
// chunks.
func (c *Catalog) place(d *document) string {
	m, at := c.History.Messages[d.message], d.at
	if at >= len(m.Text()) {
		// The search reads a call's arguments with their JSON escapes decoded, but a recall
		// returns them as the model wrote them. So the match has to be found again in the
		// written form.
		written := m.Recallable()[len(m.Text()):]
		found := strings.Index(written, d.passage)
		if found < 0 {
			found = strings.Index(written, d.match)
		}
		at = len(m.Text()) + max(found, 0)
	}
	chunks := c.chunks(d.message)
	for n, chunk := range chunks {
		at -= len(chunk)
		if at < 0 && len(chunks) > 1 {
			return fmt.Sprintf(", chunk %d/%d", n+1, len(chunks))
		}
	}
	return ""
}

func (d *document) rate(terms []term, removed work.Removals) {
	best := 0.0
	for _, t := range terms {
		from := 0
		for range maxPlaces {
			n := strings.Index(d.folded[from:], t.text)
			if n < 0 {
				break
			}
			at := from + n
			start, end := lineAround(d.text, at, at+len(t.text))
			score := rateLine(d.folded[start:end], terms)
			takenOut := score > best && removed.Holds(d.text[start:end], d.message)
			if takenOut {
				score *= outdatedShare
			}
			if score > best {
				best, d.at, d.match, d.takenOut = score, at, d.text[at:at+len(t.text)], takenOut
			}
			from = at + len(t.text)
		}
		if from > 0 || strings.Contains(d.cause, t.text) {
			d.score += t.weight
		}
	}
	d.score, d.passage = d.score+2*best, passageAt(d.text, d.at, d.at+len(d.match))
	if d.replacedBy >= 0 {
		d.score *= outdatedShare
	}
}

// lineAround returns the bounds of the line that holds a match. A long line is limited
// to contextBytes on each side of the match.
func lineAround(text string, from, to int) (start, end int) {
	start, end = max(from-contextBytes, 0), min(to+contextBytes, from+2*contextBytes, len(text))
	start += strings.LastIndexAny(text[start:from], "\r\n") + 1
	if n := strings.IndexAny(text[from:end], "\r\n"); n >= 0 {
		end = from + n
	}
	for start < from && !utf8.RuneStart(text[start]) {
		start++
	}
	for end > start && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return start, end
}

// passageAt returns the whole sentences that hold a match, joined into one line.
func passageAt(text string, from, to int) string {
	start, end := lineAround(text, from, to)
	if end-start > shortLine {
		first, last := end, start
		for at, sentence := range prose.Sentences(text[start:end]) {
			if at += start; at < max(to, from+1) && at+len(sentence) > from {
				first, last = min(first, at), at+len(sentence)
			}
		}
		return text[min(first, last):last]
	}
	// A sentence that is wrapped, or that ends in a colon, goes on in the next line.
	passage := strings.TrimSpace(text[start:end])
	if end+1 < len(text) && text[end] == '\n' {
		_, nextEnd := lineAround(text, end+1, end+1)
		next := strings.TrimSpace(text[end+1 : max(nextEnd, end+1)])
		words, plain := prose.PlainShare(passage)
		wrapped := words > 8 && plain > 0.8 && !strings.ContainsAny(passage[len(passage)-1:], ".!?")
		for _, rest := range prose.Sentences(next) {
			if wrapped || strings.HasSuffix(passage, ":") {
				passage += " " + rest
			}
			break
		}
	}
	return passage
}
