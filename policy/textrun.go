package policy

import (
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/prose"
)

// A textRun follows a history without tool calls, to tell by the run's habits
// whether a user message is a program's or a person's. A wrong guess costs only
// room: either way the message stays in the user's role.
type textRun struct {
	turn *history.Message // the model's, until a message has answered it
	task string           // how the first task opened

	turns, actions  int
	outputs, spoken int
	heard           map[history.Sum]bool
	wrappers        map[string]int // how the outputs opened
	usual           string
}

func (r *textRun) hear(m *history.Message) voice {
	follows, action := r.turn == nil, ""
	if !follows {
		action = r.turn.Action()
	}
	// A program says the same thing again far sooner than a person does.
	spoken := (!r.heard[m.Sum] || r.spoken > r.outputs) && r.isSpoken(m.Text(), action, follows)
	if !follows {
		r.turns++
	}
	if action != "" {
		r.actions++
	}
	r.turn, r.heard[m.Sum] = nil, true
	switch {
	case follows && isNotice(m.Text()):
		return noticeVoice
	case spoken:
		r.spoken++
		return personVoice
	}
	r.outputs++
	wrapper := wrapperOf(m.Text())
	r.wrappers[wrapper]++
	if r.wrappers[wrapper] > r.wrappers[r.usual] {
		r.usual = wrapper
	}
	return outputVoice
}

var (
	// complaints are what programs and harnesses say in plain words.
	complaintOpenings = []string{"error", "traceback", "usage:", "warning", "/", "[", "(", "{", "diff --git"}
	complaints        = []string{"exactly one action", "triple backticks", "did not use a tool", "format error", "no such file", "command not found"}
	// endings are in the actions with which agents hand a task back.
	endings = []string{"submit", "complet", "finish", "final", "send_msg", "ask_"}
)

func (r *textRun) isSpoken(text, action string, follows bool) bool {
	const sample = 400 // bytes
	opening := text[:min(len(text), sample)]
	wrapper := wrapperOf(text)
	wrapped := r.usual != "" && r.outputs > 1 && 2*r.wrappers[r.usual] > r.outputs
	if wrapped && wrapper == r.usual && wrapper != "[" {
		return strings.Contains(opening, "<feedback>")
	}
	opening = strings.ToLower(opening)
	if strings.Contains(opening, "<") && slices.ContainsFunc(personTags, func(tag string) bool { return strings.Contains(opening, "<"+tag+">") }) {
		return true
	}
	if wrapped && wrapper == r.usual {
		return false
	}
	// Every request hears all its messages again, so words are weighed only where they decide.
	isPlain := func(text string, leastWords int, leastShare float64) bool {
		words, share := prose.PlainShare(text)
		return words >= leastWords && share >= leastShare
	}
	acting := action != "" && r.spoken <= r.outputs+1 || 2*r.actions > r.turns && r.spoken <= r.outputs
	complains := func() bool {
		return slices.ContainsFunc(complaintOpenings, func(start string) bool { return strings.HasPrefix(opening, start) }) || hasAny(opening, complaints)
	}
	handsBack := action == "" || strings.Count(action, "\n") < 5 && hasAny(action[:min(len(action), 60)], endings)
	switch {
	case acting && complains():
		return false
	case follows, acting && handsBack:
		return wrapper == r.task || isPlain(opening, 2, 0.4)
	case wrapped && 10*r.wrappers[r.usual] >= 9*r.outputs:
		return wrapper == r.task || isPlain(opening, 2, 0.5)
	case acting:
		typed := len(text) <= 2*shortWords && strings.Count(text, "\n") < 12 && !strings.HasSuffix(text, "\n")
		return typed && isPlain(text, 0, 0.7) && isPlain(opening, 4, 0)
	case len(text) <= shortWords:
		return r.spoken > r.outputs || isPlain(opening, 0, 0.5)
	}
	// A person who pastes something says a sentence before or after it.
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	return isSentence(first) || isSentence(text[strings.LastIndexByte(text, '\n')+1:])
}

func isSentence(line string) bool {
	line = strings.TrimSpace(line)
	_, plain := prose.PlainShare(line[:min(len(line), 200)])
	return plain >= 0.7 && strings.TrimRight(line, ".?!:。？！：") != line
}

// wrapperOf returns how a message opens, in a form that is the same for all the
// outputs that one harness wraps.
func wrapperOf(text string) string {
	if strings.HasPrefix(text, "[") {
		return "["
	}
	return withoutDigits(text[:min(len(text), 6)])
}
