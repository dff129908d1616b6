package agentlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
)

// An assembly writes a branch out as a request.
type assembly struct {
	Account
	messages  []rawjson.Value
	tools     []rawjson.Value
	defined   map[string]bool
	latest    time.Time // of what the next call sends
	compacted bool      // since the last call
}

// assemble makes a session of a branch. Replies that are not on it cost money all the same.
func assemble(branch []*entry, replies []*reply) Session {
	a := assembly{defined: map[string]bool{}}
	counted := map[*reply]bool{}
	for _, e := range branch {
		switch {
		case e.reply != nil:
			counted[e.reply] = counted[e.reply] || a.addReply(e.reply)
		case e.compaction && len(a.Calls) > 0:
			a.compacted = true
		case strings.TrimSpace(e.text) != "": // a log that begins with a summary keeps it
			a.messages = append(a.messages, message(cmp.Or(e.role, "user"), e.text))
			a.reach(e.time)
		}
	}
	for _, r := range replies {
		switch {
		case counted[r], r.Copied, !r.Usage.Reported:
		case r.summary:
			a.Summaries = append(a.Summaries, r.Call)
		default:
			a.Aside = append(a.Aside, r.Call)
		}
		counted[r] = true
	}
	request := rawjson.Object().WithText("model", a.mainModel())
	if a.tools != nil {
		request = request.With("tools", rawjson.Array(a.tools...))
	}
	return Session{Request: request.With("messages", rawjson.Array(a.messages...)), Account: a.Account}
}

// addReply adds the model's turn and its results, and reports whether there was
// anything to add. A call that got no result is left out.
func (a *assembly) addReply(r *reply) bool {
	answered := slices.DeleteFunc(slices.Clone(r.toolCalls), func(c *toolCall) bool { return !c.answered })
	if r.unsent || r.summary || len(answered) == 0 && strings.TrimSpace(r.text.String()) == "" {
		return false
	}
	a.reach(r.Time)
	call := r.Call
	call.Time, call.AfterCompaction, a.compacted = a.latest, a.compacted, false
	a.Calls = append(a.Calls, call)

	var calls, results []rawjson.Value
	for _, c := range answered {
		named := rawjson.Object().WithText("name", c.name)
		function := rawjson.Object().WithText("type", "function")
		if !a.defined[c.name] {
			a.tools, a.defined[c.name] = append(a.tools, function.With("function", named)), true
		}
		calls = append(calls, function.WithText("id", c.id).With("function", named.WithText("arguments", c.arguments)))
		results = append(results, rawjson.Object().WithText("role", "tool").WithText("tool_call_id", c.id).WithText("content", c.result))
		a.reach(c.time)
	}
	turn := message("assistant", r.text.String())
	if calls != nil {
		turn = turn.With("tool_calls", rawjson.Array(calls...))
	}
	a.messages = append(append(a.messages, turn), results...)
	return true
}

func (a *assembly) reach(at time.Time) {
	if at.After(a.latest) {
		a.latest = at
	}
}

// mainModel returns the one that made most calls.
func (a *assembly) mainModel() (main string) {
	calls := map[string]int{}
	for _, c := range a.Calls {
		calls[c.Model]++
		if c.Model != "" && (main == "" || calls[c.Model] > calls[main]) {
			main = c.Model
		}
	}
	return main
}

func message(role, text string) rawjson.Value {
	return rawjson.Object().WithText("role", role).WithText("content", text)
}
