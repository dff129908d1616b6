package work

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"winnow/internal/base/rawjson"
	"winnow/internal/base/sieve"
	"winnow/internal/history"
)

// A Status is how a call ended, as far as its result says.
type Status uint8

// The statuses.
const (
	Unknown Status = iota
	Succeeded
	Failed
)

// An Outcome is a short account of a result. It holds little of the result's text.
type Outcome struct {
	Status Status
	// Telling is the few lines that say most about how it ended, in their order.
	Telling []string
	Last    string // its last line, if none is telling and that is short
	Lines   int    // of output
	// Troubled means that it failed, or that its output tells of errors.
	Troubled bool

	// Unfinished means that the work goes on, and Handle is the id that it gives for it.
	Unfinished bool
	Handle     string
	// PointsBack means that it only refers the model to an earlier result.
	PointsBack bool
	// Spoken is where a person's words stand in the result, and Instructions is
	// where a client has added instructions to it.
	Spoken, Instructions Span

	goesHome bool // the client says that it has moved the shell back to the project's folder
}

const (
	edgeBytes   = 240 // of a result's two ends, where clients put the exit status
	briefBytes  = 240 // a result of up to this size is kept whole in Telling
	errorBytes  = 800 // a longer result that begins like an error may be a file's content
	recordBytes = 500 // of a result in JSON
	searchedEnd = 12  // lines in which a summary is looked for
)

// outcomes has a reader for each kind of call, since the same text means one
// thing as a file and another as the output of a command.
var outcomes = func() (readers [Kinds]*history.Derived[*Outcome]) {
	for kind := range Kinds {
		readers[kind] = history.NewDerived(func(m *history.Message) *Outcome { return readResult(kind, m.Text(), false) })
	}
	return readers
}()

func outcomeOf(kind Kind, result *history.Message) *Outcome {
	if result.Failed {
		return markedOutcomes.Of(result)
	}
	return outcomes[kind].Of(result)
}

// markedOutcomes reads the results that the client has marked as errors.
var markedOutcomes = history.NewDerived(func(m *history.Message) *Outcome { return readResult(Run, m.Text(), true) })

func readResult(kind Kind, result string, marked bool) *Outcome {
	o := readOutcome(kind, result, marked)
	o.Telling = clipAll(o.Telling, recordBytes)
	o.Spoken, o.Instructions = markedSpan(result, kind, spokenMarkers), markedSpan(result, kind, instructionMarkers)
	switch kind {
	case Read, Search:
		o.PointsBack = pointsBack(result)
	case Run, Report, Other:
		o.goesHome = strings.Contains(result[max(len(result)-edgeBytes, 0):], "Shell cwd was reset to ")
		opening := Clip(result, edgeBytes)
		o.Unfinished = exitOf(result) == Unknown && (goesOn.MatchString(opening) || kind == Report && len(result) <= errorBytes && launched.MatchString(opening))
		if o.Unfinished || len(result) <= errorBytes {
			if match := handleName.FindStringSubmatch(strings.TrimPrefix(Clip(result, 2*edgeBytes), "Chunk ID")); match != nil {
				o.Handle = strings.Clone(match[1] + match[2])
			}
		}
	default:
	}
	return &o
}

var (
	exitStatus = regexp.MustCompile(`(?:[Ee]xit(?:ed with)? (?:[Cc]ode|status):?|returncode>|"exit_code":) ?(-?\d+)`)
	refusal    = regexp.MustCompile(`(?i)^\W*(?:tool_use_error|error\b|failed|fatal|could not|cannot|can't|unable|no such|enoent|invalid|` +
		`permission (?:for this action was )?denied|the user (?:doesn't want|rejected|denied)|aborted|script failed)|^[\w ]{0,40} (?:failed|not found|rejected|does not exist)\b`)
	// verdict matches the first word in an edit's result that says whether the edit was
	// made. The group matches only the words that say it was not.
	verdict = regexp.MustCompile(`(?i)\bno errors?\b|(\b(?:no|not|nothing|cannot|unable|must|unsuccessful\w*|fail(?:ed|ure)?|denied|locked|aborted|` +
		`cancell?ed|rejected|refused|read-only|(?:modified|changed) since|found (?:\d+|multiple) (?:matches|occurrences))\b|n't\b|失败|失敗|错误)|` +
		`\b(?:success|updated|applied|created|wrote|written|replaced|edited|modified|saved|ok\b|done\b)`)
	// denial matches a failure in JSON, such as {"success": false}. It is tried before
	// verdict, which would take the word "success" for a yes.
	denial   = regexp.MustCompile(`(?i)^\s*\{(?:[^{}]*["'](?:ok|success)["']: ?false|\s*["']error["']: ?(?:["'][^"']|\{|true))`)
	fileName = regexp.MustCompile(`[^\s"]*(?:/|\w\.\w)[^\s"]*`)
	summary  = regexp.MustCompile(`(?i)\b\d+ (?:\w+ )?(?:pass|fail|error|issue|problem|warning|files? changed)|^(?:ok|pass|fail)\b|` +
		`\baborted|\btimed out|\btest result|\bsuccess|\ball checks|^https?://\S+$|^\[[\w/.-]+ (?:\(.*\) )?[0-9a-f]{7,}\]`)
	noneFailed = regexp.MustCompile(`\b0 fail|\b\d+ passed`)
	someFailed = regexp.MustCompile(`\b[1-9]\d* (?:tests? )?(?:fail|errors?\b|issues?:)`)
	// summaryMarks find the lines that are worth matching against summary.
	summaryMarks = []string{"pass", "fail", "error", "issue", "problem", "warning", "changed", "test result", "success", "all checks", "aborted", "timed out"}
	trouble      = sieve.MustCompile(`(?:^|[\s:\[(])(?:\w*(?:Error|Exception)(?::| \[)|error(?::|\[| TS)|ERROR\b|FAIL(?:ED)?\b|panic:|fatal:)|^E  +\S|^\(fail\)`)
	framing      = []string{
		"Chunk ID:", "Wall time", "Process exited", "Original token count", "Output:", "Exit code", "Command exited", "Script completed",
		"<returncode>", "<output>", "</output>", "Observation: ```", "```", "Total output lines", "Shell cwd was reset",
		"<task-notification>", "<task-id>", "<tool-use-id>", "<output-file>", "<status>completed", "<note>", "<usage>", "</task-notification>",
		"Command: /", "Process running with", "Script running with", "(Bash completed with no output)", "(no output)",
		"<untrusted_context>", "</untrusted_context>", "Exit Code:", "Process Group PGID:",
	}
)

// readOutcome reads a result, which the client may have marked as an error.
func readOutcome(kind Kind, result string, marked bool) Outcome {
	var o Outcome
	var lines []string
	unread := 0 // lines
	if len(result) > mostBytes {
		middle := result[mostBytes/2 : len(result)-mostBytes/2]
		unread, result = strings.Count(middle, "\n"), result[:mostBytes/2]+"\n"+result[len(result)-mostBytes/2:]
	}
	if strings.Contains(result, "\x1b") {
		result = ansi.Strip(result)
	}
	for line := range strings.Lines(result) {
		for line := range strings.Lines(unwrapped(line)) {
			// What a progress bar left on the screen follows its last carriage return.
			line = strings.TrimSpace(line)
			line = line[strings.LastIndexByte(line, '\r')+1:]
			line = strings.TrimPrefix(line, "Output: ") // Gemini CLI puts that before a command's first line
			if line != "" && !IsFraming(line) {
				lines = append(lines, line)
			}
		}
	}
	o.Lines, o.Status = len(lines)+unread, exitOf(result)
	if marked {
		o.Status = Failed
	}
	if len(lines) == 0 {
		o.Troubled = o.Status == Failed
		return o
	}
	opening := lines[0][:min(len(lines[0]), edgeBytes)]
	changes := kind == Edit || kind == Write || kind == Plan
	mayBeError := len(result) <= errorBytes || kind != Read && kind != Search
	refused := o.Status == Unknown && mayBeError && refusal.MatchString(opening)
	if changes && o.Status == Unknown && !refused {
		if o.Status = statusOfChange(kind, result, opening); o.Status == Failed {
			o.Telling, o.Troubled = lines[:min(len(lines), 3)], true
			return o
		}
	}
	switch {
	case refused:
		o.Status, o.Telling = Failed, withSequel(lines, 0)
	case kind == Search && o.Status == Failed && len(result) > errorBytes:
		o.Status = Unknown // grep and diff report what they found by their status
	case kind != Read && o.Status != Failed && !changes && isJSON(lines):
		o.Telling = fieldsOf(strings.Join(lines, ""))
	case o.Status == Failed, kind == Run:
		o.Telling, o.Troubled = tellingLines(lines, o.Status)
	case kind == Read, kind == Plan, o.Status == Succeeded && kind != Other:
	case isBrief(lines):
		o.Telling = lines
	case kind == Other:
		o.Telling, o.Troubled = tellingLines(lines, o.Status)
		if !o.Troubled {
			o.Telling = lines[:min(len(lines), 2)]
		}
	}
	if last := lines[len(lines)-1]; kind == Run && o.Telling == nil && len(last) <= briefBytes && strings.Contains(last, " ") {
		o.Last = strings.Clone(last)
	}
	o.Troubled = o.Troubled || o.Status == Failed
	return o
}

// unwrapped returns a line, or the output in it if it is the JSON in which Codex
// hands a command's output to a script.
func unwrapped(line string) string {
	if strings.HasPrefix(line, `{"chunk_id"`) && rawjson.Check([]byte(line)) == nil {
		return ansi.Strip(rawjson.Value(line).Get("output").Text())
	}
	return line
}

func isJSON(lines []string) bool {
	first, last := lines[0], lines[len(lines)-1]
	return (first[0] == '{' || first == "[" || strings.HasPrefix(first, "[{")) && strings.ContainsAny(last[len(last)-1:], "}]")
}

// fieldsOf returns what is worth keeping of a result in JSON. A short text is kept
// whole. Of a long object it keeps the short fields, which hold its ids and its state.
// Of a long list it keeps nothing.
func fieldsOf(text string) []string {
	if len(text) <= recordBytes {
		return []string{text}
	}
	if rawjson.Check([]byte(text)) != nil {
		return nil
	}
	var fields []string
	size := 0
	for name, value := range rawjson.Value(text).Members() {
		if field := string(rawjson.String(name)) + ": " + string(value); len(field) <= briefBytes/2 && size+len(field) <= recordBytes {
			fields, size = append(fields, field), size+len(field)+2
		}
	}
	if fields == nil {
		return nil
	}
	return []string{"{" + strings.Join(fields, ", ") + ", …}"}
}

// statusOfChange reads the words with which a tool answers an edit.
func statusOfChange(kind Kind, result, opening string) Status {
	if denial.MatchString(result[:min(len(result), edgeBytes)]) {
		return Failed
	}
	// File names are removed first, since one could hold a word like "failed".
	switch said := verdict.FindStringSubmatch(fileName.ReplaceAllString(opening, "")); {
	case said == nil, said[1] != "" && kind == Plan: // a plan's result may repeat its tasks, with any words
		return Unknown
	case said[1] != "":
		return Failed
	}
	return Succeeded
}

// IsFraming reports whether a line is one that clients put around a command's output or a report.
func IsFraming(line string) bool {
	return slices.ContainsFunc(framing, func(start string) bool { return strings.HasPrefix(line, start) })
}

func exitOf(result string) Status {
	head, tail := result[:min(len(result), edgeBytes)], result[max(len(result)-edgeBytes/4, 0):]
	for _, edge := range []string{head, tail} {
		if !strings.Contains(edge, "xit") && !strings.Contains(edge, "returncode") {
			continue
		}
		if match := exitStatus.FindStringSubmatch(edge); match != nil && match[1] == "0" {
			return Succeeded
		} else if match != nil {
			return Failed
		}
	}
	return Unknown
}

func isBrief(lines []string) bool {
	return len(lines) <= 4 && len(strings.Join(lines, "")) <= briefBytes
}

// tellingLines picks the first errors and the summary from a command's output. Errors
// count even if the exit status is 0, because a pipe hides the status of a failure.
func tellingLines(lines []string, status Status) (telling []string, troubled bool) {
	var errors []int
	for i, line := range lines {
		if len(line) > len("FAILED") && len(errors) < 200 && trouble.MatchString(line[:min(len(line), errorBytes)]) {
			errors = append(errors, i)
		}
	}
	if isBrief(lines) {
		return lines, len(errors) > 0 || slices.ContainsFunc(lines, someFailed.MatchString)
	}
	if len(errors) > 0 {
		telling = withSequel(lines, errors[0])
		if status != Succeeded {
			telling = append(telling, lines[errors[min(1, len(errors)-1)]])
		}
	}
	ending := lines[max(len(lines)-searchedEnd, 0):]
	summaries := slices.DeleteFunc(slices.Clone(ending), func(line string) bool { return !isSummary(line) })
	// Tests often log errors that they provoke on purpose. Those are ignored if the
	// summary says that no test failed.
	if status != Failed && slices.ContainsFunc(summaries, noneFailed.MatchString) && !slices.ContainsFunc(summaries, someFailed.MatchString) {
		errors, telling = nil, nil
	}
	switch {
	case len(summaries) > 0 && strings.HasPrefix(summaries[0], "ok"):
		telling = append(telling, summaries[len(summaries)-1])
	case len(summaries) > 0:
		telling = append(telling, summaries[max(len(summaries)-2, 0):]...)
	case len(errors) == 0 && status == Failed:
		telling = []string{lines[0], lines[len(lines)-1]}
	}
	troubled = len(errors) > 0 || slices.ContainsFunc(summaries, someFailed.MatchString)
	return linesLost(strings.Join(telling, "\n"), ""), troubled
}

func isSummary(line string) bool {
	if len(line) > briefBytes {
		return false
	}
	lower := strings.ToLower(line)
	marked := strings.HasPrefix(lower, "ok") || strings.HasPrefix(lower, "http") || lower[0] == '[' ||
		slices.ContainsFunc(summaryMarks, func(mark string) bool { return strings.Contains(lower, mark) })
	return marked && summary.MatchString(line)
}

// withSequel returns line i. It adds the next line if line i only introduces it.
func withSequel(lines []string, i int) []string {
	end := i + 1
	if end < len(lines) && (strings.HasSuffix(lines[i], ":") || strings.HasPrefix(lines[i], "--- FAIL")) {
		end++
	}
	return slices.Clone(lines[i:end])
}
