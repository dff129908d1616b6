package provider

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file holds every rule on what winnow may make of a history. The property
// tests and the sweep both judge by it.

// CheckBudget checks one of the upstream's requests against the budget and
// against the headers of the reply that the client got.
func CheckBudget(view *Request, original Prompt, budget int, reply Response) error {
	changed := reply.Header.Get("X-Winnow-Over-Budget") != "" || !bytes.Equal(view.Body, view.Dialect.Encode(original))
	if changed && reply.Number("X-Winnow-Tokens-In") <= budget {
		return errors.New("a request within its budget was changed or flagged")
	}
	return CheckLimit(view, original, budget, reply)
}

// CheckLimit is [CheckBudget] for automatic mode, which also compacts below its limit.
func CheckLimit(view *Request, original Prompt, budget int, reply Response) error {
	switch flagged := reply.Header.Get("X-Winnow-Over-Budget") != ""; {
	case !flagged && view.Tokens() > budget:
		return fmt.Errorf("%d tokens were sent, and not flagged", view.Tokens())
	case flagged && SmallestView(view, original) <= budget:
		return fmt.Errorf("flagged with %d tokens, though a valid view fits", view.Tokens())
	}
	return nil
}

// CheckView checks that a view is the original's units in order, the newest
// among them, with the system prompt and the assistant's messages as they were,
// and that it says so if anything is missing.
func CheckView(view *Request, original Prompt) error {
	shown, history := withoutRecalls(view.Messages), original.Messages
	switch {
	case view.Extra != original.Extra || len(view.Tools) < len(original.Tools):
		return errors.New("a member outside the history has changed")
	case slices.ContainsFunc(original.Tools, func(name string) bool {
		return !bytes.Equal(encode(view.definition(name)), encode(original.definition(name)))
	}):
		return errors.New("a tool's definition has changed")
	case usersMeet(shown) && !usersMeet(history):
		return errors.New("two user messages meet, as none did before")
	case len(shown) < len(history) && !strings.Contains(view.Text(), "[winnow: "):
		return errors.New("messages are missing, and nothing says so")
	}
	return cmp.Or(checkOperators(shown, history), checkUnits(shown, history, view), checkRequest(shown, history))
}

// isEdited reports whether a message is another with a note, or a stub.
func isEdited(now, was Message) bool {
	return was.Role != "assistant" && now.Role == was.Role && now.CallID == was.CallID &&
		(strings.HasPrefix(now.Text, was.Text) || strings.HasPrefix(now.Text, "[§"))
}

// checkOperators checks that those of the head are as they were, and that the
// later ones are the history's, in order.
func checkOperators(shown, history []Message) error {
	inHead := len(operators(history[:len(history)-len(afterHead(history))]))
	rest := operators(history)
	for n, now := range operators(shown) {
		at := slices.IndexFunc(rest, func(was Message) bool {
			return now.Text == was.Text || n >= inHead && strings.HasPrefix(now.Text, "[§")
		})
		if at < 0 || at > 0 && n < inHead {
			return errors.New("the operator's messages have changed")
		}
		rest = rest[at+1:]
	}
	if len(operators(shown)) < inHead {
		return errors.New("the system prompt is missing")
	}
	return nil
}

func afterHead(messages []Message) []Message {
	if at := slices.IndexFunc(messages, func(m Message) bool { return m.Role == "assistant" }); at >= 0 {
		return messages[at:]
	}
	return nil
}

func checkUnits(shown, history []Message, view *Request) error {
	// Of a unit's messages, only a client's tagged reminder may be missing.
	shows := func(now, unit []int) bool {
		for _, o := range unit {
			was := history[o]
			if len(now) > 0 && (IsMessages(view.Dialect) || was.Signature != "") && shown[now[0]].Reasoning == "" {
				was.Reasoning = "" // the provider would refuse or drop it after an edit
			}
			if len(now) > 0 && view.signsThoughts() && strings.HasSuffix(was.Reasoning, shown[now[0]].Reasoning) {
				was.Reasoning = shown[now[0]].Reasoning // the client's copy also has the thoughts of hidden rounds
			}
			if len(now) > 0 && (same(shown[now[0]], was) || isEdited(shown[now[0]], was)) {
				now = now[1:]
			} else if was.Role != "user" || !strings.HasPrefix(was.Text, "<") {
				return false
			}
		}
		return len(now) == 0
	}
	kept, all := units(shown), units(history)
	for u, unit := range slices.Backward(all) {
		switch last := len(kept) - 1; {
		case (last > 0 || u == 0) && shows(kept[last], unit):
			kept = kept[:last]
		case u == 0 && last > 0:
			return fmt.Errorf("the history has no unit there that begins %.200v", shown[kept[last][0]])
		case u == 0:
			return errors.New("the head is missing or changed")
		case u == len(all)-1 && (len(history[unit[0]].Calls) > 0 || !strings.Contains(shown[len(shown)-1].Text, "the next user message")):
			return errors.New("the newest unit is missing or changed")
		}
	}
	return nil
}

// checkRequest checks that the person's latest words stand in a user message,
// where the agent calls tools. Only a long one may be a stub.
func checkRequest(shown, history []Message) error {
	const long = 300 // bytes
	at := request(history)
	if at < 0 || len(history[at].Text) > long ||
		slices.ContainsFunc(shown, func(m Message) bool { return m.Role == "user" && strings.Contains(m.Text, history[at].Text) }) {
		return nil
	}
	return fmt.Errorf("the request %.80q is missing", history[at].Text)
}

// request returns the person's latest message, or -1 if there are no calls by
// which to tell it from a program's.
func request(messages []Message) int {
	callsTools := slices.ContainsFunc(messages, func(m Message) bool { return len(m.Calls) > 0 })
	for i, m := range slices.Backward(messages) {
		if callsTools && m.Role == "user" && m.Image == "" && !strings.HasPrefix(m.Text, "<") && !strings.HasPrefix(m.Text, "[") {
			return i
		}
	}
	return -1
}

// CheckStubs checks that a result's stub names that result, given each text's id.
func CheckStubs(view *Request, original Prompt, ids map[string]string) error {
	for _, m := range withoutRecalls(view.Messages) {
		names := func(was Message) bool {
			return was.CallID == m.CallID && (was.Text == m.Text || strings.HasPrefix(m.Text, "["+ids[was.Text]))
		}
		if m.Role == "tool" && strings.HasPrefix(m.Text, "[§") && !slices.ContainsFunc(original.Messages, names) {
			return fmt.Errorf("the stub %.80q has the id of another message", m.Text)
		}
	}
	return nil
}

func same(a, b Message) bool {
	return a.Role == b.Role && a.Text == b.Text && a.CallID == b.CallID && a.Reasoning == b.Reasoning && slices.Equal(Unsigned(a.Calls), Unsigned(b.Calls))
}

func operators(messages []Message) []Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return !m.fromOperator() })
}

func usersMeet(messages []Message) bool {
	return strings.Contains(strings.Join(each(messages, func(m Message) string { return m.Role }), " "), "user user")
}

// units returns the indexes of the messages in each unit, less the operator's.
// The first is the head.
func units(messages []Message) [][]int {
	all := [][]int{nil}
	for i, m := range messages {
		if m.Role == "assistant" {
			all = append(all, nil)
		}
		if !m.fromOperator() {
			all[len(all)-1] = append(all[len(all)-1], i)
		}
	}
	return all
}

var mediaNotices = regexp.MustCompile(`^(\[the media of §[0-9a-f]+]\n?)+`)

// withoutRecalls removes the hidden rounds, and hidden calls with their results.
func withoutRecalls(view []Message) (rest []Message) {
	hidden, answerFollows := map[string]bool{}, false
	for _, m := range view {
		calls := len(m.Calls)
		m.Calls = slices.DeleteFunc(slices.Clone(m.Calls), func(call Call) bool {
			hidden[call.ID] = strings.HasPrefix(call.Name, "_recall")
			return hidden[call.ID]
		})
		asks := m.Role == "assistant" && len(m.Calls) == 0 && (calls > 0 || strings.HasPrefix(m.Text, "_recall"))
		notices := mediaNotices.FindString(m.Text) // in Messages, the user's own words may follow them
		m.Text = m.Text[len(notices):]
		if !asks && !answerFollows && !hidden[m.CallID] && (notices == "" || m.Text != "") {
			rest = append(rest, m)
		}
		answerFollows = asks
	}
	return rest
}

// SmallestView returns at least the size of the smallest valid view: the system
// prompt, a notice, and the head, the request's unit and the newest, with all but
// the assistant's messages stubbed.
func SmallestView(view *Request, original Prompt) int {
	const framing, stub, notice = 8, 64, 100 // more than any takes
	messages, total := original.Messages, notice+count(string(view.RawTools))+framing*len(view.Tools)
	for _, m := range operators(messages[:len(messages)-len(afterHead(messages))]) {
		total += m.tokens() + framing
	}
	all := units(messages)
	for u, unit := range all {
		if u > 0 && u < len(all)-1 && !slices.Contains(unit, request(messages)) {
			continue
		}
		for _, i := range unit {
			size := messages[i].tokens() + count(messages[i].Reasoning) + framing*(1+len(messages[i].Calls))
			if messages[i].Role != "assistant" {
				size = min(size, stub)
			}
			total += size
		}
	}
	return total
}

// MostKept returns at least what a compaction leaves at a fill and a small budget, beside the newest
// unit. The user's messages may come on top of the fill.
func MostKept(view *Request, original Prompt, budget int, fill float64) int {
	sure := SmallestView(view, original)
	for _, m := range original.Messages {
		if m.Role == "user" && m.Image == "" && !strings.HasPrefix(m.Text, "TOOL") {
			sure += m.tokens()
		}
	}
	return sure + int(fill*float64(budget-sure))
}
