package reuse

import (
	"slices"

	"winnow/internal/history"
	"winnow/scorer/internal/logit"
	"winnow/scorer/items"
)

const (
	horizon     = 30 // the units ahead in which a use counts
	firstMoment = 4  // units; little is evicted sooner
	stride      = 6  // units between moments, unless that makes too many
	maxMoments  = 12
	mayBeCut    = 2000 // tokens; a smaller message of the newest unit is sure to stay

	// At each moment, for each kind. A sampled example stands for the rest.
	maxPositives = 30
	maxNegatives = 40
)

// Labelled returns examples from several moments of a finished run. An item is
// positive if the model writes it within the horizon, and before any other
// message shows it again.
func Labelled(h *history.History) (examples [Kinds][]logit.Example) {
	step := max(stride, len(h.Units)/maxMoments)
	for units := firstMoment; units < len(h.Units); units += step {
		s := surveyOf(h.Prefix(units))
		var positives, negatives [Kinds][]int32
		for id, outcome := range outcomes(s.Index, h) {
			switch kind := kindOf(&s.Items[id]); outcome {
			case written:
				positives[kind] = append(positives[kind], int32(id))
			case unused, shownAgain:
				negatives[kind] = append(negatives[kind], int32(id))
			case inView:
			}
		}
		for kind := range Kinds {
			examples[kind] = s.sample(examples[kind], positives[kind], maxPositives, true)
			examples[kind] = s.sample(examples[kind], negatives[kind], maxNegatives, false)
		}
	}
	return examples
}

type outcome uint8

const (
	unused outcome = iota
	inView         // under any plan, so there is nothing to predict
	shownAgain
	written
)

// outcomes says what becomes of each item of x, which indexes a prefix of h.
func outcomes(x *items.Index, h *history.History) []outcome {
	outcomes := make([]outcome, len(x.Items))
	settle := func(as outcome) func(int32) {
		return func(item int32) {
			if outcomes[item] == unused {
				outcomes[item] = as
			}
		}
	}
	units := len(x.History.Units)
	for i := range x.History.Messages {
		if i < h.Head || i >= h.Units[units-1].Start && h.Messages[i].Tokens < mayBeCut {
			x.InMessage(i, settle(inView))
		}
	}
	for _, m := range h.Messages[h.End(units):h.End(min(units+horizon, len(h.Units)))] {
		if m.Role == history.Model {
			x.WrittenIn(m.Readable(), settle(written))
		}
		x.InText(m.Readable(), settle(shownAgain))
	}
	return outcomes
}

// sample appends at most limit of the items, evenly spaced.
func (s *survey) sample(examples []logit.Example, ids []int32, limit int, positive bool) []logit.Example {
	taken := min(len(ids), limit)
	var r row
	for i := range taken {
		s.describe(ids[(2*i+1)*len(ids)/(2*taken)], &r)
		examples = append(examples, logit.Example{
			Columns: slices.Clone(r.columns), Positive: positive, Weight: float32(len(ids)) / float32(taken),
		})
	}
	return examples
}
