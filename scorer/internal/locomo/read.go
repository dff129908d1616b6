package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"winnow/scorer/internal/chat"
)

// A conversation is the same turns under two labels.
type conversation struct {
	cited     []chat.Turn // positive if a question cites it as evidence
	answering []chat.Turn // positive if it holds 40% of some question's answer
}

type sample struct {
	Conversation map[string]json.RawMessage `json:"conversation"`
	Questions    []struct {
		Answer   json.RawMessage `json:"answer"` // a string or a number
		Evidence []string        `json:"evidence"`
	} `json:"qa"`
}

type utterance struct {
	Speaker string `json:"speaker"`
	ID      string `json:"dia_id"`
	Text    string `json:"text"`
}

func read(path string) ([]conversation, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(unzipped); err != nil {
			return nil, fmt.Errorf("decompressing %s: %w", path, err)
		}
	}
	var samples []sample
	if err := json.Unmarshal(data, &samples); err != nil {
		return nil, fmt.Errorf("%s is not LoCoMo's JSON: %w", path, err)
	}
	if len(samples) < 2 {
		return nil, fmt.Errorf("%s has %d conversations; leaving one out needs 2", path, len(samples))
	}
	all := make([]conversation, len(samples))
	for i, s := range samples {
		if all[i], err = s.label(); err != nil {
			return nil, fmt.Errorf("%s, conversation %d: %w", path, i+1, err)
		}
	}
	return all, nil
}

// Some evidence strings name several turns.
var turnID = regexp.MustCompile(`D\d+:\d+`)

func (s sample) label() (conversation, error) {
	var utterances []utterance
	for number := 1; ; number++ {
		raw, found := s.Conversation[fmt.Sprint("session_", number)]
		if !found {
			break
		}
		var session []utterance
		if err := json.Unmarshal(raw, &session); err != nil {
			return conversation{}, fmt.Errorf("session %d: %w", number, err)
		}
		utterances = append(utterances, session...)
	}

	cited := map[string]bool{}
	var answers [][]string
	for _, question := range s.Questions {
		answers = append(answers, chat.ContentWords(string(question.Answer)))
		for _, evidence := range question.Evidence {
			for _, id := range turnID.FindAllString(evidence, -1) {
				cited[id] = true
			}
		}
	}

	var c conversation
	for i, u := range utterances {
		turn := chat.Turn{Text: u.Speaker + ": " + u.Text, Index: i, Of: len(utterances), Positive: cited[u.ID]}
		c.cited = append(c.cited, turn)
		words := chat.ContentWords(u.Text)
		turn.Positive = slices.ContainsFunc(answers, func(answer []string) bool { return chat.Answers(words, answer) })
		c.answering = append(c.answering, turn)
	}
	if !slices.ContainsFunc(c.cited, func(turn chat.Turn) bool { return turn.Positive }) {
		return conversation{}, errors.New("no question cites any of its turns")
	}
	return c, nil
}
