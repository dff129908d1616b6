package policy

import (
	"slices"
	"strings"

	"winnow/internal/history"
)

// A voice is who speaks in a message. Its role does not tell: clients send a
// person's words, their own notices and a program's output all as the user's.
type voice uint8

const (
	fixedVoice voice = iota // the model, or the system prompt
	outputVoice
	personVoice
	noticeVoice // a reminder, an instruction or a report from the client
)

// shortWords is the most characters in a message that is typed rather than pasted.
const shortWords = 1000

// voicesOf tells the voice of each message from that message and those before
// it, so that a voice never changes as a history grows.
func voicesOf(h *history.History) []voice {
	voices := make([]voice, len(h.Messages))
	run := textRun{wrappers: map[string]int{}}
	if !h.HasCalls {
		run.heard = make(map[history.Sum]bool, len(h.Units))
	}
	for i, m := range h.Messages {
		switch {
		case m.Role == history.Model:
			run.turn = m
		case m.Role == history.Operator && i < h.Head:
		case m.Role == history.Operator:
			voices[i] = noticeVoice
		case h.HasCalls && h.Observation(i):
			voices[i] = outputVoice
		case !h.HasCalls && i >= h.Head:
			voices[i] = run.hear(m)
		case isNotice(m.Text()):
			voices[i] = noticeVoice
		default:
			voices[i], run.task = personVoice, wrapperOf(m.Text())
		}
	}
	return voices
}

var (
	// personTags are those in which clients wrap what a person typed.
	personTags = []string{"feedback", "task", "answer", "user_message", "user_query", "user_input", "user_request"}
	// noticeTags are in the names of the tags in which clients wrap their own text.
	// Any other tag is taken for a person's, since that loses less if it is wrong.
	noticeTags = []string{
		"remind", "system", "context", "environment", "instruction", "permission", "notification", "notice", "agent", "skill", "plugin",
		"mode", "memory", "hook", "ide_", "local-command", "stdout", "stderr", "aborted", "warning", "important",
	}
	// noticeOpenings begin the notices that clients send with no tag.
	noticeOpenings = []string{"Base directory for this skill", "# AGENTS.md instructions", "Message Type: FINAL", "Message Type: MESSAGE", "[Request interrupted"}
)

func isNotice(text string) bool {
	hasOpening := slices.ContainsFunc(noticeOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) })
	return hasOpening || strings.HasPrefix(text, "<") && ownWords(text) == ""
}

// ownWords returns a user message less the tagged blocks that a client put
// before and after the person's words.
func ownWords(text string) string {
	for {
		text = strings.TrimSpace(text)
		name := tagName(text)
		if name == "" {
			break
		}
		_, rest, _ := strings.Cut(text, "</"+name)
		_, rest, closed := strings.Cut(rest, ">")
		if !closed || !hasAny(name, noticeTags) {
			break
		}
		text = rest
	}
	for strings.HasSuffix(text, ">") {
		name := tagName("<" + text[min(strings.LastIndex(text, "</")+2, len(text)):])
		start := strings.LastIndex(text, "<"+name+">")
		if start <= 0 || !hasAny(name, noticeTags) {
			break
		}
		text = strings.TrimSpace(text[:start])
	}
	return text
}

// tagName returns the name of the tag that opens text, or "".
func tagName(text string) string {
	const longest = 120
	end := strings.IndexAny(text[:min(len(text), longest)], ">\n")
	if end < 0 || text[0] != '<' || text[end] != '>' {
		return ""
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
