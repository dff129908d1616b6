package scorer

import (
	"winnow/scorer/internal/chat"
	"winnow/scorer/internal/logit"
	"winnow/scorer/internal/unit"
	"winnow/scorer/need"
)

// A learner is how one scorer is fitted and tried.
type learner struct {
	name  string
	count func(runs []*run) (examples, positives int)
	fit   func(into *Weights, runs []*run) error
	guess func(w *Weights, runs []*run) []logit.Guess
}

func (l learner) enough(runs []*run) bool {
	examples, positives := l.count(runs)
	return min(positives, examples-positives) >= fewestCases
}

func learners() []learner {
	var all []learner
	for kind := range need.Kinds {
		all = append(all, linearLearner(kind.String(), kind.Fit,
			func(r *run) []logit.Example { return r.needs[kind] },
			func(w *Weights) *logit.Model { return &w.needs[kind] }))
	}
	units := linearLearner(unitsName, unit.Fit,
		func(r *run) []logit.Example { return r.units },
		func(w *Weights) *logit.Model { return &w.units })
	return append(all, units, chatLearner())
}

func linearLearner(name string, fit func([]logit.Example) (logit.Model, error),
	examplesOf func(*run) []logit.Example, modelOf func(*Weights) *logit.Model,
) learner {
	return learner{
		name: name,
		count: func(runs []*run) (examples, positives int) {
			for _, r := range runs {
				for _, e := range examplesOf(r) {
					examples++
					if e.Positive {
						positives++
					}
				}
			}
			return examples, positives
		},
		fit: func(into *Weights, runs []*run) (err error) {
			var examples []logit.Example
			for _, r := range runs {
				examples = append(examples, examplesOf(r)...)
			}
			*modelOf(into), err = fit(examples)
			return err
		},
		guess: func(w *Weights, runs []*run) (guesses []logit.Guess) {
			for _, r := range runs {
				for _, e := range examplesOf(r) {
					guesses = append(guesses, logit.Guess{Score: modelOf(w).Logit(&e), Positive: e.Positive, Weight: float64(e.Weight)})
				}
			}
			return guesses
		},
	}
}

func chatLearner() learner {
	const minSpread = 5 // runs that must use a word
	return learner{
		name: chatName,
		count: func(runs []*run) (examples, positives int) {
			for _, r := range runs {
				for _, turn := range r.turns {
					examples++
					if turn.Positive {
						positives++
					}
				}
			}
			return examples, positives
		},
		fit: func(into *Weights, runs []*run) (err error) {
			conversations := make([][]chat.Turn, len(runs))
			for i, r := range runs {
				conversations[i] = r.turns
			}
			into.chat, err = chat.Fit(conversations, minSpread)
			return err
		},
		guess: func(w *Weights, runs []*run) (guesses []logit.Guess) {
			for _, r := range runs {
				for _, turn := range r.turns {
					guesses = append(guesses, logit.Guess{Score: w.chat.Logit(turn), Positive: turn.Positive, Weight: 1})
				}
			}
			return guesses
		},
	}
}
