package session

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/session/catalog"
	"winnow/internal/wire"
)

const (
	maxChunkTokens = 16384
	minChunkTokens = 32
	// answerOverhead covers an answer's header line, its framing and the notices below.
	answerOverhead = 72

	lastNotice     = "[winnow: no more recalls this turn; now give your real reply]\n"
	inResultNotice = "[winnow: what you asked for is now at the end of the last tool result above]"
	mediaNotice    = "[the media of %s]"
)

// Recall answers a reply's recalls, adds the round to the view, and returns the answers.
// If the argument "last" is true, the model may not recall again in this request.
func (v *View) Recall(reply wire.Reply, last bool) ([]catalog.Answer, error) {
	round := StoredRound{After: len(v.h.Units), Mixed: !reply.Hidden(), Offer: v.Offer(), Line: reply.Line != "", TurnKeys: reply.Keys}
	for _, raw := range reply.Turn {
		element, err := v.request.Format.Split(raw, v.h.Encoding)
		if err != nil {
			return nil, fmt.Errorf("reading the model's recall: %w", err)
		}
		round.Turn, round.TurnTokens = append(round.Turn, raw), round.TurnTokens+element.Parts[0].Tokens
		round.Signed = round.Signed || element.Parts[0].Signed()
	}

	calls := reply.Recalls
	if round.Line {
		calls = []history.Call{{}}
	}
	refusal := v.answerTokens(ShownAnswer{Text: catalog.NoRoom().Text})
	room := v.budget() - v.floor() - round.TurnTokens - (len(calls)-1)*refusal
	evicted := catalog.Behind(v.replaced(), v.h, v.Plan)
	evicted.ChunkTokens = v.chunkTokens(room)
	// The answer to a search may use only a part of the free room, because a longer answer
	// could cause a compaction.
	evicted.SpareTokens = (v.ceiling() - v.Tokens) / (4 * len(calls))
	answers := make([]catalog.Answer, len(calls))
	for i, call := range calls {
		question := recall.FromCall(call)
		if round.Line {
			question, _ = recall.FromLine(reply.Line)
		}
		if i == 0 || room > refusal {
			answers[i] = evicted.Answer(question)
		}
		shown := v.present(answers[i], room, round.Line, last)
		if i > 0 && (answers[i].Text == "" || shown.Tokens > room) {
			answers[i] = catalog.NoRoom()
			shown = v.present(answers[i], room, round.Line, last)
		}
		shown.CallID, shown.Tool = call.ID, call.Name
		round.Answers, room = append(round.Answers, shown), room-shown.Tokens+refusal
	}

	round.Closes = last && !round.Mixed
	v.entry.Rounds, v.repeats = append(v.entry.Rounds, round), false
	if round.Answers[0].InResult && v.binds() {
		v.DropThinking() // the answer changes an earlier message
	}
	if !round.Mixed {
		v.closed = last
		v.makeRoom(1)
	}
	return answers, nil
}

// The method "replaced" returns the messages that a summary has replaced, whether the
// client or the provider made the summary. It asks the store at most once in a request.
func (v *View) replaced() []*history.Message {
	if v.earlier == nil {
		v.earlier = []*history.Message{}
		if v.settings.Replaced != nil {
			v.earlier = append(v.earlier, v.settings.Replaced(v.ctx)...)
		}
		for _, m := range v.h.Messages {
			if m.Ignored {
				v.earlier = append(v.earlier, m.Element.Parts[m.Part])
			}
		}
	}
	return v.earlier
}

// chunkTokens returns the size of a recalled chunk. The usual size is half of what
// remains of the budget after the head (the tools and the messages before the model's
// first turn). The size is rounded, so that chunks begin at the same places from turn to
// turn. A chunk is smaller only if the pinned messages and the newest unit leave too
// little room for the usual size.
func (v *View) chunkTokens(room int) int {
	if room < minChunkTokens+answerOverhead && v.Tokens > v.ceiling() {
		// The view is already over its budget, and even the smallest chunk would not fit.
		// Shrinking the chunk would gain nothing, so the chunk is made large enough to be
		// worth reading.
		return min(max(v.budget()/4, 8*minChunkTokens), maxChunkTokens)
	}
	if v.chunk == 0 {
		half := (v.budget() - v.h.Prefix(0).Tokens()) / 2
		v.chunk = min(max(half-half%(8*minChunkTokens), 4*minChunkTokens), maxChunkTokens)
		// Leave a margin, so that the same chunk size still fits if the model's next recall
		// call is longer.
		room -= room / 8
	}
	for v.chunk > minChunkTokens && v.chunk+answerOverhead > room {
		v.chunk = v.chunk * 3 / 4
	}
	return v.chunk
}

// The method "present" decides how an answer enters the prompt.
func (v *View) present(answer catalog.Answer, room int, byLine, last bool) ShownAnswer {
	shown := ShownAnswer{Text: answer.Text, Placeholder: answer.Placeholder}
	if byLine {
		// An answer with a placeholder but no single source covers several messages, and
		// any of them may be a tool result.
		quotesTools := answer.Source == nil && answer.Placeholder != "" || answer.Source != nil && answer.Source.Role == history.Tool
		shown.InResult = quotesTools && v.h.HasCalls
		if last {
			shown.Text = lastNotice + shown.Text
		}
	}
	shown.Tokens = v.answerTokens(shown)
	if answer.Chunk == 1 {
		source := answer.Source
		media := source.MediaTokens + wire.MessageFraming + v.h.Encoding.Count(fmt.Sprintf(mediaNotice, answer.ID))
		// Media are not stored with the round, so they can be shown only if the request
		// holds them.
		inRequest := len(source.Media) > 0 && slices.Contains(v.h.Messages, source)
		if inRequest && source.Role != history.Model && shown.Tokens+media <= room {
			shown.Media, shown.Tokens = strings.TrimPrefix(answer.ID, history.IDMark), shown.Tokens+media
		}
	}
	return shown
}

func (v *View) answerTokens(answer ShownAnswer) int {
	count := wire.MessageFraming + v.h.Encoding.Count(answer.Text)
	if answer.InResult {
		count += v.h.Encoding.Count(inResultNotice) + 4
	}
	return count
}
