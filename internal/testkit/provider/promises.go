package provider

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file holds every rule on what winnow may make of a history. The property
// tests and the sweep both judge by it.

// CheckBudget checks one of the upstream's requests against the budget and
// against the headers of the reply that the client got.
func CheckBudget(view *Request, original Prompt, budget int, reply Response) error {
	switch flagged := reply.Header.Get("X-Winnow-Over-Budget") != ""; {
	case reply.Number("X-Winnow-Tokens-In") <= budget && (flagged || !bytes.Equal(view.Body, view.Dialect.Encode(original))):
		return errors.New("a request within its budget was changed or flagged")
	case !flagged && view.Tokens() > budget:
		return fmt.Errorf("%d tokens were sent, and not flagged", view.Tokens())
	case flagged && SmallestView(view, original) <= budget:
		return fmt.Errorf("flagged with %d tokens, though a valid view fits", view.Tokens())
	}
	return nil
}

// CheckView checks that a view is the original's units in order, the newest
// among them, with the pins and the assistant's messages as they were.
func CheckView(view *Request, original Prompt) error {
	shown, history := withoutRecalls(view.Messages), original.Messages
	switch {
	case view.Extra != original.Extra || len(view.Tools) < len(original.Tools):
		return errors.New("a member outside the history has changed")
	case slices.ContainsFunc(original.Tools, func(name string) bool {
		return !bytes.Equal(encode(view.definition(name)), encode(original.definition(name)))
	}):
		return errors.New("a tool's definition has changed")
	case !slices.EqualFunc(operators(shown), operators(history), func(a, b Message) bool { return a.Text == b.Text }):
		return errors.New("the operator's messages have changed")
	case usersMeet(shown) && !usersMeet(history):
		return errors.New("two user messages meet, as none did before")
	}
	pinned := pins(history)
	shows := func(v, o int) bool {
		now, was := shown[v], history[o]
		if view.Dialect == (Messages{}) && now.Reasoning == "" {
			was.Reasoning = "" // the provider would refuse it after an edit
		}
		editable := was.Role != "assistant" && !pinned[o] && now.Role == was.Role && now.CallID == was.CallID
		return same(now, was) || editable && (strings.HasPrefix(now.Text, was.Text) || strings.HasPrefix(now.Text, "[§"))
	}
	kept, all := units(shown), units(history)
	for u, unit := range slices.Backward(all) {
		switch last := len(kept) - 1; {
		case (last > 0 || u == 0) && slices.EqualFunc(kept[last], unit, shows):
			kept = kept[:last]
		case u == 0 && last > 0:
			return fmt.Errorf("the history has no unit there that begins %.200v", shown[kept[last][0]])
		case u == len(all)-1:
			return errors.New("the newest unit is missing or changed")
		case u == 0 || slices.ContainsFunc(unit, func(i int) bool { return pinned[i] }):
			return fmt.Errorf("a pin in unit %d is missing or changed", u)
		}
	}
	return nil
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
	return a.Role == b.Role && a.Text == b.Text && a.CallID == b.CallID && a.Reasoning == b.Reasoning && slices.Equal(a.Calls, b.Calls)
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

// pins marks the head, the operator's messages and, where the agent calls tools,
// the person's latest run of messages.
func pins(messages []Message) []bool {
	pinned := each(messages, Message.fromOperator)
	for _, i := range units(messages)[0] {
		pinned[i] = true
	}
	callsTools := slices.ContainsFunc(messages, func(m Message) bool { return len(m.Calls) > 0 })
	found := false
	for i, m := range slices.Backward(messages) {
		person := callsTools && m.Role == "user" && m.Image == ""
		if found && !person {
			break
		}
		found, pinned[i] = person, pinned[i] || person
	}
	return pinned
}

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
		if !asks && !answerFollows && !hidden[m.CallID] && !strings.HasPrefix(m.Text, "[the media of") {
			rest = append(rest, m)
		}
		answerFollows = asks
	}
	return rest
}

// SmallestView returns at least the size of the smallest valid view: the pins,
// and the units that hold one and the newest, with their observations stubbed.
func SmallestView(view *Request, original Prompt) int {
	const framing, stub = 8, 64 // more than either takes
	messages, total := original.Messages, count(string(view.RawTools))+framing*len(view.Tools)
	pinned, all := pins(messages), units(messages)
	for _, m := range operators(messages) {
		total += m.tokens() + framing
	}
	for u, unit := range all {
		if u < len(all)-1 && !slices.ContainsFunc(unit, func(i int) bool { return pinned[i] }) {
			continue
		}
		for _, i := range unit {
			size := messages[i].tokens() + count(messages[i].Reasoning) + framing*(1+len(messages[i].Calls))
			if !pinned[i] && messages[i].Role != "assistant" {
				size = min(size, stub)
			}
			total += size
		}
	}
	return total
}
