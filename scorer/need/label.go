package need

import (
	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/internal/logit"
)

const (
	horizon     = 30 // the units ahead in which a use counts
	firstMoment = 4  // units; little is evicted sooner
	stride      = 6  // units between moments, unless that makes too many
	maxMoments  = 12
	// At each moment, of each class. A sampled value stands for the rest.
	maxSampled = 60
)

// Labelled returns examples from several moments of a finished run.
func Labelled(h *history.History) (examples [Kinds][]logit.Example) {
	log := work.CommonTools.Read(h, h.Observation)
	for units := firstMoment; units < len(h.Units); units += max(stride, len(h.Units)/maxMoments) {
		s := NewSurvey(h.Prefix(units), log)
		positives, negatives := s.valuesUsedIn(h)
		examples[Value] = append(append(examples[Value], s.sample(positives, true)...), s.sample(negatives, false)...)
		for _, read := range s.Reads() {
			var r row
			s.describeFile(read, &r)
			edit := read.ChangedBy
			used := edit != nil && edit.Unit < units+horizon && (read.ReplacedBy == nil || read.ReplacedBy.Unit >= edit.Unit)
			examples[File] = append(examples[File], logit.Example{Columns: r.columns, Positive: used, Weight: 1})
		}
	}
	return examples
}

// valuesUsedIn sorts the survey's values by whether the model, in the run that goes
// on from the survey's history, writes them before any other message shows them again.
// It leaves out those of the head and the newest unit, which every view holds.
func (s *Survey) valuesUsedIn(run *history.History) (used, unused []int) {
	const inView, shownAgain, written = 1, 2, 3
	units, fates := len(s.h.Units), make([]uint8, len(s.values))
	settle := func(messages []*history.Message, ofModel, ofOthers uint8) {
		for _, m := range messages {
			s.EachValue(m.Readable(), func(id int32) {
				if fates[id] == 0 && m.Role == history.Model {
					fates[id] = ofModel
				} else if fates[id] == 0 {
					fates[id] = ofOthers
				}
			})
		}
	}
	settle(run.Messages[:run.Head], inView, inView)
	settle(run.Messages[run.End(units-1):run.End(units)], inView, inView)
	settle(run.Messages[run.End(units):run.End(min(units+horizon, len(run.Units)))], written, shownAgain)
	for id, fate := range fates {
		switch fate {
		case inView:
		case written:
			used = append(used, id)
		default:
			unused = append(unused, id)
		}
	}
	return used, unused
}

// sample returns examples of some of the values, evenly spaced.
func (s *Survey) sample(ids []int, positive bool) (examples []logit.Example) {
	taken := min(len(ids), maxSampled)
	for i := range taken {
		var r row
		s.describeValue(ids[(2*i+1)*len(ids)/(2*taken)], &r)
		examples = append(examples, logit.Example{Columns: r.columns, Positive: positive, Weight: float32(len(ids)) / float32(taken)})
	}
	return examples
}
