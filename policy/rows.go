package policy

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/history/work"
)

// These limit the bytes of each part of a row.
const (
	commandBytes = 150
	outputBytes  = 220 // of one line of output
	// answerBytes converts the limit on an answer's size from tokens to bytes.
	answerBytes = 4
)

func (r *record) idOf(message int) string { return " (" + r.d.h.ID(message) + ")" }

func (r *record) answerRow(i int, at level) row {
	m, id := r.d.h.Messages[i], ""
	short := gist(m.Text(), answerAt(at, m.Tokens)*answerBytes)
	if at != slight && strings.Contains(short, "…") {
		id = r.idOf(i)
	}
	return row{message: i, text: "You answered" + id + ": " + short}
}

// stepRow says what a call was and how it ended. If the call itself is in view, the row says
// only how it ended. Pass true for "cleared" if this run passed and an earlier task may show
// the same call failing. The row then says that the failure is over.
func (r *record) stepRow(step *work.Step, at level, cleared bool) row {
	subject, quotes := cmp.Or(step.Awaits, step), at == full || at == underWay
	written := row{message: step.Result, text: r.describe(subject, commandBytes)}
	if step.Lines > len(step.Telling) && quotes && (step.Troubled || subject.Effect != work.Checks) {
		written.text += r.idOf(step.Result)
	}
	ending := r.ending(step, subject, cleared)
	if quotes && !step.Unfinished {
		written.quote = quoteOutput(step, subject)
	}
	switch {
	case r.d.kept(step.Unit) && step.Awaits == nil && (ending != "" || written.quote != ""):
		written.text = cmp.Or(ending, "It showed")
	case ending != "":
		written.text += ". " + ending
	}
	return written
}

func (r *record) ending(step, subject *work.Step, cleared bool) string {
	switch {
	case step.Unfinished:
		return "It went on in the background"
	case step.Status == work.Failed:
		return "It failed"
	case step.Troubled:
		return "It showed errors"
	case cleared:
		return "It had failed before, and now it did not"
	case len(r.d.h.Messages[step.Result].Media) > 0:
		return "It returned a picture or a file"
	case step.Status == work.Succeeded && (subject.Effect == work.Checks || len(step.Telling) == 0):
		return "It succeeded"
	case step.Lines == 0:
		return "No output"
	case subject.Effect == work.Checks:
		return "No errors"
	}
	return ""
}

func quoteOutput(step, subject *work.Step) string {
	// An output's last line is likely to state the outcome only if the output has at most
	// fewLines lines.
	const fewLines = 8
	telling := step.Telling
	switch {
	case step.Last != "" && (subject.Tool == "" || step.Lines <= fewLines && (subject.Effect == work.Acts || subject.Effect == work.Checks)):
		telling = []string{step.Last}
	case subject.Effect == work.Unclear && !step.Troubled && subject.Tool != "" && step.Lines > len(telling):
		// winnow cannot tell which line matters in the long output of an unknown program.
		return ""
	case subject.Effect == work.Checks && !step.Troubled:
		telling = telling[max(len(telling)-2, 0):]
	}
	var lines []string
	for _, line := range telling {
		if subject.InShell && !strings.HasPrefix(line, "{") {
			line = work.Clip(line, outputBytes)
		}
		lines = append(lines, oneLine(line))
	}
	if lines == nil {
		return ""
	}
	return " → " + strings.Join(lines, cutMark)
}

var (
	// allowedName matches the tool names that providers allow. Any other name could break the
	// row's layout.
	allowedName = regexp.MustCompile(`^[\w.-]{1,64}$`)
	// shellNoise matches the parts of a command that do not say what it does.
	shellNoise = regexp.MustCompile(` 2>&1| 2>/dev/null| \| (?:head|tail)(?: -n)? -?\d+`)
	// longMessage matches a commit message in a here-document. The capture group is the
	// message's subject line.
	longMessage = regexp.MustCompile(`"\$\(cat <<'?\w+'?\n([^\n]+)(?s:.*?)(?:\n\w+\n\s*\)"|$)`)
	// longStaging matches a long "git add" before a commit. Its list of files would leave no
	// room in the row for the commit message.
	longStaging = regexp.MustCompile(`^git add (?:[^&\n]|\\\n){60,}(&&|\n)`)
)

// describe says what a step set out to do, in about limit bytes.
func (r *record) describe(step *work.Step, limit int) string {
	switch {
	case step.InShell && step.Target == "":
		return "Replied with no command"
	case step.InShell && step.Folder != r.log.Home && step.Folder != "":
		return "Ran " + nameOf(step, limit) + " in " + oneLine(lastParts(step.Folder, 2))
	case step.InShell:
		return "Ran " + nameOf(step, limit)
	}
	return "Called " + nameOf(step, limit)
}

// nameOf returns a step's command. For a step with no command, it returns the tool's name
// and its target, such as a file.
func nameOf(step *work.Step, limit int) string {
	if step.Effect == work.Acts {
		// A call with side effects gets more room, because its arguments say what it did.
		limit += limit * 3 / 4
	}
	if step.InShell {
		command := longStaging.ReplaceAllString(shellNoise.ReplaceAllString(step.Target, ""), "git add … $1")
		return "`" + oneLine(work.Clip(longMessage.ReplaceAllString(command, `"$1 …"`), limit)) + "`"
	}
	tool, target := step.Tool, step.Target
	if !allowedName.MatchString(tool) {
		tool = "a tool"
	}
	if len(step.Files) > 0 {
		target = "on " + lastParts(step.Files[0], 3)
	}
	return tool + " " + oneLine(work.Clip(target, limit))
}

// readsRow names the files that the given steps read. If there are too many files to name,
// readsRow prefers documents. The steps come newest first.
func readsRow(reads []*work.Step, at level) row {
	most := 6
	if at == underWay {
		most = 20
	}
	var names []string
	files := map[string]bool{}
	documents := slices.DeleteFunc(slices.Clone(reads), func(step *work.Step) bool { return !readsDocument(step) })
	for _, step := range slices.Concat(documents, reads) {
		for _, file := range step.Files {
			if !files[file] && len(names) < most {
				names = append(names, oneLine(lastParts(file, 2)))
			}
			files[file] = true
		}
	}
	slices.Reverse(names)
	return row{message: reads[len(reads)-1].Result, text: "Read " + cmp.Or(listOf(names, len(files)), "some files")}
}

func listOf(names []string, all int) string {
	if all > len(names) {
		return fmt.Sprint(strings.Join(names, ", "), " and ", all-len(names), " more")
	}
	return strings.Join(names, ", ")
}

// changeRow describes all the changes to one file. The steps come newest first.
func (r *record) changeRow(file string, steps []*work.Step, at level) row {
	const mostNames = 5
	last, name := steps[0], oneLine(file)
	written := row{message: last.Message, text: "Edited " + name, files: []string{name}}
	switch {
	case slices.Contains(last.Undoes, file):
		written.text = "Deleted " + name
		return written
	case steps[len(steps)-1].Kind == work.Write:
		written.text = "Wrote " + name
	}
	if at == underWay {
		written.text += r.idOf(last.Message)
	}
	var defined []string
	for _, step := range slices.Backward(steps) {
		for _, name := range step.Defines {
			if len(step.Files) == 1 && len(defined) < mostNames && !slices.Contains(defined, name) {
				defined = append(defined, name)
			}
		}
	}
	switch {
	case defined != nil:
		written.quote = ", adding " + strings.Join(defined, ", ")
	case at == underWay && last.NewLine != "" && len(last.Files) == 1 && last.ChangedBy == nil:
		written.quote = ". The last edit put in `" + oneLine(last.NewLine) + "`"
	}
	return written
}

// changesRow names the files that a task changed.
func changesRow(message int, files []string, at level) row {
	most := 8
	if at == slight {
		most = 4
	}
	var names []string
	for _, file := range slices.Backward(files[:min(len(files), most)]) {
		names = append(names, oneLine(path.Base(file)))
	}
	return row{message: message, text: "Changed " + listOf(names, len(files)), files: names}
}

// spokenRow quotes what the person said through a tool, in about limit tokens.
func (r *record) spokenRow(step *work.Step, limit int) row {
	h := r.d.h
	written, answer := row{message: step.Result, text: r.describe(step, commandBytes) + r.idOf(step.Result)}, h.Messages[step.Result].Text()
	if step.Spoken.Len() > 0 {
		answer = step.Spoken.In(answer)
	}
	answer = condense(h.Encoding, answer, limit)
	if step.Kind == work.Ask {
		written.text = "Asked the user" + r.idOf(step.Result)
		question := step.Target
		if calls := h.Messages[step.Message].Calls; len(calls) > 0 {
			question = calls[step.Call].Values()
		}
		if step.Troubled {
			// The model asked the person to approve something, such as a plan of work, and the
			// person refused. So the row quotes only enough to identify what was refused.
			limit = 0
		}
		// Some clients repeat the model's question, or the text that the person approved, in the
		// answer. Do not quote that text twice.
		opening, _, _ := strings.Cut(question, "\n")
		if len(answer) < len(question)/2 || len(question) < shortWords {
			if len(opening) < shortMessage/4 || !strings.Contains(answer, opening) {
				written.quote = ":" + fenced(condense(h.Encoding, question, max(limit-h.Encoding.Count(answer), shortMessage))) + "\n"
			}
		}
	}
	if written.quote == "" {
		written.quote = ". "
	}
	written.quote += "The user's words:" + fenced(answer)
	return written
}

func (r *record) reportRow(step *work.Step, limit int) row {
	report := condense(r.d.h.Encoding, r.d.h.Messages[step.Result].Text(), limit)
	return row{message: step.Result, text: r.describe(cmp.Or(step.Awaits, step), commandBytes) + r.idOf(step.Result), quote: ". It reported:" + fenced(report)}
}

// lastParts returns the last names of a path. For example, lastParts("a/b/c.go", 2) is
// "b/c.go".
func lastParts(file string, parts int) string {
	names := strings.Split(file, "/")
	return strings.Join(names[max(len(names)-parts, 0):], "/")
}
