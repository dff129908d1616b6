package reuse

import (
	"strings"

	"winnow/internal/history"
	"winnow/internal/items"
)

// describe fills r with an item's features.
func (s *survey) describe(id int32, r *row) {
	r.columns, r.width = r.columns[:0], 0
	item := &s.Items[id]
	// What the model wrote is judged where it wrote it.
	place := item.Place
	if item.Written.Count > 0 {
		place = item.Written.Place
	}
	s.describeUse(item, r)
	s.describeMessage(place, r)
	s.describeLine(place, r)

	words := s.words.count(item.Text)
	r.add("words_in_task", shareLevels, share(words.inTask, words.all))
	if item.Written.Count == 0 {
		r.add("words_written", shareLevels, share(words.ever, words.all))
	}
	r.addPair("words_written_lately", shareLevels, share(words.lately, words.all), 3, octave(words.all/2))

	if item.IsLine {
		s.describeLineItem(item, place, r)
	} else {
		s.describeValue(id, place, r)
	}
}

func (s *survey) describeUse(item *items.Item, r *row) {
	written, seen := s.age(item.Written.Last), s.age(item.Seen.Last)
	if item.Written.Count > 0 {
		r.addPair("written_count_by_age", 5, octave(item.Written.Count-1), 8, octave(written))
		r.add("written_first", 2, level(s.History.Messages[item.First].Role == history.Model))
		r.add("seen_since_written", 2, level(item.Seen.Last > item.Written.Last))
		r.add("lifetime", 7, octave(s.age(item.First)-written))
	}
	r.addPair("seen_count_by_age", 4, octave(item.Seen.Count), 8, ageLevel(seen))
	r.add("first_age", 9, octave(s.age(item.First)))
	r.add("smallest_message", 11, octave(item.Smallest/64))
	r.add("run_length", 8, octave(len(s.History.Units)/2))
}

func (s *survey) describeMessage(place int32, r *row) {
	message := s.Places[place].Message
	m := &s.messages[message]
	start, end := s.Span(int(message))
	r.add("from_person", 2, level(s.History.Person(int(message))))
	r.add("message_lines", 10, octave(end-start-1))
	r.add("lines_before", 7, octave(place-start))
	r.add("lines_after", 7, octave(end-1-place))
	r.add("message_superseded", shareLevels, share(m.superseded, m.lines))
	r.add("message_used", shareLevels, share(m.used, m.lines))
	r.add("message_taken_up", shareLevels, share(m.takenUp, m.values))
	r.add("next_message_size", 7, octave(m.resultSize/64))
	r.addPair("file_age", 7, ageLevel(m.fileAge), 2, level(m.fileAge < m.age))
	r.add("file_count", 6, octave(m.fileCount))
	r.add("distance_to_used_line", 8, ageLevel(int(s.toUsed[place])))
}

func (s *survey) describeLine(place int32, r *row) {
	id := s.Places[place].Line
	line := &s.Lines[id]
	indented := line.Indent > 0
	r.addPair("line_setting", 2, level(s.Places[place].Action), 3, max(level(indented), 2*level(line.Numbered)))
	r.add("line_length", 7, octave(len(line.Text)/16))
	r.add("line_count", 5, octave(line.Count-1))
	r.add("line_values_age", 8, ageLevel(int(s.lines[id].age)))
	r.add("line_values_written", shareLevels, share(int(s.lines[id].written), len(s.Mentions(id))))
}

func (s *survey) describeLineItem(item *items.Item, place int32, r *row) {
	text := item.Text
	r.add("first_character", characterLevels, characterLevel(text[0]))
	r.add("last_character", characterLevels, characterLevel(text[len(text)-1]))
	r.add("spaces", 6, 24*strings.Count(text, " ")/len(text))
	r.addPair("marks", 2, level(strings.Contains(text, "=")), 2, level(strings.Contains(text, "(")))
	r.add("habit_of_repeating", 7, octave(64*s.repeatedLines/(s.writtenLines+10)))
	r.add("habit_of_copying", 7, octave(128*s.copiedLines/(s.writtenLines+10)))

	stalest := 0
	for _, mention := range s.Mentions(s.Places[place].Line) {
		stalest = max(stalest, s.age(s.Items[mention.Item].Written.Last))
	}
	r.add("stalest_value", 8, ageLevel(stalest))
}

func (s *survey) describeValue(id, place int32, r *row) {
	text := s.Items[id].Text
	r.add("length", 6, octave(len(text)/4)-1)
	r.add("shape", shapeLevels, shape(text))
	r.add("values_seen", 8, octave(s.valuesSeen/64))
	r.add("written_in_longer_value", 8, ageLevel(int(s.inWhole[id])))

	partAge := never
	for _, part := range s.Parts(id) {
		partAge = min(partAge, s.age(s.Items[part].Written.Last))
	}
	r.add("part_written", 8, ageLevel(partAge))

	// In a long line the search could cost the square of its length.
	const searched = 400
	line := s.Lines[s.Places[place].Line].Text
	before, after, _ := strings.Cut(line[:min(len(line), searched)], text)
	var left, right byte
	if before != "" {
		left = before[len(before)-1]
	}
	if after != "" {
		right = after[0]
	}
	r.add("character_before", characterLevels, characterLevel(left))
	r.add("character_after", characterLevels, characterLevel(right))
}
