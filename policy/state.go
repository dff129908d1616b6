package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"winnow/internal/history/work"
)

const stateHeading = "\n\n[winnow: how things stood when those steps were removed:]"

// The note on how things stand lists what a view leaves out when it shortens a task, such as
// failures and changed files. Each kind of entry gets this percentage of the outline's room.
const (
	earlierWordsPercent    = 8
	earlierReportsPercent  = 3
	earlierDeedsPercent    = 3
	earlierFailuresPercent = 3
	earlierFilesPercent    = 4
)

// earlierTokens is the most tokens for one earlier answer or report.
const earlierTokens = 200

// addState adds a row to the note on how things stand, and returns the row's size. If the
// row needs more than the given number of tokens, addState adds nothing and returns 0.
func (r *record) addState(written row, tokens int) int {
	written = r.measure(written)
	if len(r.state) == 0 {
		written.tokens += gapTokens
	}
	if written.tokens > min(tokens, r.d.left()) {
		return 0
	}
	r.state = append(r.state, written)
	r.reserve(written.tokens)
	return written.tokens
}

// reserveState adds rows for what stays true after the step that caused it: the agent's
// to-do list, the work that is still running, and the folder, branch and environment in
// which commands run.
func (r *record) reserveState() {
	d := r.d
	if slices.ContainsFunc(r.log.Plan, work.Task.Open) && (r.log.PlanStep.Tasks == nil || !d.kept(r.log.PlanStep.Unit)) {
		// If the to-do list is too long, leave out its finished items.
		if r.addState(planRow(r.log.Plan), d.left()/3) == 0 {
			r.addState(planRow(slices.DeleteFunc(slices.Clone(r.log.Plan), func(t work.Task) bool { return !t.Open() })), d.left())
		}
	}
	for _, step := range slices.Backward(r.log.Running) {
		if step.Unit < d.newest() {
			r.addState(row{message: step.Result, text: "Still running, or not yet heard from: " + r.describe(step, commandBytes), quote: ". Its id is " + step.Handle}, d.left()/4)
		}
	}

	const mostSettings = 8
	set := map[string]bool{}
	for _, step := range slices.Backward(r.log.Steps) {
		if step.Setting != "" && step.Status != work.Failed && !set[step.SettingName] && len(set) < mostSettings {
			set[step.SettingName] = true
			what := "This may still affect later commands"
			if step.SettingName == "git" {
				what = "Your last change of branch"
			}
			r.addState(row{message: step.Message, text: what + ": `" + oneLine(work.Clip(step.Setting, commandBytes)) + "`"}, d.left()/4)
		}
	}
	if moved := r.log.Moved; moved != nil && (moved.Moves || moved.Folder != r.log.Home) {
		r.addState(row{message: moved.Message, text: "The last folder that you chose for a command: " + oneLine(moved.Folder)}, d.left()/4)
	}
}

func planRow(items []work.Task) row {
	var text strings.Builder
	text.WriteString("Your plan:")
	for _, item := range items {
		if item.Number != "" {
			item.Text = "#" + item.Number + " " + item.Text
		}
		fmt.Fprintf(&text, "\n  - [%s] %s", oneLine(work.Clip(item.Status, 20)), oneLine(item.Text))
	}
	return row{message: -1, text: text.String()}
}

// finishState completes the note on how things stand with what the tasks' records left out:
// what the person said through tools, subagents' reports, the results of calls that had side
// effects, the failures in the units before settledEnd, and the changed files.
func (r *record) finishState(settledEnd int) {
	r.addEarlierWords(settledEnd)
	r.addEarlier(earlierReportsPercent, func(step *work.Step) bool { return isHeard(step) && !isSpoken(step) }, func(step *work.Step) row { return r.reportRow(step, earlierTokens) })
	r.addEarlier(earlierDeedsPercent, func(step *work.Step) bool {
		return step.Effect == work.Acts && !step.Troubled && !step.Unfinished && len(step.Telling) > 0 && !r.d.kept(step.Unit) &&
			(!step.InShell || strings.Contains(step.Telling[len(step.Telling)-1], "https://"))
	}, func(step *work.Step) row { return r.stepRow(step, full, false) })

	// A failure that no later run fixed often teaches the model something, such as that a flag
	// does not exist or that access is denied. Failed tests and failed edits are left out,
	// because they are a normal part of the work.
	causes := map[string]bool{}
	r.addEarlier(earlierFailuresPercent, func(step *work.Step) bool {
		isLesson := step.Troubled && step.ReplacedBy == nil && len(step.Telling) > 0 && (step.Effect == work.Unclear || step.Effect == work.Acts)
		if !isLesson || causes[step.Telling[0]] || r.d.kept(step.Unit) || step.Awaits != nil {
			return false
		}
		causes[step.Telling[0]] = true
		return step.Unit < settledEnd
	}, func(step *work.Step) row { return r.stepRow(step, full, false) })

	var changed []string
	seen := map[string]bool{}
	for _, step := range slices.Backward(r.log.Steps) {
		if step.HasChanged() && r.hides(step.Message) {
			for _, file := range step.Files {
				if !seen[file] {
					changed, seen[file] = append(changed, file), true
				}
			}
		}
	}
	r.addChanged(changed, min(r.d.outline.part(earlierFilesPercent), r.d.left()))
}

// addEarlierWords adds what the person said through tools in the units before end.
func (r *record) addEarlierWords(end int) {
	r.addEarlier(earlierWordsPercent, func(step *work.Step) bool { return step.Unit < end && isSpoken(step) },
		func(step *work.Step) row { return r.spokenRow(step, earlierTokens) })
}

// addEarlier adds rows for the wanted steps whose results no row has quoted yet. It picks
// the newest steps that fit, and lists them oldest first.
func (r *record) addEarlier(percent int, wanted func(*work.Step) bool, write func(*work.Step) row) {
	tokens, misfits, before := r.d.outline.part(percent), 0, len(r.state)
	for _, step := range slices.Backward(r.log.Steps) {
		if misfits == patience || !wanted(step) || r.told[step] || !r.hides(step.Result) {
			continue
		}
		written := write(step)
		written.text = "Earlier: " + written.text
		size := r.addState(written, tokens)
		if tokens, r.told[step] = tokens-size, true; size == 0 {
			misfits++
		}
	}
	slices.Reverse(r.state[before:])
}

// addChanged adds one row that lists the changed files, newest first. It leaves out the
// files that other rows already name.
func (r *record) addChanged(files []string, tokens int) {
	told := map[string]bool{}
	for _, written := range r.rows {
		for _, file := range written.files {
			told[path.Base(file)] = true
		}
	}
	var names []string
	room := tokens - 2*gapTokens
	for _, file := range files {
		if room > 0 && !told[path.Base(file)] {
			name := oneLine(lastParts(file, 2))
			if room -= r.d.h.Encoding.Count(name) + 1; room > 0 {
				names = append(names, name)
			}
		}
	}
	if names != nil {
		r.addState(row{message: -1, text: "Other files that you changed: " + strings.Join(names, ", ")}, tokens)
	}
}
