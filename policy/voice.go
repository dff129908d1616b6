package policy

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history"
	"winnow/internal/history/prose"
)

// A voice says who speaks in a message. The message's role is not enough, because clients
// give the user's role to a person's words, to programs' output, and to notices that the
// client itself writes.
type voice uint8

const (
	fixedVoice voice = iota // the model, or the system prompt
	outputVoice
	personVoice
	noticeVoice // a reminder, an instruction or a report from the client
)

// shortWords is the most characters in a message that is typed rather than pasted.
const shortWords = 1000

// A listener works out each message's voice from that message and the earlier messages. It
// never looks ahead, so a voice does not change as the history grows.
type listener struct {
	voices []voice
	run    textRun
	turn   int // the model's latest message
	// captions holds the openings of earlier user messages that had pictures and followed a
	// tool's result.
	captions map[string]bool
}

// hear works out the voices of the messages before end.
func (l *listener) hear(h *history.History, end int) {
	for i := len(l.voices); i < end; i++ {
		l.voices = append(l.voices, l.voiceOf(h, i))
	}
}

func (l *listener) voiceOf(h *history.History, i int) voice {
	switch m := h.Messages[i]; {
	case m.Role == history.Model:
		l.turn, l.run.turn = i, turnEnding{}
		if l.run.answered = false; !h.HasCalls {
			l.run.turn = turnEndings.Of(m)
		}
		return fixedVoice
	case m.Role == history.Operator && i < h.Head:
		return fixedVoice
	case m.Role == history.Operator:
		return noticeVoice
	case m.Role == history.Tool, h.HasCalls && h.Observation(i) && l.isCaption(h, i):
		return outputVoice
	case !h.HasCalls && i >= h.Head:
		return l.run.hear(m)
	case speeches.Of(m).notice != noNotice:
		return noticeVoice
	default:
		if !h.HasCalls {
			l.run.requestStart = manners.Of(m).wrapper
		}
		return personVoice
	}
}

var (
	caption     = regexp.MustCompile(`(?i)^\W*(?:attached |an? |the |here is the )?(?:image|screenshot|media)|tool (?:result|output|call)`)
	pictureTool = regexp.MustCompile(`(?i)screenshot|computer`)
)

// isCaption is for a user message that has media and directly follows a tool's result. It
// reports whether the message only delivers that result's pictures. If not, a person sent
// the message.
func (l *listener) isCaption(h *history.History, i int) bool {
	const longest = 120
	text := strings.TrimSpace(h.Messages[i].Text())
	opening := withoutDigits(text[:min(len(text), longest)])
	heardBefore := l.captions[opening]
	if l.captions == nil {
		l.captions = map[string]bool{}
	}
	l.captions[strings.Clone(opening)] = true
	words, plain := prose.PlainShare(text[:min(len(text), longest)])
	isLabel := words < 3 && strings.TrimRight(text, ".?!:") == text || plain < 0.7
	return heardBefore || isLabel || len(text) <= longest && caption.MatchString(text) ||
		slices.ContainsFunc(h.Messages[l.turn].Calls, func(call history.Call) bool { return pictureTool.MatchString(call.Name) })
}

// A noticeKind is what a client's own message is for.
type noticeKind uint8

const (
	noNotice noticeKind = iota
	instructionNotice
	skillNotice  // an instruction for one kind of task
	reportNotice // what a subagent or a background command found
	eventNotice  // something that happened, and is soon of no interest
)

// noticeTags are the exact tags in which Claude Code, Codex, Gemini CLI, opencode, pi and
// Cline wrap their own text. Text in any other tag counts as the person's.
var noticeTags = map[string]noticeKind{
	"system-reminder": instructionNotice, "environment_context": instructionNotice, "user_instructions": instructionNotice,
	"permissions instructions": instructionNotice, "collaboration_mode": instructionNotice, "model_switch": instructionNotice,
	"personality_spec": instructionNotice, "skills_instructions": instructionNotice, "apps_instructions": instructionNotice,
	"plugins_instructions": instructionNotice, "user-prompt-submit-hook": instructionNotice,
	"session_context": instructionNotice, "hook_context": instructionNotice,
	"skill":             skillNotice,
	"task-notification": reportNotice, "subagent_notification": reportNotice, "teammate-message": reportNotice,
	"turn_aborted": eventNotice, "recommended_plugins": eventNotice, "environment_details": eventNotice,
	"local-command-caveat": eventNotice, "local-command-stdout": eventNotice, "local-command-stderr": eventNotice,
	"bash-stdout": eventNotice, "bash-stderr": eventNotice,
	"ide_opened_file": eventNotice, "ide_selection": eventNotice, "ide_diagnostics": eventNotice,
}

// noticeOpenings are the first words of the notices that those clients send without a tag.
var noticeOpenings = map[string]noticeKind{
	"# AGENTS.md instructions": instructionNotice, "Base directory for this skill": skillNotice,
	"Message Type: FINAL": reportNotice, "Message Type: MESSAGE": reportNotice, "[Request interrupted": eventNotice,
}

// A speech is what a policy needs to know of a user's or an operator's message.
type speech struct {
	notice noticeKind
	tagged bool
	short  bool
	// wordsShort means that the message is short once the client's tagged blocks are removed.
	wordsShort bool
	// The field "sum" is a hash that is the same for messages that repeat each other. The hash
	// usually ignores the attributes of an opening tag. In a client's long reminder, the hash
	// ignores digits instead, since dates and counts change.
	sum history.Sum
}

var speeches = history.NewDerived(func(m *history.Message) speech {
	const longReminder = 300 // bytes
	text := strings.TrimSpace(m.Text())
	words, wrapped := unwrap(text)
	s := speech{tagged: tagName(text) != "", short: isShort(text), wordsShort: words != "" && isShort(words)}
	if words == "" {
		s.notice = wrapped
	}
	for opening, kind := range noticeOpenings {
		if strings.HasPrefix(words, opening) {
			s.notice = kind
		}
	}
	switch {
	case strings.HasPrefix(text, "<task-notification>") && s.notice == reportNotice && !strings.Contains(text, "<result>"):
		// The notice only says that a command has ended.
		s.notice = eventNotice
	case s.notice == instructionNotice && len(text) > longReminder:
		text = withoutDigits(text)
	case s.tagged:
		text = tagName(text) + text[strings.IndexByte(text, '>'):]
	}
	s.sum = sha256.Sum256([]byte(text))
	return s
})

func isShort(text string) bool {
	return len(text) <= utf8.UTFMax*shortWords && utf8.RuneCountInString(text) <= shortWords
}

// unwrap removes the tagged blocks that a client put before and after the person's words. It
// also returns the most important kind among the leading blocks, which is the kind with the
// lowest value.
func unwrap(text string) (words string, kind noticeKind) {
	for {
		text = strings.TrimSpace(text)
		name := tagName(text)
		if noticeTags[name] == noNotice {
			break
		}
		_, rest, closed := strings.Cut(text, "</"+name+">")
		if !closed {
			break
		}
		text, kind = rest, min(cmp.Or(kind, eventNotice), noticeTags[name])
	}
	for strings.HasSuffix(text, ">") {
		name := tagName("<" + text[min(strings.LastIndex(text, "</")+2, len(text)):])
		start := strings.LastIndex(text, "<"+name+">")
		if start <= 0 || noticeTags[name] == noNotice {
			break
		}
		text = strings.TrimSpace(text[:start])
	}
	return text, kind
}

// tagName returns the name of the tag that opens text, or "".
func tagName(text string) string {
	const longest = 240
	end := strings.IndexAny(text[:min(len(text), longest)], ">\n")
	if end < 0 || text[0] != '<' || text[end] != '>' {
		return ""
	}
	if noticeTags[text[1:end]] != noNotice {
		// The known tag "permissions instructions" has a space in its name.
		return text[1:end]
	}
	name, _, _ := strings.Cut(text[1:end], " ")
	return name
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, text)
}
