package replay

import (
	"slices"
	"strings"

	"winnow/internal/history"
)

// A prompt is what the upstream was sent at a compaction, read back from the
// body. Until the next one, each step only adds the run's messages to it.
type prompt struct {
	script *script
	sent   []*history.Message
	covers int // how many of the run's messages sent stands for
	fixed  int // tokens beside the messages

	text string          // of sent, once it has been searched
	held map[string]bool // what has been looked for in it

	reading *reading // of the story, once it has been measured
}

// messages returns what the upstream reads at a step.
func (p *prompt) messages(at step) []*history.Message {
	return slices.Concat(p.sent, p.script.History.Messages[p.covers:at.messages])
}

func (p *prompt) keeps(n need, at step) bool {
	if n.source >= p.covers {
		return true
	}
	if p.held == nil {
		p.text, p.held = strings.Join(readable(p.sent), "\n"), map[string]bool{}
	}
	held, known := p.held[n.text]
	if !known {
		held = strings.Contains(p.text, n.text)
		p.held[n.text] = held
	}
	return held || holds(p.script.texts[p.covers:at.messages], n.text)
}

// cached returns how many of the tokens that p sends at a step begin what
// another prompt sent at the step before.
func (p *prompt) cached(tokens int, at step, previous *prompt, before step) int {
	old, same := previous.messages(before), true
	for i, m := range p.messages(at) {
		same = same && i < len(old) && m.Sum == old[i].Sum
		if !same {
			tokens -= m.Tokens
		}
	}
	return tokens
}

func readable(messages []*history.Message) []string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = m.Readable()
	}
	return texts
}
