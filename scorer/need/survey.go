// Package need predicts what a model would have to fetch again if a view left it
// out: the values that it is going to write, and the files that it is going to edit.
//
// Each feature falls into one of a few levels, and each level has a weight, so
// scoring is a sum of look-ups.
package need

import (
	"path"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/work"
)

// A survey reads only the end of a history, so its cost does not grow with the run.
const (
	mostUnits    = 120
	mostBytes    = 512 << 10
	messageBytes = 48 << 10

	// A stretch ends at the first blank line or end of a record after leastBytes,
	// and otherwise at the first end of a line after usualBytes.
	leastBytes   = 200
	usualBytes   = 450
	longestBytes = 1200
)

// A Stretch is a few consecutive lines of a call or of its result, or a record in
// a long line.
type Stretch struct {
	Step        *work.Step
	Message     int
	Said        bool // it is of what the model said beside the call
	Text        string
	Start       int // its offset in the call's or the result's text
	First, Last int // its lines, from 1
	Values      []int32
}

// A Survey is the stretches of a history's newest steps, and the values in them.
type Survey struct {
	Stretches []Stretch

	h      *history.History
	steps  []*work.Step
	ids    map[string]int32
	values []value
	files  map[string]*file // by base name
}

type value struct {
	text          string
	written, seen sightings
	first         int // unit
	stretch       int // the latest that holds it
	stretches     int
}

// sightings counts the messages that hold a value.
type sightings struct{ count, message, unit int }

type file struct{ reads, changes, lastChange, lastUse int }

// NewSurvey reads the newest steps of a history.
func NewSurvey(h *history.History, log *work.Log) *Survey {
	s := &Survey{h: h, ids: map[string]int32{}, files: map[string]*file{}}
	first := len(h.Units)
	for size := 0; first > max(len(h.Units)-mostUnits, 0) && size < mostBytes; size += min(4*h.Units[first].Tokens, messageBytes) {
		first--
	}
	s.steps = log.Between(first, len(h.Units)-1)
	for _, step := range s.steps {
		turn := h.Messages[step.Message]
		said, call := turn.Text(), turn.Action()
		if len(turn.Calls) > 0 {
			call = turn.Calls[step.Call].Values()
		} else {
			said = strings.TrimSuffix(said, call)
		}
		if step.Call == 0 {
			s.split(Stretch{Step: step, Message: step.Message, Said: true}, said)
		}
		s.split(Stretch{Step: step, Message: step.Message}, call)
		if step.Result >= 0 {
			s.split(Stretch{Step: step, Message: step.Result}, h.Messages[step.Result].Text())
		}
		s.noteFiles(step)
	}
	return s
}

func (s *Survey) noteFiles(step *work.Step) {
	for _, name := range step.Files {
		f := s.files[path.Base(name)]
		if f == nil {
			f = &file{}
			s.files[path.Base(name)] = f
		}
		if f.lastUse = step.Unit; step.HasChanged() {
			f.changes, f.lastChange = f.changes+1, step.Unit
		} else {
			f.reads++
		}
	}
}

// split cuts a text into stretches, and keeps those that hold a value.
func (s *Survey) split(source Stretch, text string) {
	text = text[:min(len(text), messageBytes)]
	for start, line := 0, 1; start < len(text); {
		part := text[start : start+stretchLength(text[start:])]
		stretch := source
		stretch.Text, stretch.Start, stretch.First, stretch.Last = part, start, line, line+strings.Count(strings.TrimSuffix(part, "\n"), "\n")
		for text := range Values(part) {
			id := s.sight(text, source.Step.Unit, source.Message)
			if v := &s.values[id]; v.stretch != len(s.Stretches) {
				v.stretch, v.stretches, stretch.Values = len(s.Stretches), v.stretches+1, append(stretch.Values, id)
			}
		}
		if stretch.Values != nil {
			s.Stretches = append(s.Stretches, stretch)
		}
		start, line = start+len(part), line+strings.Count(part, "\n")
	}
}

func stretchLength(text string) int {
	if len(text) <= leastBytes+usualBytes {
		return len(text) // so that no scrap is left over
	}
	rest := text[leastBytes:min(len(text), longestBytes)]
	// The fields of a record mean little apart, so a record stays in one piece.
	if opening := strings.TrimLeft(text[:leastBytes], " \t\n,"); strings.IndexAny(opening, "{[") == 0 && strings.Contains(opening, `":`) {
		if end := strings.Index(rest, "},"); end >= 0 {
			return leastBytes + end + len("},")
		}
		return leastBytes + len(rest)
	}
	length := leastBytes
	for line := range strings.Lines(rest) {
		isBlank := length > leastBytes && strings.Trim(line, " \t\r\n0123456789:→|") == ""
		if length += len(line); isBlank || length >= usualBytes {
			break
		}
	}
	return length
}

func (s *Survey) sight(text string, unit, message int) int32 {
	id, known := s.ids[text]
	if !known {
		id = int32(len(s.values))
		s.ids[text], s.values = id, append(s.values, value{text: text, first: unit, stretch: -1})
	}
	sighted := &s.values[id].seen
	if s.h.Messages[message].Role == history.Model {
		sighted = &s.values[id].written
	}
	if sighted.message != message {
		*sighted = sightings{sighted.count + 1, message, unit}
	}
	return id
}

// EachValue calls found with the id of each of the survey's values that a text holds.
func (s *Survey) EachValue(text string, found func(id int32)) {
	for text := range Values(text) {
		if id, known := s.ids[text]; known {
			found(id)
		}
	}
}

// Name returns a value, and the latest stretch that holds it. It reports whether
// the value is a name or a path, which means something alone as an id or a number does not.
func (s *Survey) Name(id int) (text string, in *Stretch, isName bool) {
	v := &s.values[id]
	shape := shapeOf(v.text)
	return v.text, &s.Stretches[v.stretch], shape > 1 && shape != 3 && classes[v.text[0]] != digit
}

// Steps returns the steps that the survey has read.
func (s *Survey) Steps() []*work.Step { return s.steps }

// Reads returns the steps that show a file as it still is.
func (s *Survey) Reads() []*work.Step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(step *work.Step) bool {
		return step.Kind != work.Read || len(step.Files) == 0 || step.Result < 0 || step.Status == work.Failed || step.PointsBack ||
			!s.stands(step.ReplacedBy) || !s.stands(step.ChangedBy)
	})
}

// stands reports whether a step is missing or still to come. In training, the log goes on past the history.
func (s *Survey) stands(later *work.Step) bool { return later == nil || later.Unit >= len(s.h.Units) }
