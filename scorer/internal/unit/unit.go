// Package unit is the LRE paper's scorer for agents (arXiv 2606.20954): ten
// features of a unit, and a label that a finished run gives itself.
package unit

import (
	"math"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/prose"
	"winnow/scorer/internal/logit"
	"winnow/scorer/need"
)

// Names lists the features in the order of their columns.
var Names = []string{
	"position", "tokens", "log_length", "digits", "error",
	"code", "rare_words", "capitalised_words", "like_previous", "url_or_id",
}

var columns = []uint16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}

// Examples returns each unit's features. Apart from its position, they read
// only the unit and what came before it.
func Examples(h *history.History) []logit.Example {
	r := reader{ids: map[string]int32{}}
	r.read(h.Messages[:h.Head], 0)

	examples := make([]logit.Example, len(h.Units))
	previous := 0
	for u, unit := range h.Units {
		t := r.read(h.Messages[unit.Start:unit.End], u+1)
		if u == 0 {
			t.shared = 0 // the head is no unit
		}
		examples[u] = logit.Example{Columns: columns, Weight: 1, Values: []float32{
			ratio(u, len(h.Units)-1),
			float32(unit.Tokens),
			float32(math.Log1p(float64(t.length))),
			float32(t.digits),
			flag(t.failure),
			flag(t.code),
			ratio(t.rare, t.distinct),
			float32(t.capitalised),
			ratio(t.shared, t.distinct+previous-t.shared),
			flag(t.address),
		}}
		previous = t.distinct
	}
	return examples
}

// A tally is what one unit's text holds.
type tally struct {
	length, digits, capitalised int
	distinct, rare, shared      int // words; shared is with the unit before
	failure, code, address      bool
}

// A reader remembers the words of the units that it has read.
type reader struct {
	ids   map[string]int32
	words []word
}

type word struct {
	units, last                   int
	capitalised, failure, address bool
}

func (r *reader) read(messages []*history.Message, number int) tally {
	var t tally
	for _, m := range messages {
		text := m.Readable()
		t.length += len(text)
		t.digits += prose.Digits(text)
		t.code = t.code || len(m.Calls) > 0 || strings.Contains(text, "```")
		t.address = t.address || strings.Contains(text, "://")
		for spelling := range prose.Words(text) {
			w := r.word(spelling)
			if w.capitalised {
				t.capitalised++
			}
			if w.units > 0 && w.last == number {
				continue
			}
			t.distinct++
			t.failure, t.address = t.failure || w.failure, t.address || w.address
			if w.units <= 1 {
				t.rare++
			}
			if w.units > 0 && w.last == number-1 {
				t.shared++
			}
			w.units++
			w.last = number
		}
	}
	return t
}

func (r *reader) word(spelling string) *word {
	id, known := r.ids[spelling]
	if !known {
		id = int32(len(r.words))
		r.ids[spelling] = id
		r.words = append(r.words, word{
			capitalised: prose.Capitalised(spelling),
			failure:     namesFailure(strings.ToLower(spelling)),
			address:     len(spelling) >= 6 && prose.Digits(spelling) >= 3,
		})
	}
	return &r.words[id]
}

func namesFailure(word string) bool {
	return strings.HasSuffix(word, "error") || strings.HasSuffix(word, "exception") ||
		word == "traceback" || word == "failed" || word == "fatal"
}

func ratio(part, whole int) float32 { return float32(part) / float32(max(whole, 1)) }

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

// Labelled returns the examples of a finished run. A unit is positive if it
// introduces an identifier that at least three later units hold.
func Labelled(h *history.History) []logit.Example {
	const laterUnits = 3
	type use struct{ first, last, later int }

	examples := Examples(h)
	uses := map[string]use{}
	for i, m := range h.Messages {
		u := h.UnitOf(i)
		for value := range need.Values(m.Readable()) {
			seen, known := uses[value]
			switch {
			case !known:
				uses[value] = use{first: u, last: u}
			case seen.last != u:
				uses[value] = use{seen.first, u, seen.later + 1}
				if seen.first >= 0 && seen.later+1 >= laterUnits {
					examples[seen.first].Positive = true
				}
			}
		}
	}
	return examples
}

// Fit learns from labelled examples.
func Fit(examples []logit.Example) (logit.Model, error) {
	return logit.FitStandardised(examples, len(Names), len(Names), 1)
}
