package agentlog

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
)

// pi reads pi's log. From version 2 on, its lines are linked by id and parentId.
type pi struct {
	tree
	byID           map[string]*entry
	last           *entry
	session, model string
}

func newPi() *pi { return &pi{tree: newTree(Pi), byID: map[string]*entry{}} }

func (p *pi) read(line rawjson.Value) {
	kind, id, parent := line.Get("type").Text(), line.Get("id").Text(), line.Get("parentId")
	if kind == "session" {
		p.session = id
		return
	}
	e := entry{parent: p.byID[parent.Text()], time: timeOf(line.Get("timestamp")), session: p.session}
	if e.parent == nil && (parent == nil || !parent.IsNull()) {
		e.parent = p.last
	}
	switch kind {
	case "message":
		p.readMessage(&e, line.Get("message"))
	case "custom_message":
		e.role, e.text = "user", textOf(line.Get("content"))
	case "branch_summary":
		e.role, e.text = "user", line.Get("summary").Text()
	case "compaction":
		e.compaction, e.text = true, line.Get("summary").Text()
	}
	if line.Get("usage").IsObject() { // of a summary, or of keeping the cache warm
		call := p.callOf(line)
		e.parent = p.add(entry{parent: e.parent, session: p.session, reply: &reply{Call: call, unsent: true, summary: e.compaction}})
	}
	p.last = p.add(e)
	if id != "" {
		p.byID[id] = p.last
	}
}

func (p *pi) readMessage(e *entry, message rawjson.Value) {
	content := message.Get("content")
	switch message.Get("role").Text() {
	case "user", "custom", "hookMessage":
		e.role, e.text = "user", textOf(content)
	case "system":
		sections := slices.Collect(message.Get("sections").Strings())
		e.role, e.text = "system", textOf(content)+strings.Join(sections, "\n\n")
	case "bashExecution":
		if !message.Get("excludeFromContext").IsTrue() {
			e.role, e.text = "user", "$ "+message.Get("command").Text()+"\n"+message.Get("output").Text()
		}
	case "toolResult":
		p.answer(message.Get("toolCallId").Text(), textOf(content), e.time)
	case "assistant":
		stop := message.Get("stopReason")
		e.reply = &reply{Call: p.callOf(message), unsent: stop.Is("aborted") || stop.Is("error")}
		p.model = e.reply.Model
		p.write(&e.reply.text, textOf(content))
		for _, block := range content.Elements() {
			if block.Get("type").Is("toolCall") {
				p.call(e.reply, block.Get("id").Text(), block.Get("name").Text(), argumentsOf(block.Get("arguments")))
			}
		}
	}
}

func (p *pi) callOf(billed rawjson.Value) Call {
	used := billed.Get("usage")
	call := Call{Time: timeOf(billed.Get("timestamp")), Model: billed.Get("model").Text()}
	call.Usage = Usage(count(used.Get("input")), count(used.Get("cacheRead")), count(used.Get("cacheWrite")), count(used.Get("cacheWrite1h")), count(used.Get("output")))
	if call.Model == "" {
		call.Model = p.model
	}
	return call
}
