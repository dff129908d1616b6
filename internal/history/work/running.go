package work

import (
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/sieve"
	"winnow/internal/history"
)

var (
	// goesOn matches the start of a result that says its work is not over.
	goesOn = sieve.MustCompile(`(?i)\b(?:launched|spawned|started|running|queued)\b[^\n]*\b(?:background|ID\b)|\basync\b[^\n]*launched|` +
		`status["'>: ]+(?:running|pending|queued|in_progress)|"timed_out":true|>not_ready<|>timeout<|^\{"agent_id"|"session_id":\d+,"original`)
	// launched matches the first line with which a subagent's tool says that it has only begun.
	launched = regexp.MustCompile(`(?i)^[^\n.]{0,40}\b(?:launched|spawned|started|background)\b`)
	// handleName matches an id by which running work is asked for. Its group is the id.
	handleName = sieve.MustCompile(`(?:\b|_|[a-z])(?:ID|Id|PID)\b["':= ]+([\w/-]*\d[\w/-]*)|\b(?:(?:session|(?:sub)?agent|task|job|run|process|shell)_|p)?(?:id|handle)["']?[:=]["' ]*([\w/-]+)`)
)

// scriptedHandle finds such an id in the JavaScript through which Codex calls its tools.
var scriptedHandle = regexp.MustCompile(`write_stdin\(\{\s*"?session_id"?:\s*(\d+)`)

// followRunning notes the work that a step starts in the background, or sees end.
func (l *Log) followRunning(step *Step) {
	const mostRunning = 8
	if step.handles != "" {
		for _, started := range l.Running {
			if started.isNamedIn(step.handles) {
				step.Awaits = started
			}
		}
		if started := step.Awaits; started != nil && step.Unfinished && step.Handle != "" && !started.isNamedIn(step.Handle) {
			// Codex gives the same work another id whenever a wait for it runs out.
			started.laterHandles = append(started.laterHandles[max(len(started.laterHandles)-mostRunning, 0):], step.Handle)
		}
		if step.Awaits != nil && !step.Unfinished {
			// A wait for several things returns when one ends, and names that one.
			several := strings.Contains(step.handles, ",")
			l.Running = slices.DeleteFunc(l.Running, func(started *Step) bool {
				return started.isNamedIn(step.handles) && (!several || mentions(l.opening(step), started.Handle))
			})
		}
		return
	}
	starts := step.background || step.Unfinished && (step.Kind == Run || step.Kind == Report || step.Effect == Acts)
	if starts && step.Handle != "" && step.Status != Failed {
		l.Running = append(l.Running[max(len(l.Running)-mostRunning+1, 0):], step)
	}
}

var openings = history.NewDerived(func(m *history.Message) string { return Clip(m.Text(), edgeBytes) })

// opening returns how a step's result begins, or "" if it has none.
func (l *Log) opening(step *Step) string {
	if step.Result < 0 {
		return ""
	}
	return openings.Of(l.h.Messages[step.Result])
}

// hear ends the running work that a client's notice reports on.
func (l *Log) hear(notice *history.Message) {
	if opening := openings.Of(notice); strings.HasPrefix(opening, "<") || notice.Relayed {
		l.Running = slices.DeleteFunc(l.Running, func(started *Step) bool { return mentions(opening, started.Handle) })
	}
}

// isNamedIn reports whether a text holds one of the ids of a step's running work.
func (s *Step) isNamedIn(text string) bool {
	return mentions(text, s.Handle) || slices.ContainsFunc(s.laterHandles, func(id string) bool { return mentions(text, id) })
}

// mentions reports whether a text holds an id as a word of its own.
func mentions(text, id string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n\"'<>[]{},:.()", r) }), id)
}
