package main

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/testkit/locomo"
	"winnow/scorer/internal/chat"
)

// A conversation is the same turns under two labels.
type conversation struct {
	cited     []chat.Turn // positive if a question cites it as evidence
	answering []chat.Turn // positive if it holds 40% of some question's answer
}

func read(path string) (all []conversation, err error) {
	loaded, err := locomo.Load(path)
	if err == nil && len(loaded) < 2 {
		err = fmt.Errorf("%s has %d conversations; leaving one out needs 2", path, len(loaded))
	}
	for _, c := range loaded {
		all = append(all, label(c))
	}
	return all, err
}

func label(given locomo.Conversation) (c conversation) {
	var answers [][]string
	for _, answer := range given.Answers {
		answers = append(answers, chat.ContentWords(answer))
	}
	for i, t := range given.Turns {
		cited := slices.ContainsFunc(given.Questions, func(q locomo.Question) bool { return slices.Contains(q.Evidence, t.Source) })
		turn := chat.Turn{Text: t.Text, Index: i, Of: len(given.Turns), Positive: cited}
		c.cited = append(c.cited, turn)
		_, said, _ := strings.Cut(t.Text, ": ")
		words := chat.ContentWords(said)
		turn.Positive = slices.ContainsFunc(answers, func(answer []string) bool { return chat.Answers(words, answer) })
		c.answering = append(c.answering, turn)
	}
	return c
}
