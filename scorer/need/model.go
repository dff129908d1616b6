package need

import (
	"path"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/internal/logit"
)

// A Kind is a class of things with a model of its own.
type Kind int

// The kinds.
const (
	Value Kind = iota
	File

	Kinds
)

func (k Kind) String() string { return [...]string{"values", "files"}[k] }

// Features lists a kind's features in the order of their columns. It reads them
// off the code that fills rows, so the two cannot disagree.
func (k Kind) Features() (features []Feature) {
	step := &work.Step{Action: &work.Action{Files: []string{"a"}}, Outcome: &work.Outcome{}}
	s := &Survey{
		h: history.New([]*history.Message{{Role: history.Model}}, 0, nil), Stretches: []Stretch{{Step: step}},
		values: []value{{}}, files: map[string]*file{"a": {}},
	}
	if k == Value {
		s.describeValue(0, &row{layout: &features})
	} else {
		s.describeFile(step, &row{layout: &features})
	}
	return features
}

// Fit learns a kind's model from its examples.
func (k Kind) Fit(examples []logit.Example) (logit.Model, error) {
	const penalty = 10
	columns := 0
	for _, feature := range k.Features() {
		columns += feature.Levels
	}
	return logit.Fit(examples, columns, penalty)
}

// Models holds a model for each kind.
type Models [Kinds]logit.Model

// ScoreValues returns, for each value of a survey, the chance that the model will
// write it soon and before anything shows it again.
func (m *Models) ScoreValues(s *Survey) []float64 {
	chances := make([]float64, len(s.values))
	var r row
	for id := range s.values {
		r = row{columns: r.columns[:0]}
		s.describeValue(id, &r)
		chances[id] = logit.Sigmoid(m[Value].Logit(&logit.Example{Columns: r.columns}))
	}
	return chances
}

// ScoreFile returns the chance that the model will soon edit the file of one of
// the survey's reads, without reading it again first.
func (m *Models) ScoreFile(s *Survey, read *work.Step) float64 {
	var r row
	s.describeFile(read, &r)
	return logit.Sigmoid(m[File].Logit(&logit.Example{Columns: r.columns}))
}

// age grades how many units ago something last happened, and keeps level 0 for never.
func (s *Survey) age(count, unit int) int {
	if count == 0 {
		return 0
	}
	return 1 + octave(max(len(s.h.Units)-1-unit, 0))
}

func (s *Survey) describeValue(id int, r *row) {
	v := &s.values[id]
	stretch, own := &s.Stretches[v.stretch], level(v.written.count > 0)
	r.addPair("written_by_age", 4, octave(v.written.count), 8, s.age(v.written.count, v.written.unit))
	r.addPair("seen_by_age", 4, octave(v.seen.count), 8, s.age(v.seen.count, v.seen.unit))
	r.addPair("first_age", 2, own, 8, s.age(1, v.first))
	r.addPair("shape", 2, own, shapes, shapeOf(v.text))
	r.addPair("length", 2, own, 5, octave(len(v.text)/8))
	r.addPair("stretches", 2, own, 6, octave(max(v.stretches-1, 0)))
	r.addPair("step_kind", 3, level(stretch.Message == stretch.Step.Message)+level(stretch.Said), int(work.Kinds), int(stretch.Step.Kind))
	r.addPair("message_size", 2, own, 8, octave(s.h.Messages[stretch.Message].Tokens/128))
	r.add("trouble", 2, level(stretch.Step.Troubled))
	r.add("run_length", 7, octave(len(s.h.Units)/4))

	// A model that has written a value's neighbours often goes on to the value.
	neighbours, lately := 0, 0
	for _, other := range stretch.Values {
		if written := s.values[other].written; int(other) != id && written.count > 0 {
			neighbours, lately = neighbours+1, max(lately, written.unit)
		}
	}
	r.addPair("neighbours_written", 2, own, 5, octave(8*neighbours/max(len(stretch.Values), 1)))
	r.addPair("neighbours_age", 2, own, 7, s.age(neighbours, lately))

	// So does one that has written the last part of it, such as a method's name.
	var part sightings
	if known, found := s.ids[v.text[strings.LastIndexAny(v.text, "./")+1:]]; found && int(known) != id {
		part = s.values[known].written
	}
	r.add("part_age", 7, s.age(part.count, part.unit))

	f := &file{}
	if len(stretch.Step.Files) > 0 {
		f = s.files[path.Base(stretch.Step.Files[0])]
	}
	r.addPair("file_use", 3, octave(f.changes), 7, s.age(f.reads+f.changes, f.lastUse))
}

func (s *Survey) describeFile(read *work.Step, r *row) {
	f := s.files[path.Base(read.Files[0])]
	r.add("age", 8, s.age(1, read.Unit))
	r.add("size", 8, octave(s.h.Messages[read.Result].Tokens/128))
	r.add("reads", 4, octave(max(f.reads-1, 0)))
	r.addPair("changes_by_age", 3, octave(f.changes), 7, s.age(f.changes, f.lastChange))
	r.add("last_use", 8, s.age(1, f.lastUse))
	r.add("in_shell", 2, level(read.InShell))
	changes, reads := 0, 0
	for _, step := range s.steps {
		if step.Unit > read.Unit {
			changes, reads = changes+level(step.HasChanged()), reads+level(step.Kind == work.Read)
		}
	}
	r.addPair("changes_and_reads_since", 4, octave(changes), 5, octave(reads))
}
