// Package source picks from a request the turns that may become facts.
package source

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"winnow/internal/history"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/words"
)

const (
	// partBytes is the most text in one turn; a longer message makes several.
	partBytes = 4000
	// messageBytes is how much of a message is read. What goes on longer is a
	// pasted document.
	messageBytes = 64 << 10
)

// Speakers other than a named client.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// An Exchange is a request and its reply.
type Exchange struct {
	History *history.History
	Reply   string // empty unless the assistant finished an answer that calls no tool
	Person  string // the user's name as a speaker
	Time    time.Time
	// ToolOutput lets tool results be turns.
	ToolOutput bool
}

// Turns returns what was said, in order: no system prompt, and nothing that the
// assistant says in calling a tool. The last replied of them are the reply.
func (e Exchange) Turns() (turns []ledger.Turn, replied int) {
	h := e.History
	output := ToolOutput(h)
	repeats := map[string]int{}
	add := func(role history.Role, speaker, text, id string, resent bool) {
		for part := range words.Pieces(Spoken(text), partBytes) {
			said := ledger.Hash(role.String(), part)
			repeats[said]++
			turns = append(turns, ledger.Turn{
				Key: ledger.Hash(said, strconv.Itoa(repeats[said])), Message: id,
				Role: role, Speaker: speaker, Text: part, Time: e.Time, Resent: resent,
			})
		}
	}
	lastOfModel := -1
	for i, m := range h.Messages {
		if m.Role == history.Model {
			lastOfModel = i
		}
	}
	for i, m := range h.Messages {
		switch {
		case output[i] && e.ToolOutput:
			add(m.Role, Tool, m.Text(), h.ID(i), i <= lastOfModel)
		case !output[i] && m.Role == history.User && !m.Relayed:
			add(m.Role, e.Person, m.Text(), h.ID(i), i <= lastOfModel)
		case m.Role == history.Model && !callsTool(h, output, i):
			add(m.Role, Assistant, m.Text(), h.ID(i), true)
		}
	}
	before := len(turns)
	// A reply that may be a text agent's command waits for the next request to tell.
	if h.HasCalls || !acts(e.Reply) || !looksDriven(h, output) {
		add(history.Model, Assistant, e.Reply, replyID(e.Reply), false)
	}
	return turns, len(turns) - before
}

// callsTool reports whether message i is part of a model's turn that a tool answers.
func callsTool(h *history.History, output []bool, i int) bool {
	for ; i < len(h.Messages) && h.Messages[i].Role == history.Model; i++ {
		if len(h.Messages[i].Calls) > 0 {
			return true
		}
	}
	return i < len(h.Messages) && output[i]
}

// replyID is the id that a reply will have when the client sends it back.
func replyID(text string) string {
	m := &history.Message{Role: history.Model, Content: history.Plain(text)}
	m.Seal()
	return history.New([]*history.Message{m}, 0, nil).ID(0)
}

// inserted matches what a harness, a reasoning model or winnow itself puts into a message.
var inserted = func() *regexp.Regexp {
	var blocks []string
	for _, tag := range []string{"system-reminder", "environment_details", "environment_context", "session_context", "hook_context", "think", "thinking", BlockTag} {
		blocks = append(blocks, "<"+tag+">.*?(?:</"+tag+">|$)")
	}
	return regexp.MustCompile("(?s)" + strings.Join(blocks, "|"))
}()

// BlockTag names the block in which facts are attached.
const BlockTag = "winnow-facts"

// Spoken returns the part of a message that its sender said.
func Spoken(text string) string {
	if len(text) > messageBytes {
		text = words.Opening(text, messageBytes)
	}
	if strings.Contains(text, "<") {
		text = inserted.ReplaceAllString(text, "")
	}
	return strings.TrimSpace(text)
}
