// Package reuse predicts which values and lines of a history the model will
// write again.
//
// Each feature falls into one of a few levels, and each level has a weight: the
// model is linear, and scoring is a sum of look-ups. No feature knows a tool's
// name or an agent's format.
package reuse

import (
	"winnow/internal/history"
	"winnow/internal/items"
)

// never is the age of what has not happened.
const never = 1 << 20

// A survey is what the features read: the index, and what one pass over it
// tells about each message, place and line.
type survey struct {
	*items.Index
	messages []messageFacts
	lines    []lineFacts
	toUsed   []int32 // for each place, the distance to one in its message that the model used
	inWhole  []int32 // for each value, the age at which the model wrote a longer one with it
	words    *wordTable

	// The model's habits in this run.
	writtenLines, repeatedLines, copiedLines int
	valuesSeen                               int
}

type messageFacts struct {
	age        int // in units; the newest is 0
	lines      int // that are items
	superseded int // of those, how many a later message holds
	used       int // of those, how many the model wrote in another message
	values     int
	takenUp    int // of those, how many the model wrote later
	fileAge    int // since the model last named a file that this unit's action names
	fileCount  int // of the model's messages that name that file
	resultSize int // of the message that follows
}

type lineFacts struct {
	age     int32 // since the model last wrote one of its values
	written int32 // how many of its values the model wrote
}

func newSurvey(x *items.Index) *survey {
	s := &survey{
		Index:    x,
		messages: make([]messageFacts, len(x.Texts)),
		lines:    make([]lineFacts, len(x.Lines)),
		toUsed:   make([]int32, len(x.Places)),
		inWhole:  make([]int32, len(x.Items)),
		words:    newWordTable(x),
	}
	h := x.History
	for i := range s.messages {
		s.messages[i] = messageFacts{age: len(h.Units) - 1 - h.UnitOf(i), fileAge: never}
		if i > 0 {
			s.messages[i-1].resultSize = len(x.Texts[i])
		}
	}
	s.surveyItems()
	s.surveyLines()
	for i := range s.messages {
		s.surveyMessage(i)
	}
	for _, unit := range h.Units {
		s.surveyAction(unit)
	}
	return s
}

func (s *survey) age(message int32) int {
	if message == items.None {
		return never
	}
	return s.messages[message].age
}

func (s *survey) surveyItems() {
	for id := range s.inWhole {
		s.inWhole[id] = never
	}
	for id := range s.Items {
		item := &s.Items[id]
		switch {
		case item.Written.Count == 0 && !item.IsLine:
			s.valuesSeen++
		case item.Written.Count == 0:
		case item.IsLine:
			s.writtenLines += int(item.Written.Count)
			s.repeatedLines += int(item.Written.Count) - 1
			if s.History.Messages[item.First].Role != history.Model {
				s.copiedLines++
			}
		default:
			for _, part := range s.Parts(int32(id)) {
				s.inWhole[part] = min(s.inWhole[part], int32(s.age(item.Written.Last)))
			}
		}
	}
}

func (s *survey) surveyLines() {
	for id := range s.lines {
		facts := lineFacts{age: never}
		for _, mention := range s.Mentions(int32(id)) {
			if written := s.Items[mention.Item].Written; written.Count > 0 {
				facts.age = min(facts.age, int32(s.age(written.Last)))
				facts.written++
			}
		}
		s.lines[id] = facts
	}
}

func (s *survey) surveyMessage(message int) {
	facts := &s.messages[message]
	own := int32(0)
	if s.History.Messages[message].Role == history.Model {
		own = 1
	}
	start, end := s.Span(message)
	lastUsed := int32(-never)
	for place := start; place < end; place++ {
		s.toUsed[place] = min(place-lastUsed, never)
		line := s.Places[place].Line
		for _, mention := range s.Mentions(line) {
			facts.values++
			if int(s.Items[mention.Item].Written.Last) > message {
				facts.takenUp++
			}
		}
		if s.Lines[line].Item == items.None {
			continue
		}
		item := &s.Items[s.Lines[line].Item]
		facts.lines++
		if item.Place >= end {
			facts.superseded++
		}
		if item.Written.Count > own {
			facts.used++
			for before := max(lastUsed, start); before < place; before++ {
				s.toUsed[before] = min(s.toUsed[before], place-before)
			}
			lastUsed = place
		}
	}
}

// surveyAction tells a unit's messages how much the model still speaks of the
// file that the unit is about.
func (s *survey) surveyAction(unit history.Unit) {
	file := s.FileOf(unit)
	if file == items.None {
		return
	}
	written := s.Items[file].Written
	for message := unit.Start; message < unit.End; message++ {
		s.messages[message].fileAge = min(s.age(written.Last), int(s.inWhole[file]))
		s.messages[message].fileCount = int(written.Count)
	}
}
