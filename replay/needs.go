package replay

import (
	"iter"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/wire"
	"winnow/replay/transcript"
)

// nearUnits is how far back "near" reaches. It belongs to the measure, so it
// does not follow the policy's recent window.
const nearUnits = 5

// memoBytes holds the messages that a run's views have in common.
const memoBytes = 32 << 20

// needCounts counts needs by kind.
type needCounts struct {
	FarValues  int `json:"far_values"`
	FarLines   int `json:"far_lines"`
	NearValues int `json:"near_values"`
}

// The kinds of need, each as a count of one.
var (
	farValue  = needCounts{FarValues: 1}
	farLine   = needCounts{FarLines: 1}
	nearValue = needCounts{NearValues: 1}
)

func (c *needCounts) add(more needCounts) {
	c.FarValues += more.FarValues
	c.FarLines += more.FarLines
	c.NearValues += more.NearValues
}

func (c needCounts) total() int { return c.FarValues + c.FarLines + c.NearValues }

// A need is old text that the assistant wrote again at some step.
type need struct {
	text   string
	kind   needCounts
	source int // the latest earlier message that has it as a value or line
}

// A script is what every policy and budget shares of one run.
type script struct {
	*transcript.Run
	parser wire.Parser // reads views back
	texts  []string    // of each message
	story  *story
	steps  []step
	actual actual
}

// A step is the request that an assistant's turn answered.
type step struct {
	messages int // how many it holds
	tokens   int // with no eviction
	needs    []need
}

func newScript(run *transcript.Run, settings config.Config) *script {
	h := run.History
	s := &script{Run: run, parser: wire.Parser{Memo: wire.NewMemo(memoBytes)}, steps: make([]step, len(h.Units))}
	tokens := h.Prefix(0).Tokens()
	for t, unit := range h.Units {
		s.steps[t] = step{messages: unit.Start, tokens: tokens}
		tokens += unit.Tokens
	}
	s.actual = newActual(s, settings)
	s.texts = readable(h.Messages)
	s.story = newStory(h)
	s.findNeeds(values, true)
	s.findNeeds(lines, false)
	return s
}

// A sighting tracks one value or line that the assistant writes somewhere.
type sighting struct {
	latest int  // the last message so far that has it, or -1
	step   int  // the last step that needed it
	inHead bool // set once step is
}

func (s *script) findNeeds(items func(string) iter.Seq[string], areValues bool) {
	h := s.History
	seen := map[string]*sighting{}
	for t := range s.steps {
		for item := range items(s.written(t)) {
			if seen[item] == nil {
				seen[item] = &sighting{latest: -1, step: -1}
			}
		}
	}
	read := 0
	for t := range s.steps {
		at := &s.steps[t]
		for ; read < at.messages; read++ {
			for item := range items(s.texts[read]) {
				if known := seen[item]; known != nil {
					known.latest = read
				}
			}
		}
		nearStart := h.End(max(t-nearUnits, 0))
		for item := range items(s.written(t)) {
			known := seen[item]
			if known.latest < 0 || known.step == t {
				continue
			}
			if known.step < 0 {
				known.inHead = holds(s.texts[:h.Head], item)
			}
			known.step = t
			if known.inHead {
				continue
			}
			near := known.latest >= nearStart || holds(s.texts[nearStart:at.messages], item)
			switch {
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

// written returns the assistant's turn at a step, which in some formats is
// several messages.
func (s *script) written(t int) string {
	unit := s.History.Units[t]
	turn := slices.DeleteFunc(slices.Clone(s.History.Messages[unit.Start:unit.End]), func(m *history.Message) bool { return m.Role != history.Model })
	return strings.Join(readable(turn), "\n")
}

func holds(texts []string, item string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, item) })
}
