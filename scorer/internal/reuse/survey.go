// Package reuse predicts which values and lines of a history the model will
// write again.
//
// Each feature falls into one of a few levels, and each level has a weight: the
// model is linear, and scoring is a sum of look-ups. A feature may know what
// kind of step a text comes from, but not which agent's.
package reuse

import (
	"path"

	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/items"
)

// never is the age of what has not happened.
const never = 1 << 20

// A survey is what the features read: the index, and what one pass over it
// tells about each message, place, line and value.
type survey struct {
	*items.Index
	messages []messageFacts
	places   []placeFacts
	steps    []*work.Step           // for each place, that whose call or result it is in, or nil
	changes  map[string]fileChanges // by base name
	lines    []lineFacts
	values   []valueFacts // by item
	siblings map[family]uptake
	words    *wordTable
	cells    []cell // scratch space

	// The model's habits in this run.
	writtenLines, repeatedLines, copiedLines int
}

// Ages count units; the newest has age 0.
type messageFacts struct {
	age     int
	fileAge int // since the model last named the file that the message is about
	// fileMentions counts the model's messages that name that file.
	fileMentions int32
}

// The neighbours of a place are the other lines of its message, the nearer the
// weightier.
type placeFacts struct {
	toUsed  int32   // the distance to a line that the model wrote in another message
	heat    float32 // of the neighbours' words
	written float32 // the share of the neighbours' values that the model wrote
}

type lineFacts struct {
	words   wordCounts
	age     int32 // since the model last wrote one of its values
	written int32 // how many of its values the model wrote
}

type valueFacts struct {
	shape uint8
	lines int32 // distinct lines that hold it
}

// A family is the values of one shape that one message brought in, such as the
// ids in a list. A model that has used some often goes on to the rest.
type family struct {
	message int32
	shape   uint8
}

type uptake struct{ all, written int32 }

func surveyOf(h *history.History) *survey {
	return newSurvey(items.New(h), work.CommonTools.Read(h, h.Observation))
}

func newSurvey(x *items.Index, log *work.Log) *survey {
	s := &survey{
		Index:    x,
		messages: make([]messageFacts, len(x.Texts)),
		places:   make([]placeFacts, len(x.Places)),
		lines:    make([]lineFacts, len(x.Lines)),
		values:   make([]valueFacts, len(x.Items)),
		siblings: map[family]uptake{},
	}
	s.surveyMessages()
	s.surveySteps(log)
	s.surveyItems()
	s.surveyLines()
	s.surveyWords()
	for i := range s.messages {
		start, end := x.Span(i)
		s.surveyNeighbours(start, end, 1)
		s.surveyNeighbours(end-1, start-1, -1)
	}
	return s
}

func (s *survey) age(message int32) int {
	if message == items.None {
		return never
	}
	return s.messages[message].age
}

func (s *survey) byModel(message int32) bool {
	return s.History.Messages[message].Role == history.Model
}

func (s *survey) surveyMessages() {
	h := s.History
	for i := range s.messages {
		s.messages[i] = messageFacts{age: len(h.Units) - 1 - h.UnitOf(i), fileAge: never}
	}
	for i, origin := range s.Origins {
		if origin.File != items.None {
			written := s.Items[origin.File].Written
			s.messages[i].fileAge, s.messages[i].fileMentions = s.age(written.Last), written.Count
		}
	}
}

// fileChanges says how often the model has changed a file, and how long ago.
type fileChanges struct{ count, age int }

func (s *survey) surveySteps(log *work.Log) {
	s.steps, s.changes = make([]*work.Step, len(s.Places)), map[string]fileChanges{}
	for _, step := range log.Steps {
		start, end := s.PlacesIn(step.Message, step.Start, step.End)
		for place := start; place < end; place++ {
			s.steps[place] = step
		}
		if step.Result >= 0 {
			start, end = s.Span(step.Result)
		}
		for place := start; place < end; place++ {
			s.steps[place] = step
		}
		for _, file := range step.Files {
			if name := path.Base(file); step.Changes() {
				s.changes[name] = fileChanges{s.changes[name].count + 1, s.age(int32(step.Message))}
			}
		}
	}
}

func (s *survey) surveyItems() {
	for id := range s.Items {
		item := &s.Items[id]
		written := item.Written.Count > 0
		switch {
		case !item.IsLine:
			s.values[id].shape = uint8(shape(item.Text))
			key := family{item.First, s.values[id].shape}
			u := s.siblings[key]
			s.siblings[key] = uptake{u.all + 1, u.written + int32(level(written))}
		case written:
			s.writtenLines += int(item.Written.Count)
			s.repeatedLines += int(item.Written.Count) - 1
			s.copiedLines += level(!s.byModel(item.First))
		}
	}
}

func (s *survey) surveyLines() {
	for id := range s.lines {
		facts := lineFacts{age: never}
		for _, mention := range s.Mentions(int32(id)) {
			s.values[mention.Item].lines++
			if written := s.Items[mention.Item].Written; written.Count > 0 {
				facts.age = min(facts.age, int32(s.age(written.Last)))
				facts.written++
			}
		}
		s.lines[id] = facts
	}
}

// surveyNeighbours walks a message's places in one direction, and tells each
// about those that came before it.
func (s *survey) surveyNeighbours(from, to, step int32) {
	const pull = 0.25 // of each line on the running means
	behind := placeFacts{toUsed: never}
	for place := from; place != to; place += step {
		facts, id := &s.places[place], s.Places[place].Line
		own := int32(level(s.byModel(s.Places[place].Message)))
		if item := s.Lines[id].Item; item != items.None && s.Items[item].Written.Count > own {
			behind.toUsed = 0
		}
		if step > 0 || behind.toUsed < facts.toUsed {
			facts.toUsed = behind.toUsed
		}
		facts.heat += behind.heat / 2
		facts.written += behind.written / 2

		behind.toUsed++
		// The conversions forbid fused multiply-adds, so every processor agrees.
		behind.heat += float32((s.lines[id].words.heat - behind.heat) * pull)
		if values := len(s.Mentions(id)); values > 0 {
			behind.written += float32((float32(s.lines[id].written)/float32(values) - behind.written) * pull)
		}
	}
}
