package policy

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// A record tells what happened in the gaps of a view, and in its stubs.
type record struct {
	d   *draft
	log *work.Log

	rows   []row // in the order in which they were chosen
	state  []row // how things stand; see state.go
	tokens int   // that it has reserved in the draft
	told   map[*work.Step]bool
}

// A row is one line of a record.
type row struct {
	message int // that it tells of
	order   int // among the rows of that message
	text    string
	// quote follows the text, but only in a tool's result, since it holds a tool's words.
	quote  string
	files  []string // the paths in text, which a page may shorten
	tokens int
}

// underWay is the level at which a record tells the work that is not yet settled.
const underWay = gone + 1

// What a row is worth to a reader. Where room is short, the weightier rows stay.
const (
	lookWeight = iota + 1
	commandWeight
	statementWeight
	failureWeight
	readsWeight
	conclusionWeight
	lastCheckWeight // the last run of the tests, or of another check
	deedWeight
	changeWeight
	clearedWeight // a run that passed after an earlier chapter told of its failure
	answerWeight
)

// patience is how many rows may fail to fit before a record stops trying.
const patience = 8

// leastWeight is what a row must be worth at each level.
var leastWeight = map[level]int{underWay: lookWeight, full: commandWeight, brief: conclusionWeight, slight: deedWeight}

func newRecord(d *draft) *record {
	d.record = &record{d: d, log: d.outline.log, told: map[*work.Step]bool{}}
	return d.record
}

// A candidate is a row that has not been written yet.
type candidate struct {
	weight, message int
	step            *work.Step // that it is about, or nil
	write           func() row
}

// list chooses the rows for the units from first to last, within some tokens.
func (r *record) list(first, last int, at level, tokens int) {
	const mostUnits = 600 // older ones would get no row, and must not slow each compaction
	first = max(first, last-mostUnits)
	candidates := slices.Concat(r.sayings(first, last, at), r.doings(first, last, at))
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.weight < leastWeight[at] })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.weight-a.weight, b.message-a.message) })
	misfits := 0
	for _, c := range candidates {
		written := r.measure(c.write())
		// The outline has counted the answers apart from the record.
		if c.weight == answerWeight && at != underWay {
			tokens += written.tokens
		}
		if written.tokens > tokens || !r.add(written) {
			if misfits++; misfits == patience {
				break
			}
			continue
		}
		tokens -= written.tokens
		if c.step != nil && written.quote != "" {
			r.told[c.step] = true
		}
	}
}

func (r *record) measure(written row) row {
	text := written.text
	for _, file := range written.files {
		text = strings.Replace(text, file, lastParts(file, 4), 1)
	}
	written.tokens = r.d.h.Encoding.Count("\n- " + text + written.quote)
	return written
}

// add takes a row into the record, if the view has room for it.
func (r *record) add(written row) bool {
	if written.tokens > r.d.left() {
		return false
	}
	r.rows = append(r.rows, written)
	r.reserve(written.tokens)
	return true
}

func (r *record) reserve(tokens int) { r.tokens, r.d.reserved = r.tokens+tokens, r.d.reserved+tokens }

// hides reports whether the view lacks some of a message, so that a row may tell of it.
func (r *record) hides(message int) bool {
	return r.d.fates[message].Action != plan.Keep && !r.d.isCarried(message)
}

// settle gives back the room of the rows whose messages have come into view.
func (r *record) settle() {
	r.rows = slices.DeleteFunc(r.rows, func(written row) bool {
		if !r.hides(written.message) {
			r.reserve(-written.tokens)
		}
		return !r.hides(written.message)
	})
}

// shed takes back at least some tokens, the last chosen first, and reports whether
// there was anything to take.
func (r *record) shed(tokens int) bool {
	had := len(r.rows)+len(r.state) > 0
	for _, rows := range []*[]row{&r.rows, &r.state} {
		for ; tokens > 0 && len(*rows) > 0; *rows = (*rows)[:len(*rows)-1] {
			tokens -= (*rows)[len(*rows)-1].tokens
		}
	}
	return had
}

// sayings returns a candidate for each thing that the model said.
func (r *record) sayings(first, last int, at level) (candidates []candidate) {
	h, heard := r.d.h, map[string]bool{}
	for unit := last; unit >= first; unit-- {
		steps := r.log.Between(unit, unit)
		for i := h.Units[unit].Start; i < h.Units[unit].End; i++ {
			m := h.Messages[i]
			if m.Role != history.Model || m.TextTokens == 0 || m.Frozen && len(m.Calls) == 0 || !r.hides(i) {
				continue
			}
			if len(steps) == 0 {
				if unit < last && (at == slight || at == brief && m.Tokens < shortMessage) {
					continue // such as "Waiting for the tests"
				}
				candidates = append(candidates, candidate{weight: answerWeight, message: i, write: func() row { return r.answerRow(i, at) }})
				continue
			}
			read := remarks.Of
			if !h.HasCalls {
				read = textRemarks.Of
			}
			said, weight := read(m), statementWeight
			if said.concludes {
				weight = conclusionWeight
			}
			onlyWaits := !slices.ContainsFunc(steps, func(step *work.Step) bool { return step.Awaits == nil })
			if said.text != "" && !heard[said.text] && (!onlyWaits || said.concludes) {
				heard[said.text] = true
				candidates = append(candidates, candidate{weight: weight, message: i, write: func() row { return row{message: i, order: -1, text: "You said: " + said.text} }})
			}
		}
	}
	return candidates
}

// doings returns the candidates for the steps. Of a command that ran several times
// it tells the last run, and of a file all its changes at once.
func (r *record) doings(first, last int, at level) (candidates []candidate) {
	const mostAlike = 3 // runs of one program that show nothing in particular
	var reads, changes []*work.Step
	runs, awaited := map[string]int{}, map[*work.Step]bool{}
	for _, step := range slices.Backward(r.log.Between(first, last)) {
		subject := cmp.Or(step.Awaits, step) // a wait tells how the command that it waits for ended
		repeated := awaited[subject] || isBy(step.ReplacedBy, last)
		if step.Awaits != nil {
			awaited[subject] = true
		}
		if step.HasChanged() && r.hides(step.Message) {
			changes = append(changes, step)
		}
		if step.HasChanged() && step.Effect != work.Checks && step.Effect != work.Acts {
			continue
		}
		if step.Result < 0 || step.Kind == work.Plan || repeated || step.Changes() && isBy(step.ChangedBy, last) {
			continue
		}
		runs[subject.Program]++
		if r.told[step] || !r.hides(step.Result) || r.d.granted[step.Result].Tokens > 0 {
			continue
		}
		weight, inView, isMute := r.weightOf(step, subject, first), r.d.kept(step.Unit), step.Lines > 0 && quoteOutput(step, subject) == ""
		switch {
		case weight == 0:
			if !inView && step.Kind == work.Read && step.Status != work.Failed {
				reads = append(reads, step)
			}
			continue
		case subject.Effect == work.Checks && runs[subject.Program] == 1:
			weight = max(weight, lastCheckWeight)
		case step.Troubled && (at == brief || at == slight):
			continue // a failure without its cause only alarms, so the state tells it
		case weight == commandWeight && isMute && (inView || runs[subject.Program] > mostAlike || strings.HasSuffix(subject.Target, "…")):
			continue
		case inView:
			weight = max(weight, deedWeight) // a reader who sees a call looks for its outcome
		}
		candidates = append(candidates, candidate{weight, step.Result, step, func() row { return r.stepRow(step, at, weight == clearedWeight) }})
	}
	if len(reads) > 0 {
		candidates = append(candidates, candidate{weight: readsWeight, write: func() row { return readsRow(reads, at) }})
	}
	return append(candidates, r.changeCandidates(changes, at)...)
}

// isBy reports whether a later step has happened by the end of a unit. What happens
// after a chapter must not change how it is told.
func isBy(later *work.Step, unit int) bool { return later != nil && later.Unit <= unit }

// weightOf says what a step's row is worth, apart from the steps after it. A read
// or a search is worth no row of its own.
func (r *record) weightOf(step, subject *work.Step, first int) int {
	looks := subject.Effect == work.Looks && subject.Kind != work.Report && !step.Changes()
	failure := lastFailure(subject)
	switch isShort := step.Lines > 0 && step.Lines <= len(step.Telling); {
	case looks && !subject.InShell && len(step.Telling) > 0 && step.Telling[0][0] == '{':
		return commandWeight // a record that a service returned
	case looks && len(r.d.h.Messages[step.Result].Media) > 0:
		return lookWeight
	case looks && (!isShort || subject.Kind == work.Read || subject.Kind == work.Search):
		return 0
	case looks && !step.Troubled:
		return lookWeight
	case looks:
		return commandWeight
	case !step.Troubled && failure != nil && failure.Unit < first:
		return clearedWeight
	case step.Troubled:
		return failureWeight
	case failure != nil && subject.Effect != work.Acts:
		return lastCheckWeight
	case subject.Effect == work.Acts, subject.Kind == work.Report:
		return deedWeight
	}
	return commandWeight
}

// lastFailure returns the latest of the few earlier runs of a call that went wrong, or nil.
func lastFailure(step *work.Step) *work.Step {
	for range 3 {
		if step = step.Repeats; step == nil || step.Troubled {
			return step
		}
	}
	return nil
}

// changeCandidates takes the changes, newest first. It gives each file a row at its
// last change, or below the full level one row for them all.
func (r *record) changeCandidates(changes []*work.Step, at level) (candidates []candidate) {
	var files []string
	byFile := map[string][]*work.Step{}
	for _, step := range changes {
		for _, file := range step.Files {
			if byFile[file] == nil {
				files = append(files, file)
			}
			byFile[file] = append(byFile[file], step)
		}
	}
	if len(files) > 0 && (at == brief || at == slight) {
		return []candidate{{weight: changeWeight, write: func() row { return changesRow(changes[0].Message, files, at) }}}
	}
	for _, file := range files {
		steps := byFile[file]
		candidates = append(candidates, candidate{weight: changeWeight, message: steps[0].Message, write: func() row { return r.changeRow(file, steps, at) }})
	}
	return candidates
}

// isHeard reports whether a step's result is a person's answer or a subagent's report.
func isHeard(step *work.Step) bool {
	return isSpoken(step) || step.Kind == work.Report && step.Result >= 0 && !step.Unfinished && step.Status != work.Failed
}

func isSpoken(step *work.Step) bool {
	return step.Result >= 0 && (step.Kind == work.Ask || step.Spoken.Len() > 0)
}

// keepHeard keeps what the person said through tools and what subagents reported,
// in the units from first to last. The reports share some tokens, the newest first.
// If the record there may not quote results, it keeps only the reports in notices.
func (r *record) keepHeard(first, last, tokens int, quotes bool) {
	const leastReport = 150 // tokens
	d := r.d
	var reports []int
	seen := map[history.Sum]bool{}
	for i := d.h.Units[last].End - 1; i >= d.h.End(first); i-- {
		m := d.h.Messages[i]
		if d.voices[i] == noticeVoice && speeches.Of(m).notice == reportNotice {
			reports = append(reports, i)
		}
	}
	for _, step := range slices.Backward(r.log.Between(first, last)) {
		switch {
		case !quotes || !isHeard(step) || !r.hides(step.Result):
		case isSpoken(step):
			r.told[step] = r.add(r.measure(r.spokenRow(step, max(tokens*2/3, leastReport))))
		case !seen[d.h.Messages[step.Result].Sum]:
			reports, seen[d.h.Messages[step.Result].Sum] = append(reports, step.Result), true
		}
	}
	slices.SortFunc(reports, func(a, b int) int { return b - a })
	for n, i := range reports {
		if tokens < leastReport {
			return
		}
		before, limit := d.left(), max(tokens/(len(reports)-n), leastReport)
		if step := r.log.StepOf(i); step != nil {
			r.told[step] = r.add(r.measure(r.reportRow(step, limit)))
		} else {
			d.grant(i, d.condensed(i, limit), 0, !quotes)
		}
		tokens -= before - d.left()
	}
}
