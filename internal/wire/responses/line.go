package responses

import (
	"bytes"
	"cmp"

	"winnow/internal/base/rawjson"
	"winnow/internal/wire"
)

// withoutLine removes a recall that the model wrote as a line of text. The value may be a
// message, a part of a message, or the "done" event of either. withoutLine also returns the
// removed line, if there was one.
func withoutLine(value rawjson.Value) (_ rawjson.Value, line string) {
	if !bytes.Contains(value, []byte("recall")) {
		return value, ""
	}
	switch kind := kindOf(value); kind {
	case "output_text", "response.output_text.done":
		return memberWithoutLine(value, "text")
	case "response.content_part.done":
		return memberWithoutLine(value, "part")
	case "response.output_item.done":
		return memberWithoutLine(value, "item")
	case "message":
		return memberWithoutLine(value, "content")
	}
	return value, ""
}

func memberWithoutLine(value rawjson.Value, name string) (_ rawjson.Value, line string) {
	member := value.Get(name)
	switch {
	case member.IsString():
		var shown string
		shown, line = wire.CutLine(member.Text())
		member = rawjson.String(shown)
	case member.IsArray():
		parts := member.Elements()
		for i, part := range parts {
			var found string
			parts[i], found = withoutLine(part)
			line = cmp.Or(line, found)
		}
		member = rawjson.Array(parts...)
	default:
		member, line = withoutLine(member)
	}
	if line == "" {
		return value, ""
	}
	return value.With(name, member), line
}

// The method "screen" takes one event of an item, and returns the events to send in its
// place, with any recall line removed. The returned events share no memory with the given
// event.
func (item *streamItem) screen(kind string, event rawjson.Value) []rawjson.Value {
	event = bytes.Clone(event)
	switch kind {
	case "response.output_text.delta":
		item.lastDelta = event
		delta := event.Get("delta").Text()
		passed := item.gate.Add(delta)
		if passed != delta {
			return item.say(passed)
		}
		item.spoke = item.spoke || delta != ""
	case "response.refusal.delta":
		item.spoke = true
	case "response.output_text.done", "response.content_part.done", "response.output_item.done":
		event, _ = withoutLine(event)
		return append(item.endText(), event)
	}
	return []rawjson.Value{event}
}

// endText returns the event for text that was held back and turned out not to be a recall.
func (item *streamItem) endText() []rawjson.Value {
	rest, _ := item.gate.End()
	return item.say(rest)
}

func (item *streamItem) say(text string) []rawjson.Value {
	if text == "" {
		return nil
	}
	item.spoke = true
	return []rawjson.Value{item.lastDelta.WithText("delta", text)}
}
