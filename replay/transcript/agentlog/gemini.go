package agentlog

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
)

// gemini reads Gemini CLI's log. After a header, each line is a message, a later
// version of one under the same id, a rewind, or a "$set" of the header's members.
type gemini struct {
	tree
	session  string
	subagent bool
	byID     map[string]*entry
	last     *entry
	// lastReply is where the history goes on if the client rewrites it. It does that
	// when it masks or summarises: it logs every message that it keeps again, under
	// a new id and without a model, and then sets the whole list.
	lastReply *entry
	copying   bool
}

func isGemini(line rawjson.Value) bool {
	return line.Get("sessionId").IsString() && line.Get("projectHash").IsString()
}

func newGemini(header rawjson.Value) *gemini {
	return &gemini{
		tree: newTree("gemini-cli"), byID: map[string]*entry{},
		session: header.Get("sessionId").Text(), subagent: header.Get("kind").Is("subagent"),
	}
}

func (g *gemini) read(line rawjson.Value) {
	switch rewound, list := line.Get("$rewindTo"), line.Get("$set", "messages"); {
	case rewound.IsString():
		if to := g.byID[rewound.Text()]; to != nil {
			g.last, g.lastReply = to.parent, to.parent
		}
	case list.IsArray() && g.copying:
		g.last, g.copying = g.lastReply, false
		g.append(entry{compaction: true})
	case list.IsArray() && g.lastReply == nil:
		g.readMessages(list)
	case line.Get("id").IsString():
		g.readMessage(line)
	default: // older versions kept the whole session in the header
		g.readMessages(line.Get("messages"))
	}
}

func (g *gemini) append(e entry) {
	e.parent, e.session, e.subagent = g.last, g.session, g.subagent
	g.last = g.add(e)
}

func (g *gemini) readMessages(list rawjson.Value) {
	for _, message := range list.Elements() {
		g.readMessage(message)
	}
}

func (g *gemini) readMessage(message rawjson.Value) {
	id, content, at := message.Get("id").Text(), message.Get("content"), timeOf(message.Get("timestamp"))
	known := g.byID[id]
	switch kind := message.Get("type"); {
	case kind.Is("user") && known == nil:
		e := entry{time: at}
		if text := geminiText(content); !isCommand(text) {
			e.role, e.text = "user", text
		}
		g.append(e)
		g.byID[id] = g.last
	case !kind.Is("gemini"):
	case known == nil && message.Get("model").IsEmpty() && message.Get("tokens").IsNull() && content.IsArray():
		g.copying = true
	case known == nil:
		g.append(entry{time: at, reply: &reply{Call: Call{Model: message.Get("model").Text()}}})
		g.write(&g.last.reply.text, geminiText(content))
		g.byID[id], g.lastReply, g.copying = g.last, g.last, false
		g.complete(g.last.reply, message)
	case known.reply != nil:
		g.complete(known.reply, message)
	}
}

// isCommand tells what a person typed for the client, such as "/help", from a
// prompt that begins with a path.
func isCommand(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	return strings.HasPrefix(first, "/") && strings.Count(first, "/") == 1
}

// complete adds what a later version of a reply may have: its usage, and its calls with their results.
func (g *gemini) complete(r *reply, message rawjson.Value) {
	if used := message.Get("tokens"); used.IsObject() {
		cached := count(used.Get("cached")) // a part of the input
		r.Usage = Usage(count(used.Get("input"))-cached+count(used.Get("tool")), cached, 0, 0, count(used.Get("output"))+count(used.Get("thoughts")))
	}
	for _, call := range message.Get("toolCalls").Elements() {
		id := call.Get("id").Text()
		g.call(r, id, call.Get("name").Text(), argumentsOf(call.Get("args")))
		if result := call.Get("result"); !result.IsNull() {
			g.answer(id, geminiResult(id, result), timeOf(call.Get("timestamp")))
		}
	}
}

// geminiParts returns content, which is a text, a part or a list of either, as a list.
func geminiParts(content rawjson.Value) []rawjson.Value {
	if content.IsArray() {
		return content.Elements()
	}
	return []rawjson.Value{content}
}

func geminiText(content rawjson.Value) string {
	var texts []string
	for _, part := range geminiParts(content) {
		switch text := part.Text() + part.Get("text").Text(); {
		case text != "" && !part.Get("thought").IsTrue():
			texts = append(texts, text)
		case part.Get("inlineData") != nil:
			texts = append(texts, "[image]")
		}
	}
	return strings.Join(texts, "\n")
}

// geminiResult returns a call's result. Its parts may also hold those of parallel calls.
func geminiResult(id string, result rawjson.Value) string {
	parts := geminiParts(result)
	at := slices.IndexFunc(parts, func(part rawjson.Value) bool { return part.Get("functionResponse", "id").Is(id) })
	if len(parts) == 0 || parts[max(at, 0)].Get("functionResponse") == nil {
		return geminiText(result)
	}
	return strings.Join(slices.Collect(parts[max(at, 0)].Get("functionResponse", "response").Strings()), "\n")
}
