package agentlog

import (
	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
	"winnow/internal/wire/anthropic"
)

// claude reads Claude Code's log. Its lines are linked by uuid and parentUuid,
// and each block of a reply has a line of its own.
type claude struct {
	tree
	byID    map[string]*entry
	replies map[string]*reply // by the API's id
	last    map[bool]*entry   // of the session, and of its subagents
}

func isClaude(kind string, line rawjson.Value) bool {
	return kind == "file-history-snapshot" ||
		kind != "" && (line.Get("sessionId") != nil || line.Get("parentUuid") != nil || line.Get("leafUuid") != nil)
}

func newClaude() *claude {
	return &claude{tree: newTree(ClaudeCode), byID: map[string]*entry{}, replies: map[string]*reply{}, last: map[bool]*entry{}}
}

func (c *claude) read(line rawjson.Value) {
	id, message := line.Get("uuid").Text(), line.Get("message")
	if id == "" && message == nil || c.byID[id] != nil {
		return // bookkeeping, or a line written again on resuming
	}
	e := entry{time: timeOf(line.Get("timestamp")), session: line.Get("sessionId").Text(), subagent: line.Get("isSidechain").IsTrue()}
	parent := line.Get("parentUuid")
	switch line.Get("type").Text() {
	case "user":
		e.role, e.text, e.compaction = "user", textOf(message.Get("content")), line.Get("isCompactSummary").IsTrue()
		for _, block := range message.Get("content").Elements() {
			if block.Get("type").Is("tool_result") {
				c.answer(block.Get("tool_use_id").Text(), textOf(block.Get("content")), e.time)
			}
		}
	case "assistant":
		e.reply = c.readReply(message)
	case "attachment":
		if attached := line.Get("attachment"); attached.Get("type").Is("queued_command") {
			e.role, e.text = "user", textOf(attached.Get("prompt")) // typed while the agent worked
		}
	case "system":
		if line.Get("subtype").Is("compact_boundary") {
			e.compaction, parent = true, line.Get("logicalParentUuid")
		}
	}
	e.parent = c.byID[parent.Text()]
	isRoot := parent != nil && parent.IsNull() && !e.compaction
	if e.parent == nil && !isRoot {
		e.parent = c.last[e.subagent] // the parent's line is lost
	}
	if e.parent != nil && e.parent.subagent != e.subagent {
		e.parent = nil
	}
	c.last[e.subagent] = c.add(e)
	if id != "" {
		c.byID[id] = c.last[e.subagent]
	}
}

func (c *claude) readReply(message rawjson.Value) *reply {
	id, model := message.Get("id").Text(), message.Get("model").Text()
	if model == "<synthetic>" {
		return nil // the client's own notice
	}
	r := c.replies[id]
	if r == nil || id == "" {
		r = &reply{Call: Call{Model: model}}
		c.replies[id] = r
	}
	if text := textOf(message.Get("content")); text != r.text.String() {
		c.write(&r.text, text)
	}
	for _, block := range message.Get("content").Elements() {
		if block.Get("type").Is("tool_use") {
			c.call(r, block.Get("id").Text(), block.Get("name").Text(), argumentsOf(block.Get("input")))
		}
	}
	// Each line repeats the usage, with the output so far.
	usage := anthropic.MergeUsage(turn.Usage{}, message)
	usage.CacheReported, usage.Output = true, max(usage.Output, r.Usage.Output)
	if usage.Reported {
		r.Usage = usage
	}
	return r
}
