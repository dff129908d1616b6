// Package catalog answers a model's recalls with the text that a plan evicted.
//
// It reads only the history that it is given, so it cannot reach another conversation.
package catalog

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
)

// Behind returns a catalog of a history and of the earlier messages that a summary has
// replaced. All of the earlier messages count as evicted.
func Behind(earlier []*history.Message, h *history.History, made *plan.Plan) *Catalog {
	if len(earlier) == 0 {
		return &Catalog{History: h, Plan: made}
	}
	fates := slices.Repeat([]plan.Fate{{Action: plan.Drop}}, len(earlier))
	if made != nil {
		fates = append(fates, made.Fates...)
	}
	return &Catalog{History: history.New(slices.Concat(earlier, h.Messages), h.Fixed, h.Encoding), Plan: &plan.Plan{Fates: fates}}
}

// A Catalog answers questions about one request's history.
type Catalog struct {
	History *history.History
	Plan    *plan.Plan
	// ChunkTokens is the most text in one answer. It decides where chunks begin.
	ChunkTokens int
	// SpareTokens is the most that a search may spend on the text around its matches.
	SpareTokens int

	causes map[int][]*history.Call // by unit, filled as needed
}

// An Answer is the result of one question.
type Answer struct {
	Text string
	// Placeholder stands for the answer once there is no room for it. It is empty
	// for errors, which stay in view so that the model does not repeat them.
	Placeholder string
	Source      *history.Message // the one message that was recalled, or nil
	ID          string           // of Source
	Chunk       int              // of Source, from 1
	Miss        bool             // nothing was found
}

func miss(format string, args ...any) Answer {
	return Answer{Text: "[error: " + fmt.Sprintf(format, args...) + "]", Miss: true}
}

// NoRoom is the answer when the answers before it have used up the budget.
func NoRoom() Answer {
	return Answer{Text: "[no room for this now; ask for it again, alone]"}
}

// Answer answers a question.
func (c *Catalog) Answer(q recall.Question) Answer {
	switch {
	case q.ID == "" && !q.Meta:
		return miss("%s needs an id; %s finds one", recall.TextTool, recall.MetaTool)
	case q.Meta && q.Query != "":
		return c.search(q.Query)
	case q.ID == "":
		return c.page(max(q.Page, 1))
	}
	if ids := anID.FindAllString(q.ID, maxIDs+1); len(ids) > 1 {
		return c.several(ids, q.Meta)
	}
	digits, chunk := readID(q.ID)
	i := Find(c.History, digits)
	switch {
	case i < 0:
		return c.unknown(digits)
	case q.Meta:
		return listing(c.row(i, c.opening(i)))
	case q.Chunk != 0:
		chunk = q.Chunk
	}
	return c.chunk(i, chunk)
}

// maxIDs is the most ids that one question may name.
const maxIDs = 20

var anID = regexp.MustCompile(`(?i)\b[0-9a-f]{8,64}\b`)

// several answers a question that names several ids. It gives each message whole if
// that fits in what is left of one chunk. For any other it gives a row that tells the
// model to recall it alone.
func (c *Catalog) several(ids []string, rowsOnly bool) Answer {
	if len(ids) > maxIDs {
		return miss("one call takes at most %d ids", maxIDs)
	}
	var texts []string
	room, found := c.ChunkTokens-len(ids)*rowTokens, false
	for _, digits := range ids {
		i := Find(c.History, strings.ToLower(digits))
		switch {
		case i < 0:
			texts = append(texts, miss("the id %q does not exist; do not retry it", digits).Text)
		case rowsOnly:
			texts = append(texts, c.row(i, c.opening(i)))
		case c.History.Messages[i].Tokens > room || len(c.History.Messages[i].Media) > 0:
			texts = append(texts, c.row(i, ": not shown here; recall it alone"))
		default:
			m := c.History.Messages[i]
			texts, room = append(texts, fmt.Sprintf("[%s chunk 1/1]\n%s", c.History.ID(i), m.Recallable())), room-m.Tokens-c.History.Encoding.Count(m.Rare().Hosted)
		}
		found = found || i >= 0
	}
	text := strings.Join(texts, "\n\n")
	if c.History.Encoding.Count(text) > max(c.ChunkTokens, rowTokens) {
		return miss("there is no room for so many; recall one id at a time")
	}
	if !found {
		return Answer{Text: text, Miss: true}
	}
	return Answer{Text: text, Placeholder: "[these messages were removed again to save space]"}
}

var idForm = regexp.MustCompile(`^\W*(\w+)(?:.*chunk (\d{1,6}))?`)

// readID takes an id in any form in which winnow prints one, a whole header
// line included, and returns its digits and the chunk that it names, or 1.
func readID(text string) (digits string, chunk int) {
	match := idForm.FindStringSubmatch(text)
	if match == nil {
		return "", 1
	}
	chunk, _ = strconv.Atoi(match[2]) // absent is 0
	return strings.ToLower(match[1][:min(len(match[1]), 2*len(history.Sum{}))]), max(chunk, 1)
}

// Find returns the index of the message with an id, which is given without its mark,
// or -1. It also accepts more digits of the message's hash than winnow prints, but not
// fewer.
func Find(h *history.History, digits string) int {
	found := -1
	for i, m := range h.Messages {
		own := strings.TrimPrefix(h.ID(i), history.IDMark)
		if own == digits {
			return i
		}
		if strings.HasPrefix(digits, own) && strings.HasPrefix(hex.EncodeToString(m.Sum[:]), digits) {
			found = i
		}
	}
	return found
}

// chunks cuts a message between characters into pieces that join to the whole.
func (c *Catalog) chunks(i int) []string {
	m := c.History.Messages[i]
	text := m.Recallable()
	if len(m.Calls) == 0 && m.TextTokens <= c.ChunkTokens {
		return []string{text}
	}
	var chunks []string
	for text != "" {
		chunk := c.History.Encoding.Head(text, c.ChunkTokens)
		// A value is easier to copy when no chunk ends inside its line or word.
		for _, gap := range []string{"\n", " "} {
			if end := strings.LastIndex(chunk, gap) + 1; len(chunk) < len(text) && end > len(chunk)*7/8 {
				chunk = chunk[:end]
				break
			}
		}
		chunks, text = append(chunks, chunk), text[len(chunk):]
	}
	return chunks
}

func (c *Catalog) chunk(i, number int) Answer {
	chunks, id := c.chunks(i), c.History.ID(i)
	if number < 1 || number > len(chunks) {
		return miss("%s has chunks 1 to %d, and no chunk %d", id, len(chunks), number)
	}
	return Answer{
		Text:        fmt.Sprintf("[%s chunk %d/%d]\n%s", id, number, len(chunks), chunks[number-1]),
		Placeholder: fmt.Sprintf("[chunk %d of %s was removed again to save space]", number, id),
		Source:      c.History.Messages[i], ID: id, Chunk: number,
	}
}
