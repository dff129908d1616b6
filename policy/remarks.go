package policy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history/prose"
)

// gistBytes is about the most in the brief form of a remark.
const gistBytes = 450

// wholeBytes is the longest remark that each detail shows whole.
var wholeBytes = [...]int{brief: 200, fuller: 900, complete: 4000}

// Cues only rank sentences where room is short. Without any, as in another
// language, a remark is judged by its length and its age.
var (
	ruleCues = []string{"must", "never", "do not", "don't", "should not", "shouldn't", "always", "important", "avoid", "required", "warning"}

	conclusionCues = []string{
		"mistake", "wrong", "root cause", "the issue", "the problem", "the bug", "the fix", "the cause", "because", "instead", "actually",
		"turns out", "realiz", "found", "confirmed", "decid", "doesn't", "does not", "didn't", "won't", "can't", "cannot", "isn't", "not work",
		"must", "never", "revert", "abandon", "dead end", "conclu", "unrelated", "pre-existing",
	}

	intentOpenings = []string{"let me", "let's", "now ", "next", "first", "i'll", "i’ll", "i will", "i'm ", "i’m ", "i am ", "i need to", "also ", "then "}
)

func hasAny(text string, cues []string) bool {
	text = strings.ToLower(text[:min(len(text), wholeBytes[complete])])
	return slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(text, cue) })
}

// isIntent reports whether a sentence only announces a step, which its row tells anyway.
func isIntent(sentence string) bool {
	opening := strings.ToLower(sentence[:min(len(sentence), 12)])
	return len(sentence) < 12 || slices.ContainsFunc(intentOpenings, func(start string) bool { return strings.HasPrefix(opening, start) })
}

func weightOfRemark(text string) float64 {
	if hasAny(text, conclusionCues) {
		return conclusionWeight
	}
	for _, sentence := range prose.Sentences(text) {
		if !isIntent(sentence) {
			return remarkWeight
		}
	}
	return intentWeight
}

// spoken returns what the model said in an entry, without a text agent's action.
func (r *record) spoken(e *entry) string {
	if e.kind != remarkEntry && e.kind != answerEntry || r.d.h.Messages[e.message].Frozen && len(r.d.h.Messages[e.message].Calls) == 0 {
		return ""
	}
	text := r.d.h.Messages[e.message].Text()
	if e.kind == remarkEntry && !r.d.h.HasCalls {
		text = strings.TrimSuffix(text, r.d.h.Messages[e.message].Action())
	}
	return strings.TrimRight(text, " \t\r\n")
}

func (r *record) remarkRow(e *entry, at detail) string {
	text, who := strings.TrimSpace(r.spoken(e)), "you: "
	if e.kind == answerEntry {
		who = "you answered: "
	}
	if !showsAll(len(text), at) {
		return "\n" + r.d.h.ID(e.message) + " " + who + r.gist(e, text, at)
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(text, isBreak) {
		if strings.TrimSpace(line) != "" && !r.removed.Holds(line, e.message) {
			lines = append(lines, line)
		}
	}
	return "\n" + who + strings.Join(lines, "\n| ")
}

// showsAll reports whether a remark of some size is whole at a detail.
func showsAll(size int, at detail) bool { return size <= wholeBytes[at] }

// gist returns whole sentences of a long remark. In brief, an answer is how it
// opens and the question that it ends with, which is what a "yes" refers to; a
// remark is what it concludes, or else first states.
func (r *record) gist(e *entry, text string, at detail) string {
	const leastOpening, closingBytes = 80, 400
	var gist strings.Builder
	end, previous := 0, ""
	cued := e.kind == remarkEntry && e.weight == conclusionWeight
	wants := func(start int, sentence string) bool {
		switch fits := gist.Len()+len(sentence) <= gistBytes; {
		case at > brief && gist.Len() < wholeBytes[at]*2/3:
			return true
		case e.kind == answerEntry:
			opens := gist.Len() < leastOpening || start < 4*leastOpening && utf8.RuneCountInString(text[:start]) < leastOpening
			asks := len(text)-start < closingBytes && strings.HasSuffix(strings.TrimRight(sentence, "*_"), "?")
			return opens || asks || fits && strings.HasSuffix(previous, ":")
		case cued:
			return (fits || gist.Len() == 0) && hasAny(sentence, conclusionCues)
		}
		return gist.Len() == 0 && (!isIntent(sentence) || e.weight == intentWeight)
	}
	for start, sentence := range prose.Sentences(text[:min(len(text), 4*wholeBytes[complete])]) {
		if !wants(start, sentence) || r.removed.Holds(sentence, e.message) {
			previous = ""
			continue
		}
		switch between := text[end:start]; {
		case strings.TrimSpace(between) != "":
			gist.WriteString(" … ")
		case strings.ContainsFunc(between, isBreak):
			gist.WriteString(" ⏎ ")
		default:
			gist.WriteString(between)
		}
		gist.WriteString(oneLine(sentence, gistBytes))
		end, previous = start+len(sentence), sentence
	}
	if end < len(text) {
		gist.WriteString(" …")
	}
	return strings.TrimSpace(gist.String())
}
