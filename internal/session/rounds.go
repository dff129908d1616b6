package session

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// modelTurn returns the model's messages that begin a unit.
func modelTurn(h *history.History, unit int) []*history.Message {
	messages := h.Messages[h.Units[unit].Start:h.Units[unit].End]
	if end := slices.IndexFunc(messages, func(m *history.Message) bool { return m.Role != history.Model }); end >= 0 {
		return messages[:end]
	}
	return messages
}

// continues reports whether the history contains the reply that the client got after the
// given round.
func (v *View) continues(round StoredRound) bool {
	return round.After < len(v.h.Units) && round.Offer == v.request.Offer && isReply(modelTurn(v.h, round.After), round.Reply, round.ReplyKeys)
}

// isReply reports whether a turn is the client's copy of the reply that has the
// given fingerprint and keys.
func isReply(turn []*history.Message, reply string, keys []string) bool {
	var text string
	var calls []history.Call
	for _, m := range turn {
		if m.Rare().Key != "" && slices.Contains(keys, m.Rare().Key) {
			return true // the client may send only a reference to the reply
		}
		calls = append(calls, m.Calls...)
		if !m.Frozen {
			text += m.Text()
		}
	}
	if reply == fingerprint(text, calls) {
		return true
	}
	// If the provider sent a call without an id, the client may have made up an id for it.
	for i := range calls {
		calls[i].ID = ""
	}
	return reply == fingerprint(text, calls)
}

// fingerprint hashes the parts of a reply that clients send back unchanged: the ids and
// names of its calls or, if it has no calls, its text without white space.
func fingerprint(text string, calls []history.Call) string {
	words := strings.Fields(text)
	if len(calls) > 0 {
		words = nil
		for _, call := range calls {
			words = append(words, call.ID, " ", call.Name, " ")
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(words, "")))
	return hex.EncodeToString(sum[:12])
}

// readTurn parses a turn that the model made. A message that cannot be parsed is left
// out.
func (v *View) readTurn(turn [][]byte) []*history.Message {
	var messages []*history.Message
	for _, raw := range turn {
		if element, err := v.request.Format.Split(raw, v.h.Encoding); err == nil {
			messages = append(messages, element.Parts...)
		}
	}
	return messages
}

// Conclude ties this request's rounds to the reply that the client got, so that the next
// request can recognise them. The argument "text" is the text of all the rounds together.
func (v *View) Conclude(text string, last wire.Reply) {
	v.reply = fingerprint(text, last.Calls)
	var round *StoredRound
	merged := text != last.Text // the client's copy of the reply also holds output of earlier rounds
	for i := range v.entry.Rounds {
		if v.entry.Rounds[i].After == len(v.h.Units) {
			round = &v.entry.Rounds[i]
			round.Reply, round.ReplyKeys = v.reply, last.Keys
			merged = merged || slices.ContainsFunc(v.readTurn(round.Turn), func(m *history.Message) bool {
				return !m.Frozen && (m.ReasoningTokens > 0 || m.Signed() || len(m.Media) > 0)
			})
		}
	}
	if round == nil {
		return
	}
	for _, raw := range last.Turn {
		for _, m := range v.readTurn([][]byte{raw}) {
			round.Echoed = round.Echoed || m.Signed()
			if merged && !round.Mixed {
				round.Last, round.LastTokens = append(round.Last, m.Raw), round.LastTokens+m.Tokens
				round.Signed = round.Signed || m.Signed()
			}
		}
	}
}

// Unread returns the answers to recalls that the model has not seen yet. If the model
// both recalled and called the client's tools, it gets those answers in the next
// request, together with the client's tool results.
func (v *View) Unread() []ShownAnswer {
	if last := len(v.entry.Rounds) - 1; last >= 0 && v.entry.Rounds[last].Mixed && v.entry.Rounds[last].After == len(v.h.Units) {
		return v.entry.Rounds[last].Answers
	}
	return nil
}

func (v *View) extra(round StoredRound) plan.Extra {
	extra := plan.Extra{After: round.After, Mixed: round.Mixed, Tokens: round.TurnTokens}
	for _, answer := range round.Answers {
		extra.Tokens += answer.Tokens
	}
	if (round.Mixed || round.Last != nil) && round.After < len(v.h.Units) {
		extra.Tokens += round.LastTokens
		for i := range modelTurn(v.h, round.After) {
			// The view shows the round's turn in place of the client's copy.
			extra.Tokens -= v.message(v.h.Units[round.After].Start + i).Tokens
		}
	}
	return extra
}

func (v *View) live(round StoredRound) bool {
	return v.extra(round).Survives(plan.Cut{Units: len(v.h.Units)})
}

// liveTokens returns the size of the rounds that would stay in the view if winnow
// compacted now.
func (v *View) liveTokens() int {
	total := 0
	for _, round := range v.entry.Rounds {
		if v.live(round) {
			total += v.extra(round).Tokens
		}
	}
	return max(total, 0)
}

// requestTokens returns the room that is reserved for the person's latest message. If
// recalled text displaced that message, the model would not know why it had recalled.
func (v *View) requestTokens() int {
	// If the messages around the person's message are evicted, the view has text that says
	// so. The constant below is about the size of that text in tokens.
	const notices = 100
	for i, m := range slices.Backward(v.h.Messages) {
		if v.h.HasCalls && v.h.Person(i) {
			return min(m.Tokens+notices, v.budget()/6)
		}
	}
	return 0
}

// floor returns the size of the smallest useful view, not counting hidden rounds.
func (v *View) floor() int {
	terms := v.terms()
	terms.Budget = v.budget()
	if smallest := v.plan(terms, plan.Cut{Units: len(v.h.Units), Reserve: terms.Budget}).plan; smallest != nil {
		return smallest.Tokens + v.requestTokens()
	}
	if v.binds() {
		return v.h.Tokens() - v.h.Totals().Thinking
	}
	return v.h.Tokens()
}

// makeRoom brings a view with hidden rounds back within its budget, by a compaction.
// First it drops the rounds of earlier turns, which no compaction keeps. Next it
// replaces older answers with their placeholders. If the remaining rounds would still
// not fit beside the smallest view, it drops the oldest of them. Finally it compacts the
// history to fit around the rounds that are left.
//
// The argument "keep" is how many of the newest rounds must be neither shortened nor
// dropped.
func (v *View) makeRoom(keep int) {
	if v.count(); v.Tokens <= v.ceiling() {
		return
	}
	v.voidRounds()
	room := v.budget() - v.floor()
	v.entry.Rounds = slices.DeleteFunc(v.entry.Rounds, func(r StoredRound) bool { return !v.live(r) })
	v.shrinkUntil(room/2, 1)
	v.shrinkUntil(room, keep)
	for v.liveTokens() > room && len(v.entry.Rounds) > keep {
		v.entry.Rounds = v.entry.Rounds[1:]
	}
	v.compact(plan.ForRecall, 0)
}

// shrinkUntil replaces answers with their placeholders, oldest first, until the rounds'
// tokens are within the given limit. The argument "spared" is how many of the newest
// rounds must stay unchanged.
func (v *View) shrinkUntil(limit, spared int) {
	excess := v.liveTokens() - limit
	for _, round := range v.entry.Rounds[:max(len(v.entry.Rounds)-spared, 0)] {
		for i, answer := range round.Answers {
			if excess <= 0 || answer.Placeholder == "" {
				continue
			}
			short := ShownAnswer{CallID: answer.CallID, Tool: answer.Tool, Text: answer.Placeholder}
			if short.Tokens = v.answerTokens(short); short.Tokens < answer.Tokens {
				round.Answers[i], excess = short, excess-answer.Tokens+short.Tokens
			}
		}
	}
}

func cloneRounds(rounds []StoredRound) []StoredRound {
	rounds = slices.Clone(rounds)
	for i := range rounds {
		rounds[i].Answers = slices.Clone(rounds[i].Answers)
	}
	return rounds
}
