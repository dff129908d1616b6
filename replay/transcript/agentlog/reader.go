// Package agentlog reads the logs that Claude Code, Codex, Gemini CLI, opencode and
// pi keep of their own sessions.
//
// None of these formats is promised to stay as it is, so the readers take what
// they know and pass over the rest.
package agentlog

import (
	"bytes"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
)

// A Session is the main branch of a log as one history, which goes on across the
// client's compactions. Reasoning and images are left out.
type Session struct {
	ID      string        // a subagent's may be its parent's
	Request rawjson.Value // for Chat Completions; its tools are only names
	Account
	Err error // why there is no request
}

// A client reads one agent's lines into a tree.
type client interface {
	read(line rawjson.Value)
	sessions() []Session
	full() bool
}

// A Reader gathers the JSON values of a file, which may hold several logs. Its
// zero value is ready.
type Reader struct{ current client }

// Begins reports whether a value can be the first line of a log.
func Begins(line rawjson.Value) bool { return new(Reader).begunBy(line) != nil }

// IsWhole reports whether a value is a whole log, which only looks like a request.
func IsWhole(value rawjson.Value) bool { return isGemini(value) }

// InLog reports whether the values so far have begun an agent's log.
func (r *Reader) InLog() bool { return r.current != nil }

// Full reports whether the log has passed [MaxBytes], so that there is no use in reading on.
func (r *Reader) Full() bool { return r.current != nil && r.current.full() }

// Read takes a value and reports whether it is part of a log. If it begins a new
// one, the sessions of the last are returned.
func (r *Reader) Read(line rawjson.Value) (ended []Session, taken bool) {
	if next := r.begunBy(line); next != nil {
		ended, r.current = r.End(), next
	}
	if r.current == nil || !line.IsObject() {
		return ended, false
	}
	r.current.read(line)
	return ended, true
}

// End returns the sessions of the log so far.
func (r *Reader) End() []Session {
	if r.current == nil {
		return nil
	}
	return r.current.sessions()
}

func (r *Reader) begunBy(line rawjson.Value) client {
	kind := line.Get("type").Text()
	_, inClaude := r.current.(*claude)
	thread, inCodex := r.current.(*codex)
	chat, inGemini := r.current.(*gemini)
	switch {
	case isGemini(line):
		if inGemini && line.Get("sessionId").Is(chat.session) { // it has been resumed
			return nil
		}
		return newGemini(line)
	case !inClaude && isClaude(kind, line):
		return newClaude()
	case inCodex && thread.isFollowedBy(kind, line), !inCodex && isCodex(kind, line):
		return newCodex()
	case kind == "session" && line.Get("id") != nil, r.current == nil && kind == "message" && line.Get("message", "role") != nil:
		return newPi()
	default:
		return nil
	}
}

// count reads a whole number, in quotes or not.
func count(value rawjson.Value) int { return rawjson.Value(bytes.Trim(value, `"`)).Int() }

// timeOf reads a date as ISO 8601 has it, or Unix time.
func timeOf(value rawjson.Value) time.Time {
	switch unix := int64(count(value)); {
	case unix > 1e11: // as seconds, that would be after the year 5000
		return time.UnixMilli(unix).UTC()
	case unix > 0:
		return time.Unix(unix, 0).UTC()
	}
	text := strings.Replace(value.Text(), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC()
		}
	}
	return time.Time{}
}
