package reuse

import (
	"sync"

	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/internal/logit"
	"winnow/scorer/items"
)

// A Kind is a class of items with a model of its own: what predicts that the
// model repeats itself says little about what it will copy.
type Kind int

// The kinds.
const (
	SeenValue Kind = iota
	WrittenValue
	SeenLine
	WrittenLine

	Kinds
)

func (k Kind) String() string {
	return [...]string{"seen_values", "written_values", "seen_lines", "written_lines"}[k]
}

func kindOf(item *items.Item) Kind {
	return Kind(2*level(item.IsLine) + level(item.Written.Count > 0))
}

// Features lists a kind's features in the order of their columns.
func (k Kind) Features() []Feature { return layouts()[k] }

// The layouts are read off the code that fills rows, so they cannot disagree.
var layouts = sync.OnceValue(func() (layouts [Kinds][]Feature) {
	s := surveyOf(history.New([]*history.Message{
		{Role: history.User, Content: history.Plain("a line that holds one seen_value")},
		{Role: history.Model, Content: history.Plain("a line that holds one written_value")},
	}, 0, nil))
	for id := range s.Items {
		s.describe(int32(id), &row{layout: &layouts[kindOf(&s.Items[id])]})
	}
	return layouts
})

// Fit learns a kind's model from its examples.
func (k Kind) Fit(examples []logit.Example) (logit.Model, error) {
	const penalty = 60.0
	columns := 0
	for _, feature := range k.Features() {
		columns += feature.Levels
	}
	return logit.Fit(examples, columns, penalty)
}

// Models holds a model for each kind.
type Models [Kinds]logit.Model

// Score returns, for each item, the chance that the model will write it soon
// and before anything shows it again.
func (m *Models) Score(x *items.Index, log *work.Log) []float64 {
	s := newSurvey(x, log)
	chances := make([]float64, len(x.Items))
	var r row
	for id := range x.Items {
		s.describe(int32(id), &r)
		chances[id] = logit.Sigmoid(m[kindOf(&x.Items[id])].Logit(&logit.Example{Columns: r.columns}))
	}
	return chances
}
