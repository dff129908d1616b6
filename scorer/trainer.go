package scorer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"winnow/internal/history"
	"winnow/scorer/internal/chat"
	"winnow/scorer/internal/logit"
	"winnow/scorer/internal/unit"
	"winnow/scorer/need"
)

const (
	maxRuns     = 2000 // bounds memory; more adds little to models this small
	heldOutPart = 5    // one task in so many
	fewestCases = 30   // of each class, for a scorer to be fitted
)

// A Trainer fits the scorers to finished runs. The result does not depend on
// the order in which they are added. The zero Trainer is ready to use.
type Trainer struct {
	mu   sync.Mutex
	runs []*run // sorted by sum
}

// A run is the examples that one history gave.
type run struct {
	sum, task history.Sum
	units     []logit.Example
	needs     [need.Kinds][]logit.Example
	turns     []chat.Turn
}

// Add learns from a run. Runs of one task are held out together; with no name
// for the task, those that open alike are. Of more than 2,000 runs, a sample of
// 2,000 counts. Add is safe for concurrent use.
func (t *Trainer) Add(h *history.History, task string) {
	if len(h.Units) == 0 {
		return
	}
	chain := h.Chain()
	r := &run{sum: chain[len(h.Units)], task: chain[0]}
	if task != "" {
		r.task = sha256.Sum256([]byte(task))
		r.sum = sha256.Sum256(append(r.sum[:], task...))
	}
	t.mu.Lock()
	_, wanted := t.place(r)
	t.mu.Unlock()
	if !wanted {
		return
	}

	r.units, r.needs, r.turns = unit.Labelled(h), need.Labelled(h), chat.Labelled(h)

	t.mu.Lock()
	defer t.mu.Unlock()
	if at, wanted := t.place(r); wanted {
		t.runs = slices.Insert(t.runs, at, r)
		t.runs = slices.Delete(t.runs, min(len(t.runs), maxRuns), len(t.runs))
	}
}

func (t *Trainer) place(r *run) (at int, wanted bool) {
	at, repeated := slices.BinarySearchFunc(t.runs, r, func(a, b *run) int { return compareSums(a.sum, b.sum) })
	return at, !repeated && at < maxRuns
}

func compareSums(a, b history.Sum) int { return bytes.Compare(a[:], b[:]) }

// A Report says how training went.
type Report struct {
	Runs    int // distinct
	HeldOut int // of those
	Scorers []Evaluation
}

// An Evaluation is how one scorer fared.
type Evaluation struct {
	Name                string
	Examples, Positives int
	Fitted              bool // if not, there were too few examples and the shipped scorer is kept

	// The areas under the ROC curve on the held-out runs, of a fit to the other
	// runs and of the shipped scorer. NaN where there is nothing to measure.
	AUC, ShippedAUC float64
}

// Fit measures each scorer on held-out runs, and then fits it to all runs.
func (t *Trainer) Fit(ctx context.Context) (*Weights, Report, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rest, heldOut := split(t.runs)
	report := Report{Runs: len(t.runs), HeldOut: len(heldOut)}

	// After a change to the features, the shipped weights do not load until
	// they are trained again.
	baseline, staleErr := shipped()
	var w Weights
	if staleErr == nil {
		w = *baseline
	}
	w.runs = len(t.runs)

	for _, l := range learners() {
		if err := ctx.Err(); err != nil {
			return nil, report, err
		}
		outcome := Evaluation{Name: l.name, AUC: math.NaN(), ShippedAUC: math.NaN()}
		outcome.Examples, outcome.Positives = l.count(t.runs)
		if outcome.Fitted = l.enough(t.runs); outcome.Fitted {
			if err := l.fit(&w, t.runs); err != nil {
				return nil, report, fmt.Errorf("scorer %s: %w", l.name, err)
			}
		} else if staleErr != nil {
			return nil, report, fmt.Errorf("scorer %s has too few examples, and the shipped weights are unusable: %w", l.name, staleErr)
		}
		if len(heldOut) > 0 && l.enough(rest) {
			var trial Weights
			if err := l.fit(&trial, rest); err != nil {
				return nil, report, fmt.Errorf("scorer %s: %w", l.name, err)
			}
			outcome.AUC = logit.AUC(l.guess(&trial, heldOut))
		}
		if staleErr == nil {
			outcome.ShippedAUC = logit.AUC(l.guess(baseline, heldOut))
		}
		report.Scorers = append(report.Scorers, outcome)
	}
	if !slices.ContainsFunc(report.Scorers, func(o Evaluation) bool { return o.Fitted }) {
		return nil, report, errTooLittle
	}
	return &w, report, nil
}

var errTooLittle = errors.New("too little to learn from: no scorer has 30 examples of each class; add more runs, or longer ones")

// split holds out whole tasks, so that two tries at one are never on both
// sides. If all runs open alike, it holds out whole runs.
func split(runs []*run) (rest, heldOut []*run) {
	group := func(r *run) history.Sum { return r.task }
	if !slices.ContainsFunc(runs, func(r *run) bool { return r.task != runs[0].task }) {
		group = func(r *run) history.Sum { return r.sum }
	}
	groups := make([]history.Sum, len(runs))
	for i, r := range runs {
		groups[i] = group(r)
	}
	slices.SortFunc(groups, compareSums)
	if groups = slices.Compact(groups); len(groups) < 2 {
		return runs, nil
	}
	firstKept := groups[max(len(groups)/heldOutPart, 1)]
	for _, r := range runs {
		if compareSums(group(r), firstKept) < 0 {
			heldOut = append(heldOut, r)
		} else {
			rest = append(rest, r)
		}
	}
	return rest, heldOut
}
