package agentlog

import (
	"cmp"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/turn"
)

// copyGap ends the lines that a fork copies from its parent. They are written
// at once, and nothing else marks their end in older logs.
const copyGap = time.Second

// codex reads Codex's rollout: Responses items in order, with events between them.
type codex struct {
	tree
	tip   *entry
	turns []*entry // what came before each of the person's turns
	model string
	tier  models.Tier

	open    *reply // takes the model's next item
	latest  *reply // takes the next usage
	early   bool   // usage comes before its reply's items, as in old versions
	pending turn.Usage
	usage   turn.Usage // the last one
	total   int        // of the session, as last reported

	copying  bool
	ownFrom  int // the ordinal of a fork's first line of its own, if it is known
	lastTime time.Time
}

func isCodex(kind string, line rawjson.Value) bool {
	switch kind {
	case "session_meta", "response_item", "event_msg", "turn_context":
		return line.Get("payload").IsObject()
	case "": // the first versions had no envelope
		return line.Get("instructions") != nil && line.Get("id") != nil && line.Get("timestamp") != nil && line.Get("input") == nil
	default:
		return false
	}
}

func newCodex() *codex { return &codex{tree: newTree(Codex)} }

// isFollowedBy reports whether a line is the header of another session, and not
// a copy of a parent's or a repetition.
func (c *codex) isFollowedBy(kind string, line rawjson.Value) bool {
	return kind == "session_meta" && len(c.entries) > 1 && !c.copying && !line.Get("payload", "id").Is(c.tip.root.session)
}

func (c *codex) read(line rawjson.Value) {
	kind, payload, at := line.Get("type").Text(), line.Get("payload"), timeOf(line.Get("timestamp"))
	if payload == nil {
		kind, payload = "response_item", line
	}
	if c.tip == nil {
		c.begin(payload, at)
		if kind == "session_meta" {
			return
		}
	}
	c.noteCopying(kind, line, at)
	switch kind {
	case "response_item":
		c.readItem(payload, at)
	case "turn_context":
		c.model = cmp.Or(payload.Get("model").Text(), c.model)
		if tier := payload.Get("service_tier"); tier != nil {
			c.tier = models.TierNamed(tier.Text())
		}
	case "compacted":
		c.push(entry{compaction: true, text: payload.Get("message").Text(), time: at})
	case "token_usage_record":
		c.readUsage(payload.Get("usage"), 0)
	case "event_msg":
		c.readEvent(payload)
	}
}

func (c *codex) begin(meta rawjson.Value, at time.Time) {
	c.copying, c.ownFrom, c.lastTime = meta.Get("forked_from_id").IsString(), meta.Get("subagent_history_start_ordinal").Int(), at
	c.push(entry{
		role: "system", text: cmp.Or(meta.Get("base_instructions", "text").Text(), meta.Get("instructions").Text()),
		session: meta.Get("id").Text(), subagent: meta.Get("source", "subagent") != nil || meta.Get("thread_source").Is("subagent"),
	})
}

func (c *codex) noteCopying(kind string, line rawjson.Value, at time.Time) {
	switch ordinal := line.Get("ordinal"); {
	case c.ownFrom > 0 && ordinal != nil:
		c.copying = ordinal.Int() < c.ownFrom
	case kind == "session_meta" && len(c.entries) == 1:
		c.copying = !line.Get("payload", "id").Is(c.tip.session) // the parent's header
	case at.Sub(c.lastTime) > copyGap:
		c.copying = false
	}
	if at.After(c.lastTime) {
		c.lastTime = at
	}
}

func (c *codex) push(e entry) {
	e.parent = c.tip
	c.tip, c.open = c.add(e), e.reply
}

// reply returns the one that the model is giving.
func (c *codex) reply() *reply {
	if c.open == nil {
		c.latest = &reply{Call: Call{Model: c.model, Usage: c.pending, Copied: c.copying}}
		c.pending = turn.Usage{}
		c.push(entry{reply: c.latest})
	}
	return c.open
}

func (c *codex) readItem(item rawjson.Value, at time.Time) {
	kind, role, id := item.Get("type").Text(), item.Get("role").Text(), item.Get("call_id").Text()
	switch {
	case kind == "reasoning", kind == "web_search_call":
		c.reply()
	case kind == "message" && role == "assistant":
		c.write(&c.reply().text, textOf(item.Get("content")))
	case kind == "message", kind == "agent_message":
		text := textOf(item.Get("content"))
		if role == "user" && !strings.HasPrefix(text, "<") && !strings.HasPrefix(text, "# AGENTS.md") {
			c.turns = append(c.turns, c.tip)
		}
		if role != "developer" && role != "system" {
			role = "user"
		}
		c.push(entry{role: role, text: text, time: at})
	case strings.HasSuffix(kind, "_call"):
		name := cmp.Or(item.Get("name").Text(), strings.TrimSuffix(kind, "_call"))
		c.call(c.reply(), id, name, cmp.Or(item.Get("arguments").Text(), argumentsOf(first(item, "arguments", "input", "action"))))
	case strings.HasSuffix(kind, "_output"):
		output := item.Get("output")
		c.answer(id, textOf(output)+textOf(output.Get("content"))+string(item.Get("tools")), at)
		if !c.early {
			c.open = nil
		}
	}
}

func (c *codex) readEvent(event rawjson.Value) {
	switch event.Get("type").Text() {
	case "token_count":
		c.readUsage(event.Get("info", "last_token_usage"), event.Get("info", "total_token_usage", "total_tokens").Int())
	case "thread_settings_applied":
		c.tier = models.TierNamed(event.Get("thread_settings", "service_tier").Text())
	case "thread_rolled_back":
		if kept := max(len(c.turns)-max(event.Get("num_turns").Int(), 0), 0); kept < len(c.turns) {
			c.tip, c.turns, c.open = c.turns[kept], c.turns[:kept], nil
		}
	}
}

// readUsage takes a call's usage, and the session's total if it comes with one.
// The same usage is written again whenever a rate limit changes.
func (c *codex) readUsage(used rawjson.Value, total int) {
	read, write := count(used.Get("cached_input_tokens")), count(used.Get("cache_write_input_tokens"))
	usage := Usage(count(used.Get("input_tokens"))-read-write, read, write, 0, count(used.Get("output_tokens")))
	repeated := total > 0 && total == c.total || usage.Bill() == c.usage.Bill() && (total == 0 || c.latest != nil && c.latest.Usage.Reported)
	c.total = cmp.Or(total, c.total)
	if repeated || !usage.Reported {
		return
	}
	usage.Tier = c.tier
	c.usage, c.early = usage, c.early || c.latest == nil && !c.copying
	switch {
	case c.early:
		c.pending = usage
	case c.latest != nil && !c.latest.Usage.Reported:
		c.latest.Usage = usage
	default: // a call that left no item, such as a compaction's
		c.push(entry{reply: &reply{Call: Call{Model: c.model, Usage: usage, Copied: c.copying}}})
	}
	c.open = nil
}

// first returns the first of the named members that is not null.
func first(object rawjson.Value, names ...string) rawjson.Value {
	for _, name := range names {
		if value := object.Get(name); !value.IsNull() {
			return value
		}
	}
	return nil
}
