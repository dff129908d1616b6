package policy

import (
	"fmt"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

const (
	inlineBytes     = 500 // shorter observations are never given a preview
	previewTokens   = 40  // of a stub's head, and of its tail
	maxNoticeTokens = 56  // an upper bound on a notice, for the ledger
	gapMark         = "\n[…]\n"
)

type stubKey struct {
	message int
	form    form
}

func stubbable(h *history.History, i int) bool {
	return h.Observation(i) && !h.Messages[i].Frozen && !h.Messages[i].Pinned
}

// framing returns the tokens that a message keeps when its content is replaced.
func framing(m *history.Message) int { return m.Tokens - m.TextTokens - m.MediaTokens }

// stub returns an observation's fate in a unit that is bare or stubbed.
func (d *draft) stub(i int, in form) plan.Fate {
	key := stubKey{i, in}
	fate, made := d.stubs[key]
	if made {
		return fate
	}
	switch m := d.h.Messages[i]; {
	case in == bare:
		fate = d.preview(i, 0)
	case len(m.Text) <= inlineBytes && len(m.Media) == 0:
		fate = plan.Fate{Tokens: m.Tokens}
	default:
		fate = d.preview(i, previewTokens)
	}
	d.stubs[key] = fate
	return fate
}

// cutTo returns as much of an observation's head and tail as fits in limit
// tokens, and at least its notice.
func (d *draft) cutTo(i, limit int) plan.Fate {
	if tokens := d.h.Messages[i].Tokens; tokens <= limit {
		return plan.Fate{Tokens: tokens}
	}
	least := d.stub(i, bare)
	for each := (limit - least.Tokens - 12) / 2; each > 0; each -= 4 + each/16 {
		if fate := d.preview(i, each); fate.Tokens <= limit {
			return fate
		}
	}
	return least
}

// preview returns a notice followed by a head and a tail of each tokens, or the
// whole message if that is no longer.
func (d *draft) preview(i, each int) plan.Fate {
	m, encoding := d.h.Messages[i], d.h.Encoding
	text := d.notice(i, each > 0 && m.Text != "")
	if head := encoding.Head(m.Text, each); head == m.Text && head != "" {
		text += "\n" + head // only its media go
	} else if head != "" {
		text += "\n" + head + gapMark + encoding.Tail(m.Text[len(head):], each)
	}
	if tokens := framing(m) + encoding.Count(text); tokens < m.Tokens {
		return plan.Fate{Action: plan.Stub, Text: text, Tokens: tokens}
	}
	return plan.Fate{Tokens: m.Tokens}
}

// notice comes first in a stub, so that a model never takes the rest for the whole.
func (d *draft) notice(i int, shortened bool) string {
	m, id := d.h.Messages[i], d.h.ID(i)
	size, what, how := fmt.Sprintf("%d tokens", m.TextTokens), "removed", ""
	if len(m.Media) > 0 {
		size += " and media"
	}
	if shortened {
		what = "shortened"
	}
	switch d.terms.Offer {
	case plan.ByTool:
		how = "; call _recall for the full text"
	case plan.ByLine:
		how = "; to read it, reply with only: _recall " + id
	case plan.NoRecall:
	}
	return fmt.Sprintf("[%s %s, %s%s]", id, what, size, how)
}
