package recall

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTerms      = 16
	maxMatchRows  = 10
	maxPlaces     = 256 // tried in one message for each term
	contextBefore = 100 // bytes of a long line shown before a match
	contextAfter  = 160
)

type term struct {
	text   string
	weight float64
}

// A document is an evicted message made ready for searching.
type document struct {
	message        int
	text           string
	folded, cause  string // in lower case
	score          float64
	start, at, end int // of the best line, and of the match in it
}

// search ranks the evicted messages by their best line. Terms match inside
// words too, since ids and paths are seldom remembered whole.
func (c *Catalog) search(query string) Answer {
	var documents []*document
	for _, i := range c.evicted() {
		d := &document{message: i, text: c.History.Messages[i].Recallable()}
		d.folded = fold(d.text)
		if cause := c.cause(i); cause != nil {
			d.cause = fold(cause.Name + " " + cause.Values)
		}
		documents = append(documents, d)
	}
	terms := weigh(splitQuery(query), documents)
	for _, d := range documents {
		d.rate(terms)
	}
	documents = slices.DeleteFunc(documents, func(d *document) bool { return d.score == 0 })
	if len(documents) == 0 {
		return miss("no removed message holds those words; try others, or list page 1")
	}
	slices.Reverse(documents) // of equals, the newest first
	slices.SortStableFunc(documents, func(a, b *document) int { return cmp.Compare(b.score, a.score) })

	text := fmt.Sprintf("[%d matching messages, best first]", len(documents))
	for n, d := range documents[:min(len(documents), maxMatchRows)] {
		longer := text + "\n" + c.row(d.message, c.place(d)+": "+strings.TrimSpace(d.text[d.start:d.end]))
		if n > 0 && c.History.Encoding.Count(longer) > c.ChunkTokens {
			break
		}
		text = longer
	}
	return listing(c.History.Encoding.Head(text, max(c.ChunkTokens, rowTokens)))
}

// place names the chunk that holds a match, if the message has several.
func (c *Catalog) place(d *document) string {
	chunks, at := c.chunks(d.message), d.at
	for n, chunk := range chunks {
		if at -= len(chunk); at < 0 && len(chunks) > 1 {
			return fmt.Sprintf(", chunk %d/%d", n+1, len(chunks))
		}
	}
	return ""
}

// splitQuery returns the query's words, and the whole phrase if it has several.
func splitQuery(query string) []string {
	var words []string
	for word := range strings.FieldsSeq(fold(query)) {
		if word = cmp.Or(strings.Trim(word, "\"'`,;:.?!()[]"), word); len(words) < maxTerms && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if len(words) > 1 {
		words = append(words, strings.Trim(fold(query), "\"'` "))
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// weigh gives rare terms more weight.
func weigh(words []string, documents []*document) []term {
	terms := make([]term, len(words))
	for n, word := range words {
		holders := 0
		for _, d := range documents {
			if strings.Contains(d.folded, word) {
				holders++
			}
		}
		terms[n] = term{word, math.Log(1 + float64(len(documents)+1)/float64(holders+1))}
	}
	return terms
}

func (d *document) rate(terms []term) {
	best := 0.0
	for _, t := range terms {
		from := 0
		for range maxPlaces {
			n := strings.Index(d.folded[from:], t.text)
			if n < 0 {
				break
			}
			start, end := lineAround(d.text, from+n, from+n+len(t.text))
			if score := rateLine(d.folded[start:end], terms); score > best {
				best, d.start, d.at, d.end = score, start, from+n, end
			}
			from += n + len(t.text)
		}
		if from > 0 || strings.Contains(d.cause, t.text) {
			d.score += t.weight
		}
	}
	if best == 0 {
		d.start, d.end = lineAround(d.text, 0, 0) // only its call matched
	}
	d.score += 2 * best
}

// rateLine counts a term double where it is a whole word.
func rateLine(line string, terms []term) float64 {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	score := 0.0
	for _, t := range terms {
		before, after, found := strings.Cut(line, t.text)
		if !found {
			continue
		}
		score += t.weight
		last, _ := utf8.DecodeLastRuneInString(before)
		if next, _ := utf8.DecodeRuneInString(after); !inWord(last) && !inWord(next) {
			score += t.weight
		}
	}
	return score
}

// lineAround returns the bounds of the line that holds a match, or of as much
// of it as is worth showing.
func lineAround(text string, from, to int) (start, end int) {
	start, end = max(from-contextBefore, 0), min(to+contextAfter, from+2*contextAfter, len(text))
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

// fold lowers case where that keeps every offset.
func fold(text string) string {
	folded := []byte(text)
	for at, r := range text {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(folded[at:], lower)
		}
	}
	return string(folded)
}
