package agentlog

import (
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
)

// opencode reads one of opencode's sessions: its messages in order, each
// followed by its parts.
type opencode struct {
	tree
	tip     *entry
	message rawjson.Value // the assistant's, whose parts come next; nil for the user's
	step    *reply
	said    strings.Builder // by the user, in this message
}

// IsExport reports whether a value is what "opencode export" prints.
func IsExport(value rawjson.Value) bool {
	return strings.HasPrefix(value.Get("info", "id").Text(), "ses") && value.Get("messages").IsArray()
}

// ReadExport returns the session in an export, unless the model never replied.
func ReadExport(export rawjson.Value) []Session {
	o := newOpencode(export.Get("info", "id").Text(), export.Get("info", "parentID").IsString())
	for _, message := range export.Get("messages").Elements() {
		o.readMessage(message.Get("info"))
		for _, part := range message.Get("parts").Elements() {
			o.readPart(part)
		}
	}
	return o.sessions()
}

func newOpencode(id string, subagent bool) *opencode {
	o := &opencode{tree: newTree("opencode")}
	o.push(entry{session: id, subagent: subagent})
	return o
}

func (o *opencode) push(e entry) {
	if !o.full() {
		e.parent = o.tip
		o.tip = o.add(e)
	}
}

func (o *opencode) readMessage(info rawjson.Value) {
	o.message = nil
	o.said.Reset()
	if info.Get("role").Is("assistant") {
		o.message = info
		o.beginStep()
		o.step.Usage = opencodeUsage(info.Get("tokens"))
	} else {
		o.push(entry{role: "user", time: timeOf(info.Get("time", "created"))})
	}
}

func (o *opencode) beginStep() {
	o.step = &reply{
		Call:    Call{Time: timeOf(o.message.Get("time", "created")), Model: o.message.Get("modelID").Text()},
		summary: o.message.Get("summary").IsTrue(),
	}
	if o.step.summary {
		o.push(entry{compaction: true})
	}
	o.push(entry{reply: o.step})
}

func (o *opencode) readPart(part rawjson.Value) {
	kind, text := part.Get("type").Text(), part.Get("text").Text()
	if o.message == nil {
		if kind == "file" && strings.HasPrefix(part.Get("mime").Text(), "image/") {
			kind, text = "text", "[image]"
		}
		if kind == "text" && !part.Get("ignored").IsTrue() {
			o.write(&o.said, text)
			o.tip.text = o.said.String()
		}
		return
	}
	switch kind {
	case "step-start":
		// In old versions one message holds all the calls of a turn.
		if o.step.text.Len() > 0 || o.step.toolCalls != nil {
			o.beginStep()
		}
	case "step-finish":
		if usage := opencodeUsage(part.Get("tokens")); usage.Reported {
			o.step.Usage = usage
		}
	case "text":
		o.write(&o.step.text, text)
	case "tool":
		id, state := part.Get("callID").Text(), part.Get("state")
		o.call(o.step, id, part.Get("tool").Text(), argumentsOf(state.Get("input")))
		if result := first(state, "output", "error"); result != nil {
			o.answer(id, result.Text(), timeOf(state.Get("time", "end")))
		}
	}
}

// readWhole takes a message of the newer kind, which holds its own parts.
func (o *opencode) readWhole(kind string, message rawjson.Value) {
	at := timeOf(message.Get("time", "created"))
	switch kind {
	case "user", "synthetic", "system", "shell":
		o.push(entry{role: "user", text: first(message, "text", "output").Text(), time: at})
	case "compaction":
		o.push(entry{compaction: true, text: message.Get("summary").Text()})
	case "assistant":
		r := &reply{Call: Call{Time: at, Model: message.Get("model", "id").Text(), Usage: opencodeUsage(message.Get("tokens"))}}
		r.Usage.Output = count(message.Get("tokens", "output")) + count(message.Get("tokens", "reasoning"))
		o.push(entry{reply: r})
		for _, part := range message.Get("content").Elements() {
			id, state := part.Get("id").Text(), part.Get("state")
			if part.Get("type").Is("text") {
				o.write(&r.text, part.Get("text").Text())
			}
			if state.Get("status").Is("completed") || state.Get("status").Is("error") {
				o.call(r, id, part.Get("name").Text(), argumentsOf(state.Get("input")))
				o.answer(id, textOf(state.Get("content"))+state.Get("error", "message").Text(), at)
			}
		}
	}
}

func opencodeUsage(tokens rawjson.Value) turn.Usage {
	usage := Usage(count(tokens.Get("input")), count(tokens.Get("cache", "read")), count(tokens.Get("cache", "write")), 0, count(tokens.Get("output")))
	// Only some versions count reasoning in the output, which the total shows.
	if count(tokens.Get("total")) > usage.Input+usage.Output {
		usage.Output += count(tokens.Get("reasoning"))
	}
	return usage
}
