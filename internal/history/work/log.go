package work

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/wire/rawjson"
)

// A Step is one call with its result.
type Step struct {
	Action
	Outcome

	Unit    int
	Message int // the model's
	Result  int // a message, or -1
	// The call's share of its message's readable text.
	Start, End int

	// Tasks is the plan, if the call sets all of it.
	Tasks []Task

	// ReplacedBy is the later step that shows or sets a newer version of the
	// same thing, or nil.
	ReplacedBy *Step
	// Changed means that a later step changed one of its files.
	Changed bool
}

// A Log is the steps of a history, in order.
type Log struct {
	Steps []*Step
	// Plan is the model's plan as it now stands, and PlanStep the last step that
	// touched it.
	Plan     []Task
	PlanStep *Step

	h       *history.History
	byKey   map[string]*Step
	byName  map[string][]*Step // the steps that still stand, by the base names of their files
	results map[int]*Step

	folder    string            // that a command last changed to
	byCommand map[string]*Step  // the latest run in any folder
	sessions  map[string]string // the commands that went on running, by their ids
}

// Read returns the log of a history. In one without calls, isOutput tells which
// user messages a program wrote.
func (t Tools) Read(h *history.History, isOutput func(message int) bool) *Log {
	l := &Log{h: h, byKey: map[string]*Step{}, byName: map[string][]*Step{}, results: map[int]*Step{}}
	l.byCommand, l.sessions = map[string]*Step{}, map[string]string{}
	for u, unit := range h.Units {
		if h.HasCalls {
			l.readCalls(t, u)
			continue
		}
		turn := unit.End - 1
		for h.Messages[turn].Role != history.Model {
			turn--
		}
		if text := h.Messages[turn].Text(); turn+1 < unit.End && isOutput(turn+1) {
			step := &Step{Action: Action{Kind: Run}, Unit: u, Message: turn, Result: turn + 1, Start: len(text), End: len(text)}
			if action := h.Messages[turn].Action(); action != "" {
				step.Action, step.Start = t.readText(action), len(text)-len(action)
			}
			l.add(step)
		}
	}
	return l
}

// StepOf returns the step whose result a message is, or nil.
func (l *Log) StepOf(result int) *Step { return l.results[result] }

func (l *Log) readCalls(tools Tools, u int) {
	unit := l.h.Units[u]
	answers := map[*history.Call]int{}
	for n, call := range l.h.Causes(u) {
		answers[call] = unit.Start + n
	}
	for i := unit.Start; i < unit.End; i++ {
		m := l.h.Messages[i]
		at := len(m.Text())
		for c, call := range m.Calls {
			if at > 0 {
				at++
			}
			arguments := objectOf(call)
			call = call.CutTo(len(call.Arguments)) // decodes its values once
			step := &Step{Action: tools.readCall(call, arguments), Unit: u, Message: i, Result: -1, Start: at, End: at + len(call.Values())}
			if result, answered := answers[&m.Calls[c]]; answered {
				step.Result = result
			}
			l.followSession(step, arguments)
			l.add(step)
			if l.updatePlan(step, call, arguments, l.resultText(step)) {
				if l.PlanStep != nil && l.PlanStep.Kind == Plan {
					l.PlanStep.ReplacedBy = step
				}
				l.PlanStep = step
			}
			at = step.End
		}
	}
}

func (l *Log) resultText(step *Step) string {
	if step.Result < 0 {
		return ""
	}
	return l.h.Messages[step.Result].Text()
}

// stillRunning is how Codex says that a command's output must be asked for.
var stillRunning = regexp.MustCompile(`running with session ID (\d+)`)

// followSession names the command whose output a call waits for.
func (l *Log) followSession(step *Step, arguments rawjson.Value) {
	if step.Kind != Run {
		return
	}
	if command, known := l.sessions[string(arguments.Get("session_id"))]; known {
		if arguments.Get("chars").IsEmpty() {
			step.Target = "for more of " + command
		}
		return
	}
	result := l.resultText(step)
	if match := stillRunning.FindStringSubmatch(result[:min(len(result), edgeBytes)]); match != nil {
		l.sessions[match[1]] = step.Target
	}
}

// notYet matches what a subagent's tool returns while there is no report.
var notYet = regexp.MustCompile(`launched|"timed_out":true|>not_ready<|>timeout<|Wait completed`)

func (l *Log) add(step *Step) {
	l.Steps = append(l.Steps, step)
	if step.Result < 0 {
		return
	}
	step.Outcome, l.results[step.Result] = readOutcome(step.Kind, l.resultText(step), l.h.Messages[step.Result].Failed), step
	if text := l.resultText(step); step.Kind == Report && notYet.MatchString(text[:min(len(text), 80)]) {
		step.Kind = Other
	}
	if step.repeatKey != "" && step.Kind != Ask && step.Kind != Report && step.Kind != Edit {
		key := l.place(step) + "\n" + step.repeatKey
		if earlier := l.byKey[key]; earlier == nil || earlier.deed && !earlier.Troubled || l.replace(earlier, step) {
			l.byKey[key] = step
		}
	}
	for _, file := range step.Undoes {
		l.undo(step, file)
	}
	for _, file := range step.Files {
		l.touch(step, file)
	}
}

// place returns the folder of a shell's step, and marks a command that ran in two.
func (l *Log) place(step *Step) string {
	if !step.inShell {
		return ""
	}
	l.folder = cmp.Or(step.movesTo, l.folder)
	step.Folder = cmp.Or(step.Folder, l.folder)
	if last := l.byCommand[step.repeatKey]; last != nil && (last.Elsewhere || last.Folder != step.Folder) {
		last.Elsewhere, step.Elsewhere = true, true
	}
	l.byCommand[step.repeatKey] = step
	return step.Folder
}

// undo outdates all that was shown of a file, or done to it alone.
func (l *Log) undo(step *Step, file string) {
	for _, other := range l.byName[path.Base(file)] {
		if step.Status != Failed && other.About(file) && len(other.Files) == 1 {
			other.ReplacedBy = step
		}
	}
}

// replace notes that a step outdates an earlier one, unless it only says that a
// file is as it was, or shows a small part of it.
func (l *Log) replace(earlier, later *Step) bool {
	size := len(l.resultText(earlier))
	if earlier.Changes() {
		size = earlier.End - earlier.Start
	}
	if later.Kind == Read && !earlier.Changed && len(l.resultText(later)) < size/4 {
		return false
	}
	earlier.ReplacedBy = later
	return true
}

// touch settles what a step means for the earlier steps on one of its files.
func (l *Log) touch(step *Step, file string) {
	const reach = 256 // steps; it keeps a run of edits linear
	name := path.Base(file)
	earlier := l.byName[name][max(len(l.byName[name])-reach, 0):]
	standing := earlier[:0]
	for _, other := range earlier {
		apart := step.Folder != "" && other.Folder != "" && step.Folder != other.Folder && !path.IsAbs(file) && slices.Contains(other.Files, file)
		if step.Status != Failed && other.About(file) && !apart {
			if (step.wholeFile || step.blind && other.Kind == Edit) && len(other.Files) == 1 && l.replace(other, step) {
				continue
			}
			other.Changed = other.Changed || step.Changes()
		}
		standing = append(standing, other)
	}
	l.byName[name] = append(standing, step)
}

// About reports whether the action reads or changes a file, whose path may be
// relative where the action's is not.
func (a *Action) About(file string) bool {
	file = "/" + strings.TrimLeft(file, "./")
	for _, own := range a.Files {
		if own = "/" + strings.TrimLeft(own, "./"); strings.HasSuffix(own, file) || strings.HasSuffix(file, own) {
			return true
		}
	}
	return false
}
