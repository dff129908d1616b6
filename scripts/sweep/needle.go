package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/testkit/convert"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/replay/transcript"
)

// A needle is a line that is planted in one message.
type needle struct{ key, value string }

func newNeedle(run string, position int) needle {
	sum := sha256.Sum256(fmt.Append(nil, run, position))
	// The value has what escaping and cutting tend to damage.
	return needle{fmt.Sprintf("vault-%x", sum[:5]), fmt.Sprintf(`«%x "é\<&>🗝 %x»`, sum[5:13], sum[13:21])}
}

func (n needle) line() string { return "The code of " + n.key + " is " + n.value }

// in also knows the line as it is spelt in a call's arguments.
func (n needle) in(text string) bool {
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(n.line())
	return strings.Contains(text, n.line()) || strings.Contains(text, escaped)
}

// plant puts the needle at a line break somewhere in a text.
func (n needle) plant(text string, position int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(slices.Insert(lines, (position*7919)%(len(lines)+1), n.line()), "\n")
}

// haystack returns a Chat Completions run with a needle in each message, and
// with or without tools. It ends with a placeholder for the question.
func haystack(run *transcript.Run, withTools bool) ([]byte, []needle, error) {
	h := run.History
	var messages []rawjson.Value
	var needles []needle
	for i, m := range h.Messages[:h.End(len(h.Units)-1)] {
		needles = append(needles, newNeedle(run.Name, i))
		messages = append(messages, rawjson.Value(m.Raw).WithText("content", needles[i].plant(m.Text, i)))
	}
	body, err := wire.Render(run.Format, run.Envelope, messages), error(nil)
	if !withTools {
		body = rawjson.Value(body).Without("tools")
	} else if !h.HasCalls {
		body, err = convert.ToolCalls(body)
	}
	ending := rawjson.Value(body).Get(run.Format.Key()).Extend(
		rawjson.Object().WithText("role", assistant).WithText("content", "That is done."),
		run.Format.Say(history.User, rawjson.String(question)),
	)
	return rawjson.Value(body).With(run.Format.Key(), ending), needles, err
}

const question = "What is the code of KEY?"

// hunt asks for each needle in a conversation's last turn.
func (b *bench) hunt(ctx context.Context, s *subject, needles []needle, under setting, stream bool, t *tally) error {
	last := len(s.whole.entries) - 1
	placeholder := s.whole.entries[last]
	defer func() { s.whole.entries[last] = placeholder }()
	for _, n := range needles {
		asking, err := s.reader.entry([]byte(strings.Replace(placeholder.raw, "KEY", n.key, 1)))
		if err != nil {
			return err
		}
		s.whole.entries[last] = asking
		x := &exchange{subject: s, setting: under, conversation: s.conversation(t.name), entries: last + 1, stream: stream, model: seek, tally: t}
		heard, err := b.send(ctx, x)
		if err != nil {
			return err
		}
		source, quoted, _ := strings.Cut(heard.text, "\n")
		isSource := func(e *entry) bool { return strings.Contains(e.recallable(), quoted) }
		switch {
		case !n.in(quoted), source != fromView && !slices.ContainsFunc(s.whole.entries, isSource):
			x.fault(recallsFailed, fmt.Errorf("for %s the model said %.300q", n.key, heard.text))
		case source == fromView:
			t.counts[inView]++
		default:
			t.counts[recalled]++
		}
	}
	return nil
}
