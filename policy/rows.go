package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/items"
)

// The most bytes of each thing in a row.
const (
	targetBytes  = 160
	headingBytes = 80 // of a target that only heads excerpts
	outcomeBytes = 160
	errorBytes   = 400
	taskBytes    = 600
)

// row returns an entry's text, after a line break. Every line of it begins with
// an id or a mark, so that no quoted text can pass for winnow's own.
func (r *record) row(e *entry, at detail, name func(path string) string) string {
	id := r.d.h.ID(e.message)
	switch {
	case e.kind == userEntry:
		return "\n" + id + " " + r.describeMessage(e, at)
	case e.step == nil && at == unlisted:
		return "\n" + id + " you:"
	case e.step == nil:
		return r.remarkRow(e, at)
	case e.main && e.step == r.log.PlanStep:
		return "\n" + id + " " + r.planRows()
	case e.main && at == unlisted && !e.step.Troubled && !e.step.Changes():
		return "\n" + id + " " + r.action(e.step, name, headingBytes) + changedMark(e.step) + ":"
	case e.main:
		return "\n" + id + " " + r.action(e.step, name, targetBytes) + " → " + r.outcome(e)
	case e.kind == callEntry && e.step.Status == work.Failed:
		return "\n" + id + " in your failed " + toolName(e.step) + fileOf(e.step, name) + ":"
	case e.kind == callEntry:
		return "\n" + id + " in your " + toolName(e.step) + fileOf(e.step, name) + ":"
	}
	return "\n" + id + " result of " + r.action(e.step, name, headingBytes) + ":"
}

func changedMark(step *work.Step) string {
	if step.Changed {
		return " (changed since)"
	}
	return ""
}

func fileOf(step *work.Step, name func(string) string) string {
	if len(step.Files) == 0 {
		return ""
	}
	return " on " + name(step.Files[0])
}

func (r *record) describeMessage(e *entry, at detail) string {
	m := r.d.h.Messages[e.message]
	if r.host(e) == e.message {
		return "more of it:"
	}
	what := "a user message"
	switch {
	case m.Role == history.Operator:
		what = "a system message"
	case r.d.voices[e.message] == outputVoice:
		what = "output"
	case isReport(m.Text()):
		what = "a report"
	}
	what += fmt.Sprintf(" of %d tokens", m.Tokens)
	if at == unlisted || !r.mayQuote(e) {
		return what
	}
	return what + ": " + oneLine(cmp.Or(ownWords(m.Text()), summaryOf(m.Text())), errorBytes)
}

// summaryOf returns the first line of a notice's summary, or else all of it.
func summaryOf(notice string) string {
	if _, summary, found := strings.Cut(notice, "<summary>"); found {
		summary, _, _ = strings.Cut(summary, "</summary>")
		notice, _, _ = strings.Cut(strings.TrimSpace(summary), "\n")
	}
	return notice
}

// allowedName matches the names that providers allow. Any other could break the row.
var allowedName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func toolName(step *work.Step) string {
	switch {
	case step.Tool == "":
		return "command"
	case allowedName.MatchString(step.Tool):
		return step.Tool
	}
	return "tool"
}

func (r *record) action(step *work.Step, name func(string) string, limit int) string {
	target := oneLine(step.Target, limit)
	if len(step.Files) == 1 && !namesFiles(step) && len(step.Target) < errorBytes {
		file := name(step.Files[0])
		target = oneLine(strings.Replace(step.Target, step.Files[0], file, 1), limit+len(file))
	} else if namesFiles(step) {
		names := make([]string, len(step.Files))
		for n, file := range step.Files {
			names[n] = oneLine(name(file), errorBytes)
			if slices.Contains(step.Undoes, file) {
				names[n] += " (deleted)"
			}
		}
		target = strings.Join(names, ", ")
	}
	if step.Elsewhere && step.Folder != "" {
		target += " (in " + oneLine(step.Folder, headingBytes) + ")"
	}
	if step.Tool == "" {
		return "$ " + target
	}
	return toolName(step) + " " + target
}

// namesFiles reports whether a step's target is just its files.
func namesFiles(step *work.Step) bool {
	return len(step.Files) > 0 && step.Target == strings.Join(step.Files, " ")
}

// outcome says how a step ended. Of a result that a newer one replaces, it says
// only that.
func (r *record) outcome(e *entry) string {
	step := e.step
	status := [...]string{work.Unknown: "", work.Succeeded: "ok", work.Failed: "failed"}[step.Status]
	switch later := step.ReplacedBy; {
	case step.Result < 0:
		return "no result yet"
	case later != nil && step.Changes():
		return cmp.Or(status, "sent")
	case later != nil && step.Troubled:
		return cmp.Or(status, "errors") + r.errorNames(e) + ", but see its later run"
	case later != nil:
		return "outdated"
	case step.Kind == work.Read && step.Status != work.Failed && step.Changed:
		return linesOf(step) + ", changed since"
	}

	var quoted []string
	if r.d.holdsOutput(r.host(e)) {
		limit := outcomeBytes
		if step.Troubled {
			limit = errorBytes
		}
		telling := step.Telling
		if step.Kind == work.Ask {
			telling, limit = []string{r.texts[step.Result]}, shortWords
		}
		for _, line := range telling {
			if !r.removed.Holds(line, step.Result) {
				quoted = append(quoted, oneLine(line, limit))
			}
		}
	}
	if step.Changes() && step.Status == work.Succeeded && len(quoted) == 0 {
		return status + r.namesTakenOut(e)
	}
	if len(quoted) < step.Lines && status != "failed" && !step.Changes() && step.Kind != work.Plan && step.Kind != work.Ask {
		status = strings.TrimPrefix(status+", "+linesOf(step), ", ")
	}
	switch {
	case len(quoted) == 0:
		return cmp.Or(status, "no output")
	case status == "":
		return strings.Join(quoted, " … ")
	}
	return status + ": " + strings.Join(quoted, " … ")
}

func linesOf(step *work.Step) string {
	if step.Partial {
		return counted(step.Lines, "line") + " of it"
	}
	return counted(step.Lines, "line")
}

// errorName matches a compiler's code for an error, or the place that it names.
var errorName = regexp.MustCompile(`\b[A-Z]{1,3}\d{3,5}\b|[\w./-]+\.[a-z]{1,4}(?::\d+(?::\d+)?|\(\d+,\d+\))`)

// errorNames says which error a replaced run had, without quoting what no longer holds.
func (r *record) errorNames(e *entry) string {
	if len(e.step.Telling) == 0 || !r.d.holdsOutput(r.host(e)) {
		return ""
	}
	line := e.step.Telling[0]
	names := errorName.FindAllString(line[:min(len(line), errorBytes)], 2)
	if names == nil {
		return ""
	}
	return " (" + strings.Join(names, " ") + ")"
}

// namesTakenOut lists the names that an edit removed and that nothing has shown
// since, as a reader would otherwise look for them in vain.
func (r *record) namesTakenOut(e *entry) string {
	const most = 3
	var names []string
	for _, line := range e.step.Removed {
		for _, value := range items.Values(line) {
			isName := !strings.ContainsAny(value, "0123456789./") && !slices.Contains(names, value)
			if len(names) < most && isName && r.index.LastMessage(value) <= max(e.step.Message, e.step.Result) &&
				!slices.ContainsFunc(e.step.Added, func(added string) bool { return strings.Contains(added, value) }) {
				names = append(names, value)
			}
		}
	}
	if names == nil || !r.d.holdsOutput(r.host(e)) {
		return ""
	}
	return "; took out lines with " + strings.Join(names, ", ")
}

func (r *record) planRows() string {
	var rows strings.Builder
	open := 0
	for _, task := range r.log.Plan {
		number := ""
		if task.Number != "" {
			number = "#" + task.Number + " "
		}
		fmt.Fprintf(&rows, "\n- [%s] %s%s", oneLine(task.Status, 20), number, oneLine(task.Text, taskBytes))
		if task.Open() {
			open++
		}
	}
	if open == 0 {
		return "your plan: all " + counted(len(r.log.Plan), "task") + " done"
	}
	return "your plan, as it stands after this step:" + rows.String()
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\v' || r == '\f' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// oneLine returns text on one line and in about limit bytes. A longer one loses
// its middle, since an error's point is as often at its end.
func oneLine(text string, limit int) string {
	text = strings.TrimSpace(text)
	if len(text) > limit+limit/8 {
		head, tail := text[:limit*2/3], text[len(text)-limit/3:]
		if end := strings.LastIndexFunc(head, unicode.IsSpace); end > len(head)/2 {
			head = head[:end]
		}
		if start := strings.IndexFunc(tail, unicode.IsSpace); start >= 0 && start < len(tail)*3/4 {
			tail = tail[start:]
		}
		text = strings.ToValidUTF8(head, "") + " … " + strings.ToValidUTF8(strings.TrimSpace(tail), "")
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(text, isBreak) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ⏎ ")
}
