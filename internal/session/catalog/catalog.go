// Package catalog answers a model's recalls with the text that a plan evicted.
//
// It reads only the history that it is given, so it cannot reach another conversation.
package catalog

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
)

// A Catalog answers questions about one request's history.
type Catalog struct {
	History *history.History
	Plan    *plan.Plan
	// ChunkTokens is the most text in one answer. It decides where chunks begin.
	ChunkTokens int

	causes map[int][]*history.Call // by unit, filled as needed
}

// An Answer is the result of one question.
type Answer struct {
	Text string
	// Placeholder stands for the answer once there is no room for it. It is empty
	// for errors, which stay in view so that the model does not repeat them.
	Placeholder string
	Source      int  // the recalled message, or -1
	Chunk       int  // of Source, from 1
	Miss        bool // nothing was found
}

func miss(format string, args ...any) Answer {
	return Answer{Text: "[error: " + fmt.Sprintf(format, args...) + "]", Source: -1, Miss: true}
}

// NoRoom is the answer when the answers before it have used up the budget.
func NoRoom() Answer {
	return Answer{Text: "[no room for this now; ask for it again, alone]", Source: -1}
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

// Find returns the message that has an id, given without its mark, or -1. More
// digits than winnow prints are right too; fewer are not.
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
		Source:      i, Chunk: number,
	}
}
