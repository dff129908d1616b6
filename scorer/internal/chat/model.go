// Package chat is the LRE paper's scorer for conversations (arXiv 2606.20954):
// TF-IDF and six features of a turn.
package chat

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"winnow/internal/history/prose"
	"winnow/scorer/internal/logit"
)

// Names lists the features that follow the terms' columns.
var Names = []string{"position", "recency", "log_length", "digits", "question", "capitalised_words"}

// MaxTerms is the size of the largest vocabulary.
const MaxTerms = 10_000

// A Turn is one utterance.
type Turn struct {
	Text     string
	Index    int // in its conversation
	Of       int // the turns in that conversation
	Positive bool
}

// A Model scores turns. It is safe for concurrent use.
type Model struct {
	Terms   []string // sorted
	IDF     []float64
	Weights logit.Model // for the terms and then for Names

	columns map[string]uint16
}

// NewModel assembles a model from its stored parts.
func NewModel(terms []string, idf []float64, weights logit.Model) *Model {
	m := &Model{Terms: terms, IDF: idf, Weights: weights, columns: make(map[string]uint16, len(terms))}
	for column, term := range terms {
		m.columns[term] = uint16(column)
	}
	return m
}

// Logit returns the log-odds that the turn will be needed.
func (m *Model) Logit(turn Turn) float64 {
	example := m.example(turn)
	return m.Weights.Logit(&example)
}

func (m *Model) example(turn Turn) logit.Example {
	var found []uint16
	capitalised := 0
	for word := range prose.Words(turn.Text) {
		if prose.Capitalised(word) {
			capitalised++
		}
		if column, known := m.columns[strings.ToLower(word)]; known {
			found = append(found, column)
		}
	}
	slices.Sort(found)

	e := logit.Example{Positive: turn.Positive, Weight: 1}
	for i, column := range found {
		if i == 0 || column != found[i-1] {
			e.Columns, e.Values = append(e.Columns, column), append(e.Values, 0)
		}
		e.Values[len(e.Values)-1] += float32(m.IDF[column])
	}
	squares := 0.0
	for _, value := range e.Values {
		squares += float64(value) * float64(value)
	}
	for i := range e.Values {
		e.Values[i] /= float32(math.Sqrt(squares))
	}

	question := 0.0
	if strings.ContainsAny(turn.Text, "?？؟") {
		question = 1
	}
	for i, value := range []float64{
		float64(turn.Index) / float64(max(turn.Of-1, 1)),
		1 / float64(turn.Of-turn.Index),
		math.Log1p(float64(len(turn.Text))),
		float64(prose.Digits(turn.Text)),
		question,
		float64(capitalised),
	} {
		e.Columns, e.Values = append(e.Columns, uint16(len(m.Terms)+i)), append(e.Values, float32(value))
	}
	return e
}

// Fit learns from labelled conversations. A term counts only if at least
// minSpread of them use it, which keeps one person's words out of the model.
func Fit(conversations [][]Turn, minSpread int) (*Model, error) {
	terms, idf := vocabulary(conversations, minSpread)
	m := NewModel(terms, idf, nil)
	var examples []logit.Example
	for _, turn := range slices.Concat(conversations...) {
		examples = append(examples, m.example(turn))
	}
	var err error
	if m.Weights, err = logit.FitStandardised(examples, len(terms)+len(Names), len(Names), 1); err != nil {
		return nil, err
	}
	return m, nil
}

func vocabulary(conversations [][]Turn, minSpread int) (terms []string, idf []float64) {
	type usage struct{ turns, lastTurn, conversations, lastConversation int }
	usages := map[string]usage{}
	turns := 0
	for c, conversation := range conversations {
		for _, turn := range conversation {
			turns++
			for word := range prose.Words(strings.ToLower(turn.Text)) {
				u := usages[word]
				if len(word) < 2 || len(word) > 40 || prose.Digits(word) > 0 || u.lastTurn == turns {
					continue
				}
				u.turns++
				if u.lastConversation != c+1 {
					u.conversations++
				}
				u.lastTurn, u.lastConversation = turns, c+1
				usages[word] = u
			}
		}
	}
	maps.DeleteFunc(usages, func(_ string, u usage) bool { return u.conversations < minSpread })
	terms = slices.SortedFunc(maps.Keys(usages), func(a, b string) int {
		return cmp.Or(usages[b].turns-usages[a].turns, cmp.Compare(a, b))
	})
	terms = terms[:min(len(terms), MaxTerms)]
	slices.Sort(terms)
	for _, term := range terms {
		idf = append(idf, 1+math.Log(float64(1+turns)/float64(1+usages[term].turns)))
	}
	return terms, idf
}
