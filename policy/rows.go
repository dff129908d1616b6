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

// The most bytes of each thing in a row.
const (
	commandBytes = 150
	outputBytes  = 220 // of one line of output
	answerBytes  = 4   // for each token that an answer may take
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

// stepRow says what a call was and how it ended. Under the stub of a call that is
// in view, it says only how it ended. Cleared means that the view may show an
// earlier run that failed.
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
	const fewLines = 8 // the last line of a longer output could be any line
	telling := step.Telling
	switch {
	case step.Last != "" && (subject.Tool == "" || step.Lines <= fewLines && (subject.Effect == work.Acts || subject.Effect == work.Checks)):
		telling = []string{step.Last}
	case subject.Effect == work.Unclear && !step.Troubled && subject.Tool != "" && step.Lines > len(telling):
		return "" // a line from the long output of an unknown program could be any line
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
	// allowedName matches the names that providers allow. Any other could break the row.
	allowedName = regexp.MustCompile(`^[\w.-]{1,64}$`)
	// shellNoise matches the parts of a command that do not say what it does.
	shellNoise = regexp.MustCompile(` 2>&1| 2>/dev/null| \| (?:head|tail)(?: -n)? -?\d+`)
	// longMessage matches a commit's message in a here-document. Its group is the subject.
	longMessage = regexp.MustCompile(`"\$\(cat <<'?\w+'?\n([^\n]+)(?s:.*?)(?:\n\w+\n\s*\)"|$)`)
	// longStaging matches the list of files before a commit, which pushes its message out of a row.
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

// nameOf returns a step's command, or its tool and what that was aimed at.
func nameOf(step *work.Step, limit int) string {
	if step.Effect == work.Acts {
		limit += limit * 3 / 4 // it has a message, or arguments, that say what it did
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

// readsRow names the files that some steps read, documents before all others. The
// steps come newest first.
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

// changeRow tells all the changes to one file. The steps come newest first.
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

// changesRow names the files that a chapter changed.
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
			limit = 0 // what the person turned down needs only to be recognised
		}
		// Some clients repeat the question, or a plan that was approved, in the answer.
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

// lastParts returns the end of a path, as that many names.
func lastParts(file string, parts int) string {
	names := strings.Split(file, "/")
	return strings.Join(names[max(len(names)-parts, 0):], "/")
}
