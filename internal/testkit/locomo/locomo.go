// Package locomo reads LoCoMo (Maharana et al., 2024), for the commands that measure on it.
package locomo

import (
	"bytes"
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

// A Text is what POST /facts takes. Its source lists the turns that it comes from.
type Text struct {
	Text   string    `json:"text"`
	Time   time.Time `json:"time"`
	Source string    `json:"source"`
}

// A Question is about one conversation.
type Question struct {
	Question string          `json:"question"`
	Answer   json.RawMessage `json:"answer"`   // a string or a number
	Evidence []string        `json:"evidence"` // the ids of turns
	Category int             `json:"category"`
}

// A Conversation has the questions that cite some evidence, and the answers of all.
type Conversation struct {
	Turns, Facts []Text
	Questions    []Question
	Answers      []string
}

type sample struct {
	QA           []Question                 `json:"qa"`
	Conversation map[string]json.RawMessage `json:"conversation"`
	Observation  map[string]observations    `json:"observation"`
}

// observations holds, for each speaker, pairs of a fact and its turn or turns.
type observations map[string][][2]json.RawMessage

// Some entries name several turns in one string.
var turnID = regexp.MustCompile(`D\d+:\d+`)

// Load reads locomo10.json, gzipped or not.
func Load(path string) ([]Conversation, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var in io.Reader = bytes.NewReader(data)
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		in = unzipped
	}
	var samples []sample
	if err := json.NewDecoder(in).Decode(&samples); err != nil {
		return nil, fmt.Errorf("%s is not LoCoMo's JSON: %w", path, err)
	}
	conversations := make([]Conversation, len(samples))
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

func (s sample) read() (Conversation, error) {
	var c Conversation
	for n := 1; s.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
		if err := s.readSession(fmt.Sprint("session_", n), &c); err != nil {
			return c, fmt.Errorf("session %d: %w", n, err)
		}
	}
	for _, q := range s.QA {
		c.Answers = append(c.Answers, string(q.Answer))
		if len(q.Evidence) > 0 {
			q.Evidence = slices.Compact(slices.Sorted(slices.Values(turnID.FindAllString(strings.Join(q.Evidence, " "), -1))))
			c.Questions = append(c.Questions, q)
		}
	}
	if len(c.Turns) == 0 || len(c.Questions) == 0 {
		return c, errors.New("it has no turns, or no question with evidence")
	}
	return c, nil
}

func (s sample) readSession(name string, c *Conversation) error {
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
		c.Turns = append(c.Turns, Text{Text: turn.Speaker + ": " + turn.Text, Time: at, Source: turn.ID})
	}
	bySpeaker := s.Observation[name+"_observation"]
	for _, speaker := range slices.Sorted(maps.Keys(bySpeaker)) {
		for _, pair := range bySpeaker[speaker] {
			fact := Text{Time: at, Source: strings.Join(turnID.FindAllString(string(pair[1]), -1), " ")}
			if err := json.Unmarshal(pair[0], &fact.Text); err != nil {
				return err
			}
			c.Facts = append(c.Facts, fact)
		}
	}
	return nil
}
