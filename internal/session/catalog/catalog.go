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

// Behind returns a catalog of the history h, together with the earlier messages that a
// summary has replaced. All of the earlier messages count as evicted.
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
	// ChunkTokens limits the text in one answer. A longer message is split into chunks of
	// about this size.
	ChunkTokens int
	// SpareTokens is the most that a search may spend on the text around its matches.
	SpareTokens int

	// causes holds, for each unit that has been looked at, the calls that produced the
	// unit's tool results.
	causes map[int][]*history.Call
}

// An Answer is the result of one question.
type Answer struct {
	Text string
	// Placeholder replaces Text in the view when there is no longer room for Text. An
	// error has no placeholder: it stays in view, so that the model does not repeat its
	// mistake.
	Placeholder string
	// If the answer is a chunk of a single message, Source is that message. Otherwise
	// Source is nil. ID is the message's id, and Chunk is the chunk's number. The first
	// chunk has the number 1.
	Source *history.Message
	ID     string
	Chunk  int
	Miss   bool // nothing was found
}

func miss(format string, args ...any) Answer {
	return Answer{Text: "[error: " + fmt.Sprintf(format, args...) + "]", Miss: true}
}

// NoRoom returns the answer to a recall for which the earlier answers in the same round
// have left no room.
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

// The method "several" answers a question that names more than one id. The whole answer
// may be as large as one chunk. Each message that still fits is given whole. For a
// message that does not fit or has media, the answer has a line that tells the model to
// recall that message alone.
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

// readID parses an id in any form in which winnow prints ids, such as "§81220069" or
// "[§81220069 chunk 2/3]". It returns the id's digits and the chunk's number, which is 1
// if the text names no chunk.
func readID(text string) (digits string, chunk int) {
	match := idForm.FindStringSubmatch(text)
	if match == nil {
		return "", 1
	}
	// If the text names no chunk, Atoi gives 0.
	chunk, _ = strconv.Atoi(match[2])
	return strings.ToLower(match[1][:min(len(match[1]), 2*len(history.Sum{}))]), max(chunk, 1)
}

// Find returns the index of the message whose id has the given digits, or -1. The digits
// come without the leading §. An id is a prefix of the message's hash. Find also accepts
// a longer prefix of that hash, but not a shorter prefix.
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

// chunks splits message i into pieces that together are its whole text. It never splits
// a character.
func (c *Catalog) chunks(i int) []string {
	m := c.History.Messages[i]
	text := m.Recallable()
	if len(m.Calls) == 0 && m.TextTokens <= c.ChunkTokens {
		return []string{text}
	}
	var chunks []string
	for text != "" {
		chunk := c.History.Encoding.Head(text, c.ChunkTokens)
		// End the chunk at a line break or a space if possible, so that a value which the
		// model may want to copy is not split between two chunks.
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
