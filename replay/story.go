package replay

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// These belong to the measure, so they follow no policy's constants.
const (
	longestWords  = 1000 // characters of a person's message
	answerOpening = 80   // characters
	shortestStale = 30   // bytes
)

// A story is what a reader needs of a run to go on with it. Each need has the
// message from which on it counts as its source.
type story struct {
	words, files, answers []need
	plans                 []openPlan
	removed               []need // lines that an edit took out
}

// An openPlan is the unfinished tasks after a call that sets the whole plan.
type openPlan struct {
	source int
	tasks  []string
}

func newStory(h *history.History) *story {
	s := &story{}
	for i := h.Head; i < len(h.Messages); i++ {
		m := h.Messages[i]
		text := strings.TrimSpace(m.Text())
		switch {
		case text == "" || !h.HasCalls:
		case m.Role == history.User && utf8.RuneCountInString(text) <= longestWords && !strings.ContainsAny(text[:1], "<["):
			s.words = append(s.words, need{text: text, source: i})
		case isAnswer(h, i):
			line, _, _ := strings.Cut(text, "\n")
			opening := []rune(strings.TrimSpace(line))
			s.answers = append(s.answers, need{text: string(opening[:min(len(opening), answerOpening)]), source: i})
		}
	}
	changed := map[string]bool{}
	for _, step := range work.CommonTools.Read(h, h.Observation).Steps {
		s.addStep(step, work.CommonTools.Removed(h, step), changed)
	}
	return s
}

// isAnswer reports whether message i is the model's text in a turn without calls.
func isAnswer(h *history.History, i int) bool {
	unit := h.Units[h.UnitOf(i)]
	return h.Messages[i].Role == history.Model && !h.Messages[i].Frozen && !slices.ContainsFunc(h.Messages[unit.Start:unit.End], makesCalls)
}

func makesCalls(m *history.Message) bool { return len(m.Calls) > 0 }

func (s *story) addStep(step *work.Step, removed []string, changed map[string]bool) {
	if step.Tasks != nil {
		open := openPlan{source: step.Message}
		for _, task := range step.Tasks {
			if task.Open() {
				open.tasks = append(open.tasks, task.Text)
			}
		}
		s.plans = append(s.plans, open)
	}
	if !step.Changes() || step.Status == work.Failed {
		return
	}
	for _, file := range step.Files {
		if !changed[file] {
			s.files, changed[file] = append(s.files, need{text: path.Base(file), source: step.Message}), true
		}
	}
	for _, line := range removed {
		if len(line) >= shortestStale {
			s.removed = append(s.removed, need{text: line, source: max(step.Result, step.Message)})
		}
	}
}

// A tally counts what was in view among what should have been.
type tally struct{ shown, all int }

func (t *tally) add(all, lost int) { t.all, t.shown = t.all+all, t.shown+all-lost }

func (t *tally) count(shown bool) {
	t.all++
	if shown {
		t.shown++
	}
}

// storyCounts are sums over views that evict.
type storyCounts struct {
	views, bareReports, staleLines int
	words, files, answers, plans   tally
	compactions, compactedBytes    int
}

func (c *storyCounts) add(more storyCounts) {
	c.views, c.bareReports, c.staleLines = c.views+more.views, c.bareReports+more.bareReports, c.staleLines+more.staleLines
	c.compactions, c.compactedBytes = c.compactions+more.compactions, c.compactedBytes+more.compactedBytes
	for sum, part := range map[*tally]tally{&c.words: more.words, &c.files: more.files, &c.answers: more.answers, &c.plans: more.plans} {
		sum.shown, sum.all = sum.shown+part.shown, sum.all+part.all
	}
}

// storyFigures say whether a reader could go on from the views.
type storyFigures struct {
	BareReports  *float64 `json:"bare_reports"`
	PersonsWords *float64 `json:"persons_words"`
	ChangedFiles *float64 `json:"changed_files"`
	Answers      *float64 `json:"answers"`
	OpenPlans    *float64 `json:"open_plans"`
	StaleLines   *float64 `json:"stale_lines"`
	// MeanView is the size just after a compaction, beside the system prompt and the tools, as bytes / 4.
	MeanView *float64 `json:"mean_view"`
}

func (c storyCounts) figures() storyFigures {
	return storyFigures{
		BareReports: share(c.bareReports, c.views), StaleLines: share(c.staleLines, c.views), MeanView: share(c.compactedBytes/4, c.compactions),
		PersonsWords: share(c.words.shown, c.words.all), ChangedFiles: share(c.files.shown, c.files.all),
		Answers: share(c.answers.shown, c.answers.all), OpenPlans: share(c.plans.shown, c.plans.all),
	}
}

// A reading is what one compaction left of the story.
type reading struct {
	bareReports int
	lostWords   int
	stale       []string
	// The files and answers that the view lacks, up to the message that was read last.
	lostFiles, lostAnswers []need
	read                   int
}

func (p *prompt) read(made *plan.Plan) *reading {
	s, r := p.script, &reading{bareReports: bareReports(p.script.History, made)}
	spoken := slices.DeleteFunc(slices.Clone(p.sent), func(m *history.Message) bool { return m.Role != history.User })
	spokenTexts := readable(spoken)
	for _, words := range s.story.words {
		if words.source < p.covers && !holds(spokenTexts, words.text) {
			r.lostWords++
		}
	}

	lost := func(needs []need) []need {
		return slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return p.keeps(n, step{messages: p.covers}) })
	}
	r.lostFiles, r.lostAnswers, r.read = lost(s.story.files), lost(s.story.answers), p.covers

	var added, unchanged strings.Builder
	for i := range p.covers {
		added.WriteString(made.Fate(i).Text + made.Fate(i).Note)
		if made.Fate(i).Action == plan.Keep {
			unchanged.WriteString(s.texts[i] + "\n")
		}
	}
	for _, line := range s.story.removed {
		if line.source < p.covers && strings.Contains(added.String(), line.text) && !slices.Contains(r.stale, line.text) &&
			!strings.Contains(unchanged.String(), line.text) && !holds(s.texts[line.source+1:p.covers], line.text) {
			r.stale = append(r.stale, line.text)
		}
	}
	return r
}

// bareReports counts the answers that follow a user message as if no work had
// been done in between.
func bareReports(h *history.History, made *plan.Plan) (count int) {
	worked, workShown, afterUser := false, false, false
	for i, m := range h.Messages[:len(made.Fates)] {
		fate := made.Fate(i)
		switch {
		case m.Role == history.User:
			worked, workShown = false, false
		case makesCalls(m):
			worked, workShown = true, workShown || fate.Action != plan.Drop
		case fate.Action != plan.Drop && worked && !workShown && afterUser && isAnswer(h, i):
			count++
		}
		if fate.Action != plan.Drop && m.Role != history.Operator && !m.Frozen {
			afterUser = m.Role == history.User && fate.Action == plan.Keep && fate.Note == ""
		}
	}
	return count
}

// check counts what the view at a step shows of the story.
func (c *storyCounts) check(p *prompt, made *plan.Plan, at step) {
	if made == nil {
		return
	}
	if p.reading == nil {
		p.reading = p.read(made)
		c.compactions++
		for i, m := range p.sent {
			if m.Role != history.Operator || i >= p.script.History.Head {
				c.compactedBytes += len(m.Recallable())
			}
		}
	}
	s := p.script.story
	soFar := func(needs []need) []need {
		end, _ := slices.BinarySearchFunc(needs, at.messages, func(n need, end int) int { return n.source - end })
		return needs[:end]
	}
	c.views++
	c.bareReports += p.reading.bareReports
	c.words.add(len(soFar(s.words)), p.reading.lostWords)
	r := p.reading
	shownAgain := func(n need) bool { return holds(p.script.texts[r.read:at.messages], n.text) }
	r.lostFiles, r.lostAnswers = slices.DeleteFunc(r.lostFiles, shownAgain), slices.DeleteFunc(r.lostAnswers, shownAgain)
	r.read = at.messages
	c.files.add(len(soFar(s.files)), len(r.lostFiles))
	c.answers.add(len(soFar(s.answers)), len(r.lostAnswers))
	for _, line := range p.reading.stale {
		if !holds(p.script.texts[p.covers:at.messages], line) {
			c.staleLines++
		}
	}
	plans, _ := slices.BinarySearchFunc(s.plans, at.messages, func(open openPlan, end int) int { return open.source - end })
	if plans > 0 && len(s.plans[plans-1].tasks) > 0 {
		latest := s.plans[plans-1]
		c.plans.count(!slices.ContainsFunc(latest.tasks, func(task string) bool { return !p.keeps(need{text: task, source: latest.source}, at) }))
	}
}
