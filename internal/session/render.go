package session

import (
	"fmt"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
	"winnow/internal/session/catalog"
	"winnow/internal/wire"
)

// Body returns the request for the upstream. The messages that are kept, and the parts
// of the body outside the messages, have exactly the bytes that the client sent.
func (v *View) Body() history.Body {
	r := renderer{View: v, format: v.request.Format, spliced: map[string]bool{}, lastResult: -1}
	if v.request.Preface != nil {
		r.add(v.request.Preface)
	}
	r.messages(0, v.h.Head)
	rounds := v.entry.Rounds
	for u := 0; u <= len(v.h.Units); u++ {
		var last [][]byte
		for ; len(rounds) > 0 && rounds[0].After == u && !rounds[0].Mixed; rounds = rounds[1:] {
			r.hidden(rounds[0])
			last = rounds[0].Last
		}
		switch {
		case u == len(v.h.Units):
		case len(rounds) > 0 && rounds[0].After == u:
			r.mixed(rounds[0], v.h.Units[u])
			rounds = rounds[1:]
		case last != nil:
			r.mixed(StoredRound{After: u, Turn: last}, v.h.Units[u])
		default:
			r.messages(v.h.Units[u].Start, v.h.Units[u].End)
		}
		clear(r.spliced)
	}
	prompt := wire.Prompt{Request: v.request, Parts: r.out, Departs: v.request.Continues && !v.repeats}
	if v.entry.Cut.Units > 0 {
		prompt.Still = v.h.End(v.entry.Cut.Units)
	}
	if v.Plan != nil {
		prompt.Stable = v.Plan.Stable
	}
	if v.Offer() == plan.ByTool && (!v.closed || v.keepsTools()) {
		prompt.RecallTools, prompt.NoCalls = true, v.closed
	}
	return r.format.Assemble(prompt)
}

type renderer struct {
	*View
	format wire.Format
	out    []wire.Part
	// The field "spliced" holds the provider's ids of the messages that hidden rounds have
	// added to the output.
	spliced map[string]bool
	// The field "at" is the index of the last history message that the renderer has
	// handled.
	at int
	// lastResult is the index, within the output, of the last tool result that can be
	// edited.
	lastResult int
}

func (r *renderer) messages(from, to int) {
	for i := from; i < to; i++ {
		r.at = i
		call, late := r.h.LateCall(i)
		if r.Plan.Fate(i).Action == plan.Drop && !late && r.pointers[i] == "" {
			// Most messages of a long history are dropped, and are skipped here without being
			// read.
			continue
		}
		m := r.h.Messages[i]
		raw := r.planned.apply(r.format, i, m, r.isBare(i))
		if note := r.pointers[i]; note != "" {
			raw = r.format.Append(raw, rawjson.String(note))
		}
		if late {
			raw = r.pair(call, i, raw)
		}
		if raw == nil || m.Role == history.Model && r.spliced[m.Rare().Key] {
			continue
		}
		if m.Role == history.Tool && !m.Frozen {
			r.lastResult = len(r.out)
		}
		r.out = append(r.out, wire.Part{Raw: raw, Of: m, At: i})
	}
}

// The method "pair" handles a late result, which is a tool result in a later unit than
// its call. The plan may drop one of the two and keep the other, but a valid view needs
// both. So the method puts back a dropped call, or a stub for a dropped result. It
// returns the result as the view shows it.
func (r *renderer) pair(call, result int, raw rawjson.Value) rawjson.Value {
	m, called := r.h.Messages[result], r.Plan.Fate(call).Action != plan.Drop
	switch {
	case raw != nil && !called:
		// The call is sent without its id. With the id, the provider would also demand the
		// reasoning that led to the call.
		r.add(rawjson.Value(r.h.Messages[call].Raw).Without("id"))
	case raw == nil && called && !m.Frozen:
		return r.format.Replace(m.Raw, rawjson.String(fmt.Sprintf("[%s removed, %d tokens]", r.h.ID(result), m.TextTokens)))
	}
	return raw
}

// add appends messages that the client did not send.
func (r *renderer) add(messages ...rawjson.Value) {
	for _, raw := range messages {
		r.out = append(r.out, wire.Part{Raw: raw, At: r.at})
	}
}

func (r *renderer) turn(round StoredRound) {
	for _, raw := range round.Turn {
		r.add(raw)
	}
	for _, key := range round.TurnKeys {
		r.spliced[key] = true
	}
}

func (r *renderer) hidden(round StoredRound) {
	r.turn(round)
	if round.Offer == plan.ByLine || round.Line {
		r.line(round.Answers[0])
		return
	}
	results, after := r.results(round)
	r.add(append(results, after...)...)
}

// The method "mixed" renders a turn in which the model both recalled and called the
// client's tools. The model's own turn replaces the client's copy, which lacks the
// recalls. All results follow in the order of their calls.
func (r *renderer) mixed(round StoredRound, unit history.Unit) {
	r.at = unit.Start + len(modelTurn(r.h, round.After)) - 1
	r.turn(round)
	results, after := r.results(round)
	first, end := r.at+1, r.at+1 // the client's results
	for end < unit.End && r.h.Messages[end].Role == history.Tool {
		end++
	}
	for _, m := range r.readTurn(round.Turn) {
		for _, call := range m.Calls {
			if recall.IsTool(call.Name) && len(results) > 0 {
				r.add(results[0])
				results = results[1:]
			} else if first < end {
				r.messages(first, first+1)
				first++
			}
		}
	}
	r.messages(first, end)
	r.add(append(results, after...)...)
	r.messages(end, unit.End)
}

// The method "results" returns a round's answers as tool results. Recalled media keep the
// role of their original message. So a tool's media go in the tool result. Other media go
// in a user message, which is returned separately and must follow the results.
func (r *renderer) results(round StoredRound) (results, after []rawjson.Value) {
	for _, answer := range round.Answers {
		result := r.format.Result(history.Call{ID: answer.CallID, Name: answer.Tool}, rawjson.String(answer.Text))
		switch source := r.mediaOf(answer); {
		case source == nil:
		case source.Role == history.Tool:
			result = r.format.Show(result, source.Media)
		default:
			notice := rawjson.String(fmt.Sprintf(mediaNotice, history.IDMark+answer.Media))
			if after == nil {
				after = []rawjson.Value{r.format.Say(history.User, notice)}
			} else {
				after[0] = r.format.Append(after[0], notice)
			}
			after[0] = r.format.Show(after[0], source.Media)
		}
		results = append(results, result)
	}
	return results, after
}

// The method "line" renders the answer to a one-line recall as a user message. A tool's
// text must not appear in a user message, so such text is appended to the view's last
// tool result. If the view has no tool result that can be edited, the model gets an error
// in place of the text.
func (r *renderer) line(answer ShownAnswer) {
	said, holder := answer.Text, len(r.out)
	switch {
	case answer.InResult && r.lastResult < 0:
		said, answer.Media = "[error: tool output cannot be shown here; run the tool again]", ""
	case answer.InResult:
		said, holder = inResultNotice, r.lastResult
		r.out[holder].Raw = r.format.Append(r.out[holder].Raw, rawjson.String("\n\n"+answer.Text))
	}
	r.add(r.format.Say(history.User, rawjson.String(said)))
	if source := r.mediaOf(answer); source != nil {
		r.out[holder].Raw = r.format.Show(r.out[holder].Raw, source.Media)
	}
}

func (v *View) mediaOf(answer ShownAnswer) *history.Message {
	if answer.Media != "" {
		if i := catalog.Find(v.h, answer.Media); i >= 0 {
			return v.h.Messages[i]
		}
	}
	return nil
}
