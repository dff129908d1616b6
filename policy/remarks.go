package policy

import (
	"slices"
	"strings"

	"winnow/internal/history/prose"
	"winnow/internal/history/work"
)

const (
	briefBytes    = 200  // a longer remark has a gist
	gistBytes     = 450  // about the most in one
	completeBytes = 4000 // a longer remark has only its gist
)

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
	text = strings.ToLower(text[:min(len(text), completeBytes)])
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
	text := r.d.h.Messages[e.message].Text
	if e.kind == remarkEntry && !r.d.h.HasCalls {
		if start := work.ActionStart(text); start >= 0 {
			text = text[:start]
		}
	}
	return strings.TrimRight(text, " \t\r\n")
}

func (r *record) remarkRow(e *entry, at detail) string {
	text, who := strings.TrimSpace(r.spoken(e)), "you: "
	if e.kind == answerEntry {
		who = "you answered: "
	}
	var lines []string
	if at == complete || len(text) <= briefBytes {
		for line := range strings.FieldsFuncSeq(text, isBreak) {
			if strings.TrimSpace(line) != "" && !r.removed.Holds(line, e.message) {
				lines = append(lines, line)
			}
		}
		return "\n" + who + strings.Join(lines, "\n| ")
	}
	return "\n" + r.d.h.ID(e.message) + " " + who + r.gist(e, text)
}

// gist returns whole sentences of a long remark: how an answer opens, and what
// a remark concludes or else first states.
func (r *record) gist(e *entry, text string) string {
	const leastOpening = 80 // bytes
	var gist strings.Builder
	end, stated := 0, false
	cued := e.kind == remarkEntry && e.weight == conclusionWeight
	for at, sentence := range prose.Sentences(text[:min(len(text), 4*completeBytes)]) {
		wanted := e.kind == answerEntry && (gist.Len() < leastOpening || at < 4*leastOpening && len([]rune(text[:at])) < leastOpening) ||
			e.kind == remarkEntry && (cued && hasAny(sentence, conclusionCues) || !cued && !stated && (!isIntent(sentence) || e.weight == intentWeight))
		if !wanted || r.removed.Holds(sentence, e.message) || e.kind == remarkEntry && stated && gist.Len()+len(sentence) > gistBytes {
			continue
		}
		switch between := text[end:at]; {
		case strings.TrimSpace(between) != "":
			gist.WriteString(" … "[1-min(gist.Len(), 1):])
		case strings.ContainsFunc(between, isBreak):
			gist.WriteString(" ⏎ ")
		default:
			gist.WriteString(between)
		}
		gist.WriteString(oneLine(sentence, gistBytes))
		end, stated = at+len(sentence), true
	}
	if end < len(text) {
		gist.WriteString(" …")
	}
	return gist.String()
}
