package main

import (
	"regexp"
	"strconv"
	"strings"
)

const fromView, fromRecall = "I can see it:", "I recalled it:"

var (
	asked   = regexp.MustCompile(`^What is the code of (\S+)\?`)
	listRow = regexp.MustCompile(`^(§\w+) (?:.*, chunk (\d+)/\d+:)?`)
)

// seek is a model that knows only the view. It searches for the key, recalls the
// message that has it, and quotes the chunk: never an excerpt or the list of
// matches. It reads the line from the view only if no evicted message has it.
func seek(view prompt) turn {
	var key string
	for _, e := range view.entries {
		if match := asked.FindStringSubmatch(e.text); match != nil && e.role == user {
			key = match[1]
		}
	}
	way := offered(view)
	last, answer := lastAnswer(view)
	if last != nil && len(last.calls) == 0 {
		way = byLine // the note that said so may have made room for the answer
	}
	switch {
	case last == nil && way != noWay:
		return way.askSearch(view, key)
	case last != nil && !strings.HasPrefix(last.recallable(), "_recall_meta"):
		if piece, ok := lastChunk(answer); ok {
			return turn{text: fromRecall + "\n" + piece.text}
		}
		return turn{text: "The recall gave: " + answer}
	}
	// An answer that is lodged in a tool result follows whatever that held.
	_, matches, _ := strings.Cut(answer[max(strings.LastIndex(answer, "matching messages"), 0):], "\n")
	for row := range strings.Lines(matches) {
		if match := listRow.FindStringSubmatch(row); match != nil && strings.Contains(row, key) {
			number, _ := strconv.Atoi(match[2]) // absent is 0
			return way.askChunk(view, match[1], max(number, 1))
		}
	}
	line := regexp.MustCompile("The code of " + regexp.QuoteMeta(key) + " is «.*?»")
	for _, e := range view.entries {
		if found := line.FindString(e.recallable()); found != "" {
			return turn{text: fromView + "\n" + found}
		}
	}
	if searches(view) == 1 {
		return way.askSearch(view, key) // it may have been evicted to make room for the first answer
	}
	return turn{text: "It is not in view, and the search gave: " + answer}
}

func searches(view prompt) (count int) {
	for _, e := range view.entries {
		if e.recalls() {
			count++
		}
	}
	return count
}
