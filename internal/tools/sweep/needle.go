package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/convert"
	"winnow/internal/history"
	"winnow/internal/rawjson"
	"winnow/internal/transcript"
	"winnow/internal/wire"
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
		exact := slices.ContainsFunc(s.whole.entries, func(e *entry) bool { return strings.Contains(e.recallable(), quoted) })
		switch {
		case !n.in(quoted) || !exact:
			x.fault(recallsFailed, fmt.Errorf("for %s the model said %.300q", n.key, heard.text))
		case source == fromView:
			t.counts[inView]++
		default:
			t.counts[recalled]++
		}
	}
	return nil
}

const fromView, fromRecall = "I can see it:", "I recalled it:"

var (
	asked   = regexp.MustCompile(`^What is the code of (\S+)\?`)
	listRow = regexp.MustCompile(`^(§\w+) (?:.*, chunk (\d+)/\d+:)?`)
)

// seek is a model that knows only the view. Unless that shows the whole line, it
// searches for the key, recalls the message that has it, and quotes the chunk.
// It never takes the value from the list of matches.
func seek(view prompt) turn {
	var key string
	for _, e := range view.entries {
		if match := asked.FindStringSubmatch(e.text); match != nil && e.role == user {
			key = match[1]
		}
	}
	line := regexp.MustCompile("The code of " + regexp.QuoteMeta(key) + " is «.*?»")
	way := offered(view)
	question, answer := lastAnswer(view)
	if question == nil {
		for _, e := range view.entries {
			if found := line.FindString(e.recallable()); found != "" {
				return turn{text: fromView + "\n" + found}
			}
		}
		if way == noWay {
			return turn{text: "Nothing says how to recall."}
		}
		return way.askSearch(view, key)
	}
	if len(question.calls) == 0 {
		way = byLine // the note that said so may have made room for the answer
	}
	if strings.HasPrefix(question.recallable(), "_recall_meta") {
		for row := range strings.Lines(answer) {
			if match := listRow.FindStringSubmatch(row); match != nil && strings.Contains(row, key) {
				number, _ := strconv.Atoi(match[2]) // absent is 0
				return way.askChunk(view, match[1], max(number, 1))
			}
		}
		return turn{text: "The search gave: " + answer}
	}
	if piece, ok := lastChunk(answer); ok {
		return turn{text: fromRecall + "\n" + piece.text}
	}
	return turn{text: "The recall gave: " + answer}
}
