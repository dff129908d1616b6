package policy

import (
	"path"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/work"
)

// A marker sets off a passage of a result that is not the tool's own output.
type marker struct {
	start, end string // with no end, it runs to the result's
	spoken     bool   // a person's words, and not instructions
	anywhere   bool   // also in what a file or a search shows
}

var markers = []marker{
	{"The user sent ", "</system-reminder>", true, true},
	{"the user said:", "", true, false},
	{"The user provided the following", "", true, false},
	{"with the following feedback", "", true, false},
	{"<feedback>", "</feedback>", true, false},
	{"<user_message>", "</user_message>", true, false},
	{"Instructions from: ", "</system-reminder>", false, true},
	{"<system-reminder>\nContents of ", "</system-reminder>", false, true},
}

// instructionFiles are the names, in lower case, of files that instruct an agent.
var instructionFiles = []string{"agents.md", "claude.md", "gemini.md", "skill.md", ".cursorrules", ".clinerules", "copilot-instructions.md"}

// markedPassage returns the part of a result from its first marker of a kind to
// the end of its last, or "".
func markedPassage(text string, kind work.Kind, spoken bool) string {
	const longest = 16 << 10
	from, to := len(text), 0
	for _, m := range markers {
		start := strings.Index(text, m.start)
		if start < 0 || m.spoken != spoken || !m.anywhere && (kind == work.Read || kind == work.Search) {
			continue
		}
		end := len(text)
		last := strings.LastIndex(text, m.start)
		if length := strings.Index(text[last:], m.end); m.end != "" && length >= 0 {
			end = last + length + len(m.end)
		} else if m.spoken && m.end != "" {
			continue
		}
		from, to = min(from, start), max(to, end)
	}
	if from >= to {
		return ""
	}
	return strings.TrimSpace(strings.ToValidUTF8(text[from:min(to, from+longest)], ""))
}

// keepAnswers keeps what the person said through tools, newest first and within
// some tokens. It returns the results that are too long to count as typed.
func (d *draft) keepAnswers(log *work.Log, tokens int) (long []int) {
	spare := max(d.left()-tokens, 0)
	for _, step := range slices.Backward(log.Steps) {
		if step.Result < 0 {
			continue
		}
		text := d.h.Messages[step.Result].Text()
		switch passage := markedPassage(text, step.Kind, true); {
		case len(text) <= 2*shortWords && (passage != "" || step.Kind == work.Ask):
			d.grant(step.Result, d.inFull(step.Result), spare, false)
		case passage != "":
			d.grant(step.Result, d.passage(step.Result, passage), spare, false)
		case step.Kind == work.Ask:
			long = append(long, step.Result)
		}
	}
	return long
}

// keepInstructions keeps what instructs or equips the model, each text once.
func (d *draft) keepInstructions(log *work.Log, tokens int) {
	spare := max(d.left()-tokens, 0)
	messages := slices.DeleteFunc(d.voiced(noticeVoice), func(i int) bool { return isReport(d.h.Messages[i].Text()) })
	seen := map[string]bool{}
	for _, step := range slices.Backward(log.Steps) {
		if step.Result < 0 || step.Status == work.Failed {
			continue
		}
		text := d.h.Messages[step.Result].Text()
		passage := markedPassage(text, step.Kind, false)
		switch {
		case instructs(step) && !seen[text]:
			messages, seen[text] = append(messages, step.Result), true
		case passage != "" && !seen[passage]:
			seen[passage] = d.grant(step.Result, d.passage(step.Result, passage), spare, false)
		}
	}
	// The operator's come first, and then the newest.
	rank := func(i int) int {
		if d.h.Messages[i].Role == history.Operator {
			return len(d.h.Messages) + i
		}
		return i
	}
	slices.SortFunc(messages, func(a, b int) int { return rank(b) - rank(a) })
	d.keepLong(messages, d.left()-spare, true)
}

func instructs(step *work.Step) bool {
	if step.Kind == work.Read && !step.Changed && len(step.Files) > 0 {
		return step.ReplacedBy == nil && slices.Contains(instructionFiles, strings.ToLower(path.Base(step.Files[0])))
	}
	return step.Kind == work.Load && step.ReplacedBy == nil
}

// reports returns the messages in which subagents reported, newest first.
func (d *draft) reports(log *work.Log) []int {
	messages := slices.DeleteFunc(d.voiced(noticeVoice), func(i int) bool { return !isReport(d.h.Messages[i].Text()) })
	for _, step := range log.Steps {
		if step.Kind == work.Report && step.Result >= 0 && step.Status != work.Failed {
			messages = append(messages, step.Result)
		}
	}
	slices.SortFunc(messages, func(a, b int) int { return b - a })
	return messages
}
