package policy

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

const (
	// A message of up to inlineBytes stays whole in a stubbed unit.
	inlineBytes = 500
	// shortMessage is the size, in tokens, of a message of a few sentences. Several rules use
	// it as their threshold for a small amount of text.
	shortMessage = 80
	// A stub shows the first previewTokens tokens of the message, and the last previewTokens
	// tokens.
	previewTokens = 40
	// maxNoticeTokens is the most tokens in a stub's first line: see [draft.notice].
	maxNoticeTokens = 56
	gapMark         = "\n[…]\n"
)

type stubKey struct {
	message int
	form    form
}

// editable reports whether a message may be stubbed or given a note.
func editable(m *history.Message) bool { return m.Role != history.Model && !m.Frozen && !m.Pinned }

// framing returns the tokens that a message keeps when its content is replaced.
func framing(m *history.Message) int { return m.Tokens - m.TextTokens - m.MediaTokens }

// mediaKept returns how many images and files a compaction leaves, given the most that a
// view may hold.
func mediaKept(most int) int { return (most + 1) / 2 }

// findOldMedia marks the messages whose images and files a compaction leaves out. The media
// of the person's current request are kept first. Next come the media of the other messages,
// newest first.
func (d *draft) findOldMedia() {
	most, held := d.terms.MaxMedia, 0
	if most == 0 {
		return
	}
	d.oldMedia = map[int]bool{}
	start, end := d.span(d.request)
	newest, _ := d.span(d.newest())
	for _, inRequest := range []bool{true, false} {
		for i, m := range slices.Backward(d.h.Messages) {
			if len(m.Media) == 0 || inRequest != (i >= start && i < end && d.voices[i] == personVoice) {
				continue
			}
			if held += len(m.Media); held > most || held > mediaKept(most) && i < newest && !inRequest {
				d.oldMedia[i] = true
			}
		}
	}
}

func (d *draft) losesMedia(i int) bool { return d.oldMedia[i] && editable(d.h.Messages[i]) }

// inFull returns the most that a view may hold of a message.
func (d *draft) inFull(i int) plan.Fate {
	if d.losesMedia(i) {
		return d.stubWith(i, d.h.Messages[i].Text())
	}
	return plan.Fate{Tokens: d.h.Messages[i].Tokens}
}

// stub returns a message's fate in a unit that is bare or stubbed.
func (d *draft) stub(i int, in form) plan.Fate {
	key := stubKey{i, in}
	fate, made := d.stubs[key]
	if made {
		return fate
	}
	switch m := d.h.Messages[i]; {
	case in == bare:
		fate = d.stubWith(i, "")
	case m.TextTokens <= inlineBytes && len(m.Text()) <= inlineBytes && len(m.Media) == 0:
		fate = plan.Fate{Tokens: m.Tokens}
	default:
		fate = d.preview(i, previewTokens)
	}
	d.stubs[key] = fate
	return fate
}

// cutTo returns a stub with as much of a message's head and tail as fits in limit tokens.
// The stub always has its first line, with the id, even if that line exceeds the limit.
func (d *draft) cutTo(i, limit int) plan.Fate {
	if full := d.inFull(i); full.Tokens <= limit || !editable(d.h.Messages[i]) {
		return full
	}
	least := d.stub(i, bare)
	for each := (limit - least.Tokens - 12) / 2; each > 0; each -= 4 + each/16 {
		if fate := d.preview(i, each); fate.Tokens <= limit {
			return fate
		}
	}
	return least
}

// preview returns a stub with the head and the tail of message i. The last argument is the
// most tokens for either part. Both parts are trimmed to whole lines if that loses little.
func (d *draft) preview(i, each int) plan.Fate {
	text := d.h.Messages[i].Text()
	head := d.h.Encoding.Head(text, each)
	if head == text || head == "" {
		// The stub has either the whole text or none of it, so there is no tail to add.
		return d.stubWith(i, head)
	}
	tail := d.h.Encoding.Tail(text[len(head):], each)
	if end := strings.LastIndexByte(head, '\n'); end > len(head)/2 {
		head = head[:end]
	}
	if start := strings.IndexByte(tail, '\n'); start < len(tail)/2 {
		tail = tail[start+1:]
	}
	return d.stubWith(i, head+gapMark+tail)
}

// passage returns a stub that keeps one part of a message.
func (d *draft) passage(i int, part string) plan.Fate {
	text := strings.TrimSpace(d.h.Messages[i].Text())
	shown := part
	if !strings.HasPrefix(text, part) {
		shown = gapMark[1:] + shown
	}
	if !strings.HasSuffix(text, part) {
		shown += gapMark
	}
	return d.stubWith(i, shown)
}

// stubWith returns a stub that shows the given text after its first line. If the stub would
// not be shorter than the message, it returns the whole message instead.
func (d *draft) stubWith(i int, text string) plan.Fate {
	m, stub := d.h.Messages[i], d.notice(i, text != "")
	if text != "" {
		stub += "\n" + text
	}
	if tokens := framing(m) + d.h.Encoding.Count(stub); tokens < m.Tokens || d.losesMedia(i) {
		return plan.Fate{Action: plan.Stub, Text: stub, Tokens: tokens}
	}
	return plan.Fate{Tokens: m.Tokens}
}

// notice returns a stub's first line, which gives the message's id and size. The line
// comes first so that the model never mistakes the stub for the whole message. Despite its
// name, this method has nothing to do with the notices that clients send.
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
