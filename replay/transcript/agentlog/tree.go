package agentlog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
)

// MaxBytes bounds the text of one log. Each entry counts entryBytes as well.
const (
	MaxBytes   = 64 << 20
	entryBytes = 128
)

var errTooLarge = fmt.Errorf("the session holds more than %d MiB of text", MaxBytes>>20)

// A tree is a log's entries. Editing an earlier message starts a branch, and
// each root starts a session.
type tree struct {
	agent   string
	entries []*entry
	calls   map[string]*toolCall // the latest with each id
	bytes   int
}

// An entry may say nothing, and only link others.
type entry struct {
	parent, root *entry
	time         time.Time

	role, text string // of a message that is not the model's
	reply      *reply // which several entries may share
	compaction bool   // by the client; text is then its summary

	session  string // of a root
	subagent bool
}

// A reply is the outcome of one call of the model.
type reply struct {
	Call
	text      strings.Builder
	toolCalls []*toolCall
	unsent    bool // the client never sends it back
	summary   bool // it is for the client's compaction
}

type toolCall struct {
	of                  *reply
	id, name, arguments string
	result              string
	answered            bool
	time                time.Time // of the result
}

func newTree(agent string) tree { return tree{agent: agent, calls: map[string]*toolCall{}} }

// keep returns text, or nothing once the log has passed its limit.
func (t *tree) keep(text string) string {
	t.bytes += len(text) + entryBytes
	if t.full() {
		return ""
	}
	return text
}

func (t *tree) full() bool { return t.bytes > MaxBytes }

func (t *tree) add(e entry) *entry {
	e.text, e.root = t.keep(e.text), &e
	if e.parent != nil {
		e.root = e.parent.root
	}
	t.entries = append(t.entries, &e)
	return &e
}

// write adds a part to the text of a message.
func (t *tree) write(text *strings.Builder, part string) {
	if text.Len() > 0 && part != "" {
		text.WriteByte('\n')
	}
	text.WriteString(t.keep(part))
}

func (t *tree) call(r *reply, id, name, arguments string) {
	if known := t.calls[id]; known != nil && known.of == r || t.full() {
		return // a line that repeats the reply so far
	}
	t.calls[id] = &toolCall{of: r, id: id, name: name, arguments: t.keep(arguments)}
	r.toolCalls = append(r.toolCalls, t.calls[id])
}

// answer finds a result's call by its id, as the results of parallel calls may
// hang off the main branch.
func (t *tree) answer(id, result string, at time.Time) {
	if c := t.calls[id]; c != nil && !c.answered {
		c.result, c.answered, c.time = t.keep(result), true, at
	}
}

// sessions returns one for each root below which the model replied. Its main
// branch leads to the latest message.
func (t *tree) sessions() []Session {
	if t.full() {
		return []Session{{Err: errTooLarge}}
	}
	var roots []*entry
	tips, replies := map[*entry]*entry{}, map[*entry][]*reply{}
	for _, e := range t.entries {
		if e.parent == nil {
			roots = append(roots, e)
		}
		if e.role != "" || e.reply != nil {
			tips[e.root] = e
		}
		if e.reply != nil {
			replies[e.root] = append(replies[e.root], e.reply)
		}
	}
	var sessions []Session
	for _, root := range roots {
		var branch []*entry
		for e := tips[root]; e != nil; e = e.parent {
			branch = append(branch, e)
		}
		slices.Reverse(branch)
		if s := assemble(branch, replies[root]); len(s.Calls) > 0 {
			s.ID, s.Agent, s.Subagent = root.session, t.agent, root.subagent
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// textOf returns a string, or the text in a list of parts.
func textOf(content rawjson.Value) string {
	if !content.IsArray() {
		return content.Text()
	}
	var texts []string
	for _, part := range content.Elements() {
		switch kind := part.Get("type").Text(); {
		case strings.HasSuffix(kind, "text"):
			texts = append(texts, part.Get("text").Text())
		case strings.HasSuffix(kind, "image"):
			texts = append(texts, "[image]")
		case kind == "tool_reference":
			texts = append(texts, part.Get("tool_name").Text())
		}
	}
	return strings.Join(texts, "\n")
}

// argumentsOf returns a call's arguments as a JSON object.
func argumentsOf(value rawjson.Value) string {
	if value.IsNull() {
		return "{}"
	}
	if value.IsObject() {
		return string(value.Compact())
	}
	return string(rawjson.Object().With("input", value))
}
