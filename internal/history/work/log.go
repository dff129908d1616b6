package work

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"winnow/internal/history"
)

// A Step is one call with its result.
type Step struct {
	*Action
	*Outcome

	Unit    int
	Message int // the index of the model's message that made the call
	Call    int // its place among that message's calls
	Result  int // the index of the result's message, or -1

	Folder string // where a command ran, if that is known
	// Repeats is the previous run of the same call in the same folder, or nil.
	Repeats *Step
	// Awaits is the step whose running work this one asks about, or nil.
	Awaits *Step

	// ReplacedBy is the first later step that shows or sets a newer version of the
	// same thing, and ChangedBy the first that changes one of its files. Only
	// the fields from here on change as the log grows.
	ReplacedBy, ChangedBy *Step

	laterHandles []string // the ids that waits for its running work have given to that work
}

// HasChanged reports whether the step really changed its files. A command that writes
// files and then fails in its tests has still changed them.
func (s *Step) HasChanged() bool {
	return (s.Changes() || s.AlsoWrites) && (s.Status != Failed || s.AlsoWrites && s.Effect == Checks)
}

// A Log is the steps of a history, in order.
type Log struct {
	Steps []*Step
	// Plan is the model's plan as it now stands, and PlanStep the last step that
	// touched it.
	Plan     []Task
	PlanStep *Step
	// Running is the steps that started work which has not yet reported back.
	Running []*Step
	// Home is the first folder that any command was told to run in. Moved is the last
	// step that named a folder.
	Home  string
	Moved *Step

	tools  *Tools
	h      *history.History   // only a log from Read keeps it
	shell  string             // the folder that a command last changed to
	latest map[runKey]*Step   // of each call that can be repeated
	byName map[string][]*Step // the steps that have not been replaced, by the base names of their files
}

type runKey struct {
	call   uint64
	folder string
}

// NewLog returns an empty log.
func (t *Tools) NewLog() *Log {
	return &Log{tools: t, latest: map[runKey]*Step{}, byName: map[string][]*Step{}}
}

// Read returns the log of a history. In one without calls, isOutput tells which
// user messages a program wrote.
func (t *Tools) Read(h *history.History, isOutput func(message int) bool) *Log {
	l := t.NewLog()
	for unit := range h.Units {
		l.Add(h, unit, isOutput)
	}
	l.h = h
	return l
}

// Add takes in the next unit of a history, and returns its steps.
func (l *Log) Add(h *history.History, u int, isOutput func(message int) bool) []*Step {
	l.h = h
	defer func() { l.h = nil }() // a waiting conversation keeps its log, but not its text
	unit, before := h.Units[u], len(l.Steps)
	if !h.HasCalls {
		turn := unit.End - 1
		for h.Messages[turn].Role != history.Model {
			turn--
		}
		if turn+1 < unit.End && isOutput(turn+1) {
			l.add(&Step{Action: &l.tools.actions.Of(h.Messages[turn])[0], Unit: u, Message: turn, Result: turn + 1})
		}
		return l.Steps[before:]
	}
	// Agents reuse call ids, so the results with one id answer its calls in order.
	answers := map[string][]int{}
	for i := unit.Start; i < unit.End; i++ {
		if m := h.Messages[i]; m.Role == history.Tool {
			answers[m.Answers] = append(answers[m.Answers], i)
		}
	}
	for i := unit.Start; i < unit.End; i++ {
		m := h.Messages[i]
		for c, call := range m.Calls {
			step := &Step{Action: &l.tools.actions.Of(m)[c], Unit: u, Message: i, Call: c, Result: -1}
			if results := answers[call.ID]; len(results) > 0 {
				step.Result, answers[call.ID] = results[0], results[1:]
			}
			l.add(step)
		}
		if m.Role == history.User && len(l.Running) > 0 {
			l.hear(m)
		}
	}
	return l.Steps[before:]
}

// Since returns the steps of a unit and of all later ones.
func (l *Log) Since(unit int) []*Step {
	at, _ := slices.BinarySearchFunc(l.Steps, unit, func(step *Step, unit int) int { return step.Unit - unit })
	return l.Steps[at:]
}

// Between returns the steps of the units from first to last.
func (l *Log) Between(first, last int) []*Step {
	steps := l.Since(first)
	return steps[:len(steps)-len(l.Since(max(first, last+1)))]
}

// StepOf returns the step whose result a message is, or nil.
func (l *Log) StepOf(result int) *Step {
	after, _ := slices.BinarySearchFunc(l.Steps, result, func(step *Step, result int) int { return step.Message - result })
	for _, step := range slices.Backward(l.Steps[:after]) {
		if step.Result == result {
			return step
		} else if step.Unit < l.Steps[after-1].Unit {
			break
		}
	}
	return nil
}

var noOutcome Outcome

func (l *Log) add(step *Step) {
	l.Steps, step.Outcome = append(l.Steps, step), &noOutcome
	if step.Result >= 0 {
		step.Outcome = outcomeOf(step.Kind, l.h.Messages[step.Result])
	}
	if step.InShell {
		step.Folder = cmp.Or(step.folder, l.shell)
		switch {
		case step.goesHome:
			l.shell, l.Moved = "", nil
		case step.folder != "":
			l.Home, l.Moved = cmp.Or(l.Home, step.Folder), step
			if step.Moves {
				l.shell = step.folder
			}
		}
	}
	if step.Result >= 0 {
		l.followRunning(step)
		l.compare(step)
	}
	l.updatePlan(step)
}

// compare marks the earlier steps that a new step repeats, replaces or changes.
func (l *Log) compare(step *Step) {
	if step.repeatKey != 0 && step.Kind != Ask && step.Kind != Report && step.Kind != Edit {
		key := runKey{step.repeatKey, step.Folder}
		step.Repeats = l.latest[key]
		// A second commit or booking does not replace the first, since both took effect.
		// Such a step is replaced only if it went wrong.
		if earlier := step.Repeats; earlier == nil || earlier.Effect == Acts && !earlier.Troubled || l.replace(earlier, step) {
			l.latest[key] = step
		}
	}
	if step.Status == Failed && !step.HasChanged() {
		if step.Changes() && len(step.Files) == 1 {
			// A later edit of the file sets ChangedBy, which tells that this failure is over.
			name := path.Base(step.Files[0])
			l.byName[name] = append(l.byName[name], step)
		}
		return
	}
	for _, file := range step.Undoes {
		for _, other := range l.byName[path.Base(file)] {
			if other.About(file) && len(other.Files) == 1 {
				other.ReplacedBy = cmp.Or(other.ReplacedBy, step)
			}
		}
	}
	for _, file := range step.Files {
		l.touch(step, file)
	}
}

// replace marks earlier as replaced by later, and reports whether it did. It does not
// if later only says that a file is unchanged, or shows a small part of an unchanged
// file.
func (l *Log) replace(earlier, later *Step) bool {
	size := l.h.Messages[earlier.Result].Tokens
	if earlier.Changes() {
		size = l.h.Messages[earlier.Message].Tokens
	}
	if later.PointsBack || later.Kind == Read && earlier.ChangedBy == nil && l.h.Messages[later.Result].Tokens < size/4 {
		return false
	}
	earlier.ReplacedBy = cmp.Or(earlier.ReplacedBy, later)
	return true
}

// touch marks the earlier steps on a file that a new step changes or replaces.
func (l *Log) touch(step *Step, file string) {
	const reach = 16 // earlier steps to look at; the limit keeps a long run of edits linear
	name := path.Base(file)
	earlier := l.byName[name][max(len(l.byName[name])-reach, 0):]
	standing := earlier[:0]
	for _, other := range earlier {
		apart := step.Folder != "" && other.Folder != "" && step.Folder != other.Folder && !path.IsAbs(file) && slices.Contains(other.Files, file)
		if other.About(file) && !apart {
			if step.HasChanged() {
				other.ChangedBy = cmp.Or(other.ChangedBy, step)
			}
			if (step.wholeFile || step.blind && other.Kind == Edit) && len(other.Files) == 1 && l.replace(other, step) {
				continue
			}
		}
		standing = append(standing, other)
	}
	l.byName[name] = append(standing, step)
}

// About reports whether the action reads or changes a file, whose path may be
// relative where the action's is not.
func (a *Action) About(file string) bool {
	if slices.Contains(a.Files, file) {
		return true
	}
	file = strings.TrimLeft(file, "./")
	return slices.ContainsFunc(a.Files, func(own string) bool {
		own = strings.TrimLeft(own, "./")
		return endsInPath(own, file) || endsInPath(file, own)
	})
}

func endsInPath(long, short string) bool {
	folder, ends := strings.CutSuffix(long, short)
	return ends && (folder == "" || strings.HasSuffix(folder, "/"))
}
