package policy

import (
	"regexp"
	"strings"

	"winnow/internal/base/sieve"
	"winnow/internal/history"
	"winnow/internal/history/prose"
)

// A textRun reads a history without tool calls, in which programs' output arrives as user
// messages. It guesses from the run's earlier messages whether a program or a person wrote
// each user message. The message keeps the user's role whatever the guess. Output that is
// mistaken for a person's words wastes room. A person's message that is mistaken for output
// may be stubbed or dropped like any other output.
type textRun struct {
	// turn says how the model's latest turn ended.
	turn turnEnding
	// answered means that a message has already followed that turn.
	answered bool
	// requestStart holds the first characters of the person's opening request.
	requestStart string

	turns, actions  int
	outputs, spoken int
	heard           map[history.Sum]bool
	// wrappers counts how many of the programs' outputs began with each string.
	wrappers map[string]int
	usual    string
}

func (r *textRun) hear(m *history.Message) voice {
	if r.heard == nil {
		r.heard, r.wrappers = map[history.Sum]bool{}, map[string]int{}
	}
	follows, turn, said := r.answered, r.turn, manners.Of(m)
	// Programs repeat themselves far more than people do. So a repeated message is output,
	// unless most messages so far were a person's.
	spoken := (!r.heard[m.Sum] || r.spoken > r.outputs) && r.isSpoken(said, turn, follows)
	if !follows {
		r.turns++
	}
	if turn.acts {
		r.actions++
	}
	r.turn, r.answered, r.heard[m.Sum] = turnEnding{}, true, true
	switch {
	case follows && speeches.Of(m).notice != noNotice:
		return noticeVoice
	case spoken:
		r.spoken++
		return personVoice
	}
	r.outputs++
	r.wrappers[said.wrapper]++
	if r.wrappers[said.wrapper] > r.wrappers[r.usual] {
		r.usual = said.wrapper
	}
	return outputVoice
}

func (r *textRun) isSpoken(said manner, turn turnEnding, follows bool) bool {
	wrapped := r.usual != "" && r.outputs > 1 && 2*r.wrappers[r.usual] > r.outputs
	usual := wrapped && said.wrapper == r.usual
	acting := turn.acts && r.spoken <= r.outputs+1 || 2*r.actions > r.turns && r.spoken <= r.outputs
	switch {
	case usual && said.wrapper != "[":
		return said.feedback
	case said.personTag:
		return true
	case usual, acting && said.complains:
		return false
	case follows, acting && (!turn.acts || turn.handsBack):
		return said.wrapper == r.requestStart || said.words >= 2 && said.plain >= 0.4
	case wrapped && 10*r.wrappers[r.usual] >= 9*r.outputs:
		return said.wrapper == r.requestStart || said.words >= 2 && said.plain >= 0.5
	case acting:
		return said.typed || r.outputs == 0 && said.pasted && said.asks
	case said.short:
		return r.spoken > r.outputs || said.plain >= 0.5
	}
	return said.pasted || r.outputs == 0 && r.spoken > 0
}

// A manner is how a user message is written.
type manner struct {
	// wrapper holds the message's first characters. An agent framework often begins every
	// output with the same characters, such as "Observation:".
	wrapper string
	// personTag means that the message has a tag in which clients wrap what a person typed.
	// feedback means that the tag is <feedback>.
	feedback, personTag bool
	// complains means that the message looks like a program's error message or other output.
	complains bool

	// words counts the words in the message's opening.
	words int
	// plain is the share of those words that have only letters.
	plain float64
	short bool
	// typed means that the message is a few lines of plain words.
	typed bool
	// pasted means that the message is long, and that its first or last line is a sentence.
	// asks means that the message opens by asking for something.
	pasted, asks bool
}

var (
	personTag = regexp.MustCompile(`<(?:feedback|task|answer|user_(?:message|query|input|request))>`)
	complaint = sieve.MustCompile(`^(?:error|traceback|usage:|warning|diff --git|[/\[({])|` +
		`exactly one action|triple backticks|did not use a tool|format error|no such file|<output>|command not found`)
	asking = regexp.MustCompile(`^[^\n]*(?:[:?：？]\s*\n|\b(?:please|my|this|here)\b)`)
	// handingBack matches the actions with which agents end a task or ask a question.
	handingBack = sieve.MustCompile(`(?i)submit|complet|finish|final|send_msg|ask_`)
)

var manners = history.NewDerived(func(m *history.Message) manner {
	const sample = 400 // bytes
	text := m.Text()
	opening := strings.ToLower(text[:min(len(text), sample)])
	said := manner{
		wrapper: strings.Clone(withoutDigits(text[:min(len(text), 6)])), short: len(text) <= shortWords,
		feedback: strings.Contains(opening, "<feedback>"), personTag: personTag.MatchString(opening), complains: complaint.MatchString(opening),
	}
	if strings.HasPrefix(text, "[") {
		said.wrapper = "["
	}
	said.words, said.plain = prose.PlainShare(opening)
	if len(text) <= 2*shortWords && strings.Count(text, "\n") < 12 && !strings.HasSuffix(text, "\n") {
		_, plain := prose.PlainShare(text)
		said.typed = plain >= 0.7 && said.words >= 4
	}
	if !said.short {
		text = strings.TrimSpace(text)
		first, _, _ := strings.Cut(text, "\n")
		said.pasted, said.asks = isSentence(first) || isSentence(text[strings.LastIndexByte(text, '\n')+1:]), asking.MatchString(opening)
	}
	return said
})

// A turnEnding is how a model's turn ends in a history without calls.
type turnEnding struct{ acts, handsBack bool }

var turnEndings = history.NewDerived(func(m *history.Message) turnEnding {
	action := m.Action()
	return turnEnding{acts: action != "", handsBack: strings.Count(action, "\n") < 5 && handingBack.MatchString(action[:min(len(action), 60)])}
})

func isSentence(line string) bool {
	line = strings.TrimSpace(line)
	_, plain := prose.PlainShare(line[:min(len(line), 200)])
	return plain >= 0.7 && strings.TrimRight(line, ".?!:。？！：") != line
}
