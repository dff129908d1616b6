package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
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

// huntNeedles plants a needle in each message, and asks for each in a last turn:
// with tools and without, streamed and not.
func (p *play) huntNeedles(ctx context.Context, whole provider.Prompt) error {
	for len(whole.Messages) > 0 && whole.Last().Role == "assistant" {
		whole.Messages = whole.Messages[:len(whole.Messages)-1]
	}
	var needles []needle
	whole.Messages = slices.Clone(whole.Messages)
	for i, m := range whole.Messages {
		needles = append(needles, newNeedle(p.run, i))
		whole.Messages[i].Text, whole.Messages[i].Signature = needles[i].plant(m.Text, i), ""
	}
	withTools, without := whole, whole
	without.Tools = nil
	if !convert.HasCalls(whole) {
		withTools = convert.WithCalls(whole)
	}
	for form, haystack := range map[string]provider.Prompt{" tools": withTools, " line": without} {
		for delivery, stream := range map[string]bool{" whole": false, " streamed": true} {
			p.variant, haystack.Stream = form+delivery, stream
			for _, n := range needles {
				if ctx.Err() == nil {
					p.hunt(ctx, haystack, n)
				}
			}
		}
	}
	return ctx.Err()
}

const fromView, fromRecall = "I can see it:", "I recalled it:"

func (p *play) hunt(ctx context.Context, haystack provider.Prompt, n needle) {
	question := haystack.With(provider.Message{Role: "assistant", Text: "That is done."}, provider.Message{Role: "user", Text: "What is the code of " + n.key + "?"})
	heard := p.send(ctx, question, n.seeker()).Text
	source, quoted, _ := strings.Cut(heard, "\n")
	isSource := func(m provider.Message) bool { return strings.Contains(strings.Join(recallable(m), "\n"), quoted) }
	switch {
	case source == fromView:
		p.count(inView)
	case n.in(quoted) && slices.ContainsFunc(haystack.Messages, isSource):
		p.count(recalled)
	default:
		p.fault(recallsFailed, fmt.Errorf("for %s the model said %.300q", n.key, heard))
	}
}

// seeker returns a model that searches for the key, recalls the message that has
// it, and quotes the chunk: never an excerpt or the list of matches. It reads the
// line from the view only if no evicted message has it.
func (n needle) seeker() provider.Model {
	searches := 0
	return func(view *provider.Request) provider.Reply {
		if chunk := view.Recalled(); chunk.ID != "" {
			return provider.Reply{Text: fromRecall + "\n" + chunk.Text}
		}
		for _, row := range view.Found() {
			if strings.Contains(row.Text, n.key) {
				return provider.Recall(view, row.ID, row.Number)
			}
		}
		// The second search is for a message that left to make room for the first answer.
		switch shown := n.in(view.Text()); {
		case searches == 0 && view.OffersRecall(), searches == 1 && !shown:
			searches++
			return provider.Search(view, n.key)
		case shown:
			return provider.Reply{Text: fromView}
		}
		return provider.Reply{Text: "It is not in view, and the search gave: " + view.Last().Text}
	}
}
