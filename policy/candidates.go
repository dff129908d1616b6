package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/work"
)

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
					// Skip a minor answer in the middle of a task, such as "Waiting for the tests".
					continue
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

// doings returns the candidates for the steps in the units from first to last. If a command
// ran several times, only its last run is a candidate. All the changes to one file make one
// candidate.
func (r *record) doings(first, last int, at level) (candidates []candidate) {
	// An ordinary command may have no output worth quoting. Such a command gets a row only if
	// it is among the last mostAlike runs of its program.
	const mostAlike = 3
	var reads, changes []*work.Step
	runs, awaited := map[string]int{}, map[*work.Step]bool{}
	for _, step := range slices.Backward(r.log.Between(first, last)) {
		// A step that waits for a background command is described as that command.
		subject := cmp.Or(step.Awaits, step)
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
			// At these levels a row quotes no error text, so finishState reports the failure
			// instead.
			continue
		case weight == commandWeight && isMute && (inView || runs[subject.Program] > mostAlike || strings.HasSuffix(subject.Target, "…")):
			continue
		case inView:
			weight = max(weight, deedWeight) // a reader who sees a call looks for its outcome
		}
		candidates = append(candidates, candidate{weight, step.Result, step, func() row { return r.stepRow(step, at, weight == clearedWeight) }})
	}
	if len(reads) > 0 {
		weight := readsWeight
		if slices.ContainsFunc(reads, readsDocument) {
			weight = conclusionWeight // the model should know that it has read the project's documents
		}
		candidates = append(candidates, candidate{weight: weight, write: func() row { return readsRow(reads, at) }})
	}
	return append(candidates, r.changeCandidates(changes, at)...)
}

func readsDocument(step *work.Step) bool {
	return slices.ContainsFunc(step.Files, func(file string) bool { return path.Ext(file) == ".md" })
}

// isBy reports whether the later step exists, and is in the given unit or before it. Callers
// pass the last unit of a task (see outline.go), so that the steps of later tasks cannot
// change the rows of that task.
func isBy(later *work.Step, unit int) bool { return later != nil && later.Unit <= unit }

// weightOf returns the weight of a step's row, without regard to later steps. It returns 0
// for most reads and searches, which get no row of their own.
func (r *record) weightOf(step, subject *work.Step, first int) int {
	looks := subject.Effect == work.Looks && subject.Kind != work.Report && !step.Changes()
	failure := lastFailure(subject)
	switch isShort := step.Lines > 0 && step.Lines <= len(step.Telling); {
	case looks && !subject.InShell && len(step.Telling) > 0 && step.Telling[0][0] == '{':
		// The result is JSON data from a service.
		return commandWeight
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

// lastFailure looks at the three previous runs of the same call, and returns the latest run
// that failed. It returns nil if none of them failed.
func lastFailure(step *work.Step) *work.Step {
	for range 3 {
		if step = step.Repeats; step == nil || step.Troubled {
			return step
		}
	}
	return nil
}

// changeCandidates gives each changed file a row, placed at its last change. At the
// brief and slight levels, one row names all the files. The changes come newest first.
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
