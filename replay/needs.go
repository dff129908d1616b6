package replay

import (
	"iter"
	"slices"
	"strings"

	"winnow/internal/history"
)

// nearUnits is how far back "near" reaches. It belongs to the measure, so it
// does not follow the policy's recent window.
const nearUnits = 5

type needKind uint8

const (
	farValue needKind = iota
	farLine
	nearValue
	needKinds
)

// A need is old text that the assistant wrote again at some step.
type need struct {
	text   string
	kind   needKind
	source int // the latest earlier message that has it as a value or line
}

// A script is what every policy and budget shares of one run.
type script struct {
	history *history.History
	texts   []string // of each message
	steps   []step
}

// A step is the request that an assistant's turn answered.
type step struct {
	messages int // how many it holds
	tokens   int // with no eviction
	needs    []need
}

// newScript finds the needs of the steps whose prompts are over the least budget.
func newScript(h *history.History, leastBudget int) *script {
	s := &script{history: h, texts: make([]string, len(h.Messages)), steps: make([]step, len(h.Units))}
	tokens := h.Fixed
	for _, m := range h.Messages[:h.Head] {
		tokens += m.Tokens
	}
	for t, unit := range h.Units {
		s.steps[t] = step{messages: unit.Start, tokens: tokens}
		tokens += unit.Tokens
	}
	if s.length() <= leastBudget {
		return s
	}
	for i, m := range h.Messages {
		s.texts[i] = m.Readable()
	}
	first := slices.IndexFunc(s.steps, func(at step) bool { return at.tokens > leastBudget })
	s.findNeeds(first, values, true)
	s.findNeeds(first, lines, false)
	return s
}

// length is the size of the run's last prompt.
func (s *script) length() int {
	if len(s.steps) == 0 {
		return 0
	}
	return s.steps[len(s.steps)-1].tokens
}

// A sighting tracks one value or line that the assistant writes somewhere.
type sighting struct {
	latest int  // the last message so far that has it, or -1
	step   int  // the last step that needed it
	inHead bool // set once step is
}

func (s *script) findNeeds(first int, items func(string) iter.Seq[string], areValues bool) {
	h := s.history
	seen := map[string]*sighting{}
	for t := first; t < len(s.steps); t++ {
		for item := range s.written(t, items) {
			if seen[item] == nil {
				seen[item] = &sighting{latest: -1, step: -1}
			}
		}
	}
	read := 0
	for t := first; t < len(s.steps); t++ {
		at := &s.steps[t]
		for ; read < at.messages; read++ {
			for item := range items(s.texts[read]) {
				if known := seen[item]; known != nil {
					known.latest = read
				}
			}
		}
		nearStart := h.End(max(t-nearUnits, 0))
		for item := range s.written(t, items) {
			known := seen[item]
			if known.latest < 0 || known.step == t {
				continue
			}
			if known.step < 0 {
				known.inHead = holds(s.texts[:h.Head], item)
			}
			if known.step = t; known.inHead {
				continue
			}
			switch near := known.latest >= nearStart || holds(s.texts[nearStart:at.messages], item); {
			case near && areValues:
				at.needs = append(at.needs, need{item, nearValue, known.latest})
			case areValues:
				at.needs = append(at.needs, need{item, farValue, known.latest})
			case !near:
				at.needs = append(at.needs, need{item, farLine, known.latest})
			}
		}
	}
}

// written yields the items of the assistant's turn at a step. In some formats
// a turn is several messages.
func (s *script) written(t int, items func(string) iter.Seq[string]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := s.history.Units[t].Start; i < s.history.Units[t].End; i++ {
			if s.history.Messages[i].Role != history.Model {
				continue
			}
			for item := range items(s.texts[i]) {
				if !yield(item) {
					return
				}
			}
		}
	}
}

func holds(texts []string, item string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, item) })
}
