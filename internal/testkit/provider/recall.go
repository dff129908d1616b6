package provider

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file is what scripted models know of winnow's wording.

var (
	anyID     = regexp.MustCompile(`§[0-9a-f]{8,}`)
	matchRow  = regexp.MustCompile(`(?m)^(§[0-9a-f]+) step .*? tokens(?:, chunk (\d+)/\d+)?: .*`)
	chunkLine = regexp.MustCompile(`\[(§[0-9a-f]+) chunk (\d+)/(\d+)]\n`)
)

// IDs returns the ids of messages that a text shows.
func IDs(text string) []string { return anyID.FindAllString(text, -1) }

// OffersRecall reports whether the request tells the model how to recall.
func (r *Request) OffersRecall() bool {
	explains := func(m Message) bool { return m.Role != "assistant" && strings.Contains(m.Text, ": _recall §") }
	return slices.Contains(r.Tools, "_recall") && !r.hides("_recall") || slices.ContainsFunc(r.Messages, explains)
}

// Recall returns the reply that asks for a chunk, in the form that the request offers.
func Recall(r *Request, id string, chunk int) Reply {
	return ask(r, "_recall", fmt.Sprintf(`{"id":%q,"chunk":%d}`, id, chunk), fmt.Sprint(id, " ", chunk))
}

// Search is like Recall, for words.
func Search(r *Request, words string) Reply {
	return ask(r, "_recall_meta", fmt.Sprintf(`{"query":%s}`, encode(words)), words)
}

func ask(r *Request, name, arguments, line string) Reply {
	if !slices.Contains(r.Tools, "_recall_meta") {
		return Reply{Text: name + " " + line}
	}
	return Reply{Calls: []Call{{ID: "recall_" + r.Digest(), Name: name, Arguments: arguments}}}
}

// Digest is a short name for the request, from which to make the id of a call.
func (r *Request) Digest() string { return fmt.Sprintf("%x", crc32.ChecksumIEEE(r.Body)) }

// told returns the text that ends with winnow's answer to the latest recall.
func (r *Request) told() string {
	last := r.Last().Text
	if strings.HasPrefix(last, "[the media of") {
		return r.Messages[len(r.Messages)-2].Text
	}
	for _, m := range slices.Backward(r.Messages) {
		// In the one-line form a tool's text comes at the end of the last result.
		if m.Role == "tool" && strings.HasPrefix(last, "[winnow: what you asked for") {
			return m.Text
		}
	}
	return last
}

// A Chunk is a piece of a recalled message, or a row that names one.
type Chunk struct {
	ID, Text   string
	Number, Of int
}

// Recalled returns the chunk that the request ends with, or else the zero one.
func (r *Request) Recalled() Chunk {
	told := r.told()
	headers := chunkLine.FindAllStringSubmatch(told, -1)
	if headers == nil {
		return Chunk{}
	}
	header := headers[len(headers)-1]
	return Chunk{header[1], told[strings.LastIndex(told, header[0])+len(header[0]):], number(header[2]), number(header[3])}
}

// Found returns the rows of the search result that the request ends with, best first.
func (r *Request) Found() []Chunk {
	told := r.told()
	at := strings.LastIndex(told, "matching messages")
	if at < 0 {
		return nil
	}
	return each(matchRow.FindAllStringSubmatch(told[at:], -1), func(row []string) Chunk {
		return Chunk{ID: row[1], Text: row[0], Number: number(row[2])}
	})
}

// number gives 1 for no digits, as in the row of a message of one chunk.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return max(n, 1)
}

// Seeker returns a model that searches for words, recalls the best match, and
// answers with the chunk that it got. It knows only what it is sent.
func Seeker(words string) Model {
	return func(r *Request) Reply {
		if chunk := r.Recalled(); chunk.ID != "" {
			return Reply{Text: chunk.Text}
		}
		if rows := r.Found(); len(rows) > 0 {
			return Recall(r, rows[0].ID, rows[0].Number)
		}
		return Search(r, words)
	}
}
