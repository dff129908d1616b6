package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A text is what POST /facts takes. Its source lists the turns that it comes from.
type text struct {
	Text   string    `json:"text"`
	Time   time.Time `json:"time"`
	Source string    `json:"source"`
}

type question struct {
	Question string          `json:"question"`
	Answer   json.RawMessage `json:"answer"` // a string or a number
	Evidence []string        `json:"evidence"`
	Category int             `json:"category"`
}

type conversation struct {
	turns, facts []text
	questions    []question
}

type sample struct {
	QA           []question                 `json:"qa"`
	Conversation map[string]json.RawMessage `json:"conversation"`
	Observation  map[string]observations    `json:"observation"`
}

// observations holds, for each speaker, pairs of a fact and its turn or turns.
type observations map[string][][2]json.RawMessage

// Some entries name several turns in one string.
var turnID = regexp.MustCompile(`D\d+:\d+`)

// load reads locomo10.json, gzipped or not.
func load(path string) ([]conversation, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewReader(file)
	var in io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if in, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
	}
	var samples []sample
	if err := json.NewDecoder(in).Decode(&samples); err != nil {
		return nil, fmt.Errorf("%s is not LoCoMo's JSON: %w", path, err)
	}
	conversations := make([]conversation, len(samples))
	for i, s := range samples {
		if conversations[i], err = s.read(); err != nil {
			return nil, fmt.Errorf("%s, conversation %d: %w", path, i+1, err)
		}
	}
	if len(conversations) == 0 {
		return nil, fmt.Errorf("%s holds no conversation", path)
	}
	return conversations, nil
}

func (s sample) read() (conversation, error) {
	var c conversation
	for n := 1; s.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
		if err := s.readSession(fmt.Sprint("session_", n), &c); err != nil {
			return c, fmt.Errorf("session %d: %w", n, err)
		}
	}
	for _, q := range s.QA {
		// Category 5 asks about things that were never said.
		if q.Category >= 1 && q.Category <= 4 && len(q.Evidence) > 0 {
			q.Evidence = slices.Compact(slices.Sorted(slices.Values(turnID.FindAllString(strings.Join(q.Evidence, " "), -1))))
			c.questions = append(c.questions, q)
		}
	}
	if len(c.turns) == 0 || len(c.questions) == 0 {
		return c, errors.New("it has no turns, or no question with evidence")
	}
	return c, nil
}

func (s sample) readSession(name string, c *conversation) error {
	var date string
	var turns []struct {
		Speaker string `json:"speaker"`
		ID      string `json:"dia_id"`
		Text    string `json:"text"`
	}
	if err := errors.Join(json.Unmarshal(s.Conversation[name+"_date_time"], &date), json.Unmarshal(s.Conversation[name], &turns)); err != nil {
		return err
	}
	at, err := time.Parse("3:04 pm on 2 January, 2006", date)
	if err != nil {
		return err
	}
	for _, turn := range turns {
		c.turns = append(c.turns, text{Text: turn.Speaker + ": " + turn.Text, Time: at, Source: turn.ID})
	}
	bySpeaker := s.Observation[name+"_observation"]
	for _, speaker := range slices.Sorted(maps.Keys(bySpeaker)) {
		for _, pair := range bySpeaker[speaker] {
			fact := text{Time: at, Source: strings.Join(turnID.FindAllString(string(pair[1]), -1), " ")}
			if err := json.Unmarshal(pair[0], &fact.Text); err != nil {
				return err
			}
			c.facts = append(c.facts, fact)
		}
	}
	return nil
}
