package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A way is how a view says to recall.
type way int

const (
	noWay way = iota
	byTool
	byLine
)

func offered(view prompt) way {
	if strings.Contains(view.fields["tools"], `"_recall"`) {
		return byTool
	}
	if slices.ContainsFunc(view.entries, func(e *entry) bool {
		return e.role != assistant && strings.Contains(e.text, "only") && strings.Contains(e.text, ": _recall §")
	}) {
		return byLine
	}
	return noWay
}

func (w way) ask(view prompt, name, arguments, words string) turn {
	if w == byLine {
		return turn{text: name + " " + words}
	}
	return turn{calls: []call{{fmt.Sprint("recall_", len(view.entries), "_", view.tokens()), name, arguments}}}
}

func (w way) askChunk(view prompt, id string, chunk int) turn {
	return w.ask(view, "_recall", fmt.Sprintf(`{"id":%q,"chunk":%d}`, id, chunk), fmt.Sprint(id, " ", chunk))
}

func (w way) askSearch(view prompt, query string) turn {
	return w.ask(view, "_recall_meta", fmt.Sprintf(`{"query":%q}`, query), query)
}

// lastAnswer returns the model's latest recall and the text that holds its
// answer, if the view ends with one.
func lastAnswer(view prompt) (question *entry, answer string) {
	n := len(view.entries)
	if n < 2 || !view.entries[n-2].recalls() {
		return nil, ""
	}
	answer = view.entries[n-1].text
	if strings.Contains(answer, "at the end of the last tool result") && strings.HasPrefix(answer, "[winnow:") {
		for _, e := range view.entries {
			if e.role == tool {
				answer = e.text
			}
		}
	}
	return view.entries[n-2], answer
}

var chunkHeader = regexp.MustCompile(`\[(§\w+) chunk (\d+)/(\d+)\]\n`)

type chunk struct {
	id, text   string
	number, of int
}

// lastChunk returns the chunk that ends a text.
func lastChunk(text string) (chunk, bool) {
	headers := chunkHeader.FindAllStringSubmatchIndex(text, -1)
	if headers == nil {
		return chunk{}, false
	}
	at := headers[len(headers)-1]
	number, _ := strconv.Atoi(text[at[4]:at[5]]) // digits
	of, _ := strconv.Atoi(text[at[6]:at[7]])
	return chunk{text[at[2]:at[3]], text[at[1]:], number, of}, true
}
