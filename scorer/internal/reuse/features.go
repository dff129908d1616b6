package reuse

import (
	"cmp"
	"path"
	"strings"

	"winnow/internal/history/work"
	"winnow/scorer/items"
)

// describe fills r with an item's features. Which ones it has depends only on
// its kind.
func (s *survey) describe(id int32, r *row) {
	r.columns, r.width, r.since = r.columns[:0], 0, 0
	item := &s.Items[id]
	// What the model wrote is judged where it wrote it.
	place := item.Place
	if item.Written.Count > 0 {
		place = item.Written.Place
		s.describeWritten(item, r)
	} else {
		s.describeSeen(item, place, r)
	}
	r.addPair("seen_count_by_age", 4, octave(item.Seen.Count), 8, ageLevel(s.age(item.Seen.Last)))
	r.add("first_age", 9, octave(s.age(item.First)))
	r.add("smallest_message", 11, octave(item.Smallest/64))
	r.add("run_length", 8, octave(len(s.History.Units)/2))
	s.describePlace(place, r)

	words := s.lines[s.Places[place].Line].words
	if item.IsLine {
		s.describeLine(item.Text, r)
	} else {
		s.describeValue(id, place, r)
		s.cells = appendCells(s.cells[:0], item.Text)
		words = s.words.count(s.cells)
	}
	if item.Written.Count == 0 {
		describeWords(words, r)
	}

	// In a long session, what counts most is whether work on its file goes on.
	r.since = 2
	m := s.messages[s.Places[place].Message]
	r.addPair("file_mentions_by_age", 6, octave(m.fileMentions), 7, ageLevel(m.fileAge))
	s.describeStep(place, r)
	r.add("long_age", 5, octave(s.age(s.Places[item.Place].Message)/32))
	if item.Written.Count > 0 {
		describeWords(words, r)
		r.add("neighbours_heat", 8, int(s.places[place].heat*16))
	}
}

func (s *survey) describeStep(place int32, r *row) {
	kind, state, changes := int(work.Kinds), 0, fileChanges{age: never}
	if step := s.steps[place]; step != nil {
		kind, state = int(step.Kind), max(level(step.Troubled), 2*level(step.ReplacedBy != nil))
		if len(step.Files) > 0 {
			changes = cmp.Or(s.changes[path.Base(step.Files[0])], changes)
		}
	}
	r.addPair("step_kind_by_state", int(work.Kinds)+1, kind, 3, state)
	r.addPair("file_changes_by_age", 4, octave(changes.count), 8, ageLevel(changes.age))

	// A log's lines begin alike; a line of code seldom begins like the one before.
	line, before := s.Lines[s.Places[place].Line], s.Lines[s.Places[max(place-1, 0)].Line]
	const opening = 8 // bytes
	alike := len(line.Text) > opening && line.Indent == 0 && !line.Numbered && strings.HasPrefix(before.Text, line.Text[:opening])
	r.add("line_form", 3, max(level(alike), 2*level(work.IsFraming(line.Text))))
}

func (s *survey) describeWritten(item *items.Item, r *row) {
	age := s.age(item.Written.Last)
	r.addPair("written_count_by_age", 5, octave(item.Written.Count-1), 8, octave(age))
	r.add("seen_since_written", 2, level(item.Seen.Last > item.Written.Last))
	r.add("lifetime", 7, octave(s.age(item.First)-age))
}

func (s *survey) describeSeen(item *items.Item, place int32, r *row) {
	m := s.messages[item.Seen.Last]
	r.add("from_person", 2, level(s.History.Person(int(item.Seen.Last))))
	r.addPair("file_age", 7, ageLevel(m.fileAge), 2, level(m.fileAge < m.age))
	r.add("neighbours_heat", 8, int(s.places[place].heat*16))
	r.add("neighbours_written", 6, octave(int(s.places[place].written*24)))
}

func describeWords(words wordCounts, r *row) {
	r.add("words_in_task", shareLevels, share(words.inTask, words.all))
	r.add("words_written", shareLevels, share(words.written, words.all))
	r.addPair("words_written_lately", shareLevels, share(words.lately, words.all), 3, octave(int(words.all/2)))
	r.add("words_heat", 7, octave(int(words.heat*40)))
}

func (s *survey) describePlace(place int32, r *row) {
	at := s.Places[place]
	start, end := s.Span(int(at.Message))
	r.add("lines_before", 7, octave(place-start))
	r.add("lines_after", 7, octave(end-1-place))
	r.add("distance_to_used_line", 8, ageLevel(int(s.places[place].toUsed)))

	line := &s.Lines[at.Line]
	r.addPair("line_setting", 2, level(at.Action), 3, max(level(line.Indent > 0), 2*level(line.Numbered)))
	r.add("line_length", 7, octave(len(line.Text)/16))
	r.add("line_values_age", 8, ageLevel(int(s.lines[at.Line].age)))
}

func (s *survey) describeLine(text string, r *row) {
	r.add("first_character", characterLevels, characterLevel(text[0]))
	r.add("last_character", characterLevels, characterLevel(text[len(text)-1]))
	r.add("spaces", 6, 24*strings.Count(text, " ")/len(text))
	r.addPair("marks", 2, level(strings.Contains(text, "=")), 2, level(strings.Contains(text, "(")))
	r.add("habit_of_repeating", 7, octave(64*s.repeatedLines/(s.writtenLines+10)))
	r.add("habit_of_copying", 3, octave(32*s.copiedLines/(s.writtenLines+10)))
}

func (s *survey) describeValue(id, place int32, r *row) {
	item, facts, line := &s.Items[id], s.values[id], s.Places[place].Line
	r.add("length", 6, octave(len(item.Text)/8))
	r.add("shape", shapeLevels, int(facts.shape))
	r.add("lines_with_it", 7, octave(facts.lines-1))
	r.add("line_heat", 7, octave(int(s.lines[line].words.heat*40)))
	siblings := s.siblings[family{item.First, facts.shape}]
	r.addPair("siblings_written", 3, octave(siblings.written-int32(level(item.Written.Count > 0))), 5, octave(siblings.all/3))

	// To search all of a long line for each value would cost the square of its length.
	const searched = 400
	text := s.Lines[line].Text
	var left, right byte
	if before, after, found := strings.Cut(text[:min(len(text), searched)], item.Text); found {
		if before != "" {
			left = before[len(before)-1]
		}
		if after != "" {
			right = after[0]
		}
	}
	r.add("character_before", characterLevels, characterLevel(left))
	r.add("character_after", characterLevels, characterLevel(right))
}
