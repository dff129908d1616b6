package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const system, user, assistant, tool = "system", "user", "assistant", "tool"

// checkValid checks what a provider would: each call has its result before
// anything else is said, and no roles meet that do not meet in the original.
func checkValid(view, original []*entry) error {
	allowed := map[[2]string]bool{{user, assistant}: true, {assistant, user}: true, {assistant, tool}: true, {tool, assistant}: true}
	for i := 1; i < len(original); i++ {
		allowed[[2]string{original[i-1].role, original[i].role}] = true
	}
	var open []string
	for i, e := range view {
		if i > 0 && !allowed[[2]string{view[i-1].role, e.role}] {
			return fmt.Errorf("entry %d: %s follows %s", i, e.role, view[i-1].role)
		}
		if e.role == tool {
			at := slices.Index(open, e.answers)
			if at < 0 {
				return fmt.Errorf("entry %d answers %q, which is no open call", i, e.answers)
			}
			open = slices.Delete(open, at, at+1)
		} else if len(open) > 0 && !continuesTurn(view, i) {
			return fmt.Errorf("entry %d comes before the result of %q", i, open[0])
		}
		for _, c := range e.calls {
			open = append(open, c.id)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the call %q has no result", open[0])
	}
	return nil
}

func continuesTurn(entries []*entry, i int) bool {
	return i > 0 && entries[i].piece && entries[i].role == assistant && entries[i-1].role == assistant
}

// units returns the indexes of the entries in each unit, less the system's.
// The first is the head.
func units(entries []*entry) [][]int {
	all := [][]int{nil}
	for i, e := range entries {
		if e.role == assistant && !continuesTurn(entries, i) {
			all = append(all, nil)
		}
		if e.role != system {
			all[len(all)-1] = append(all[len(all)-1], i)
		}
	}
	return all
}

// pins marks the head, the system's messages and, where the agent calls tools,
// the user's latest run of messages.
func pins(entries []*entry) []bool {
	pinned := make([]bool, len(entries))
	head := len(entries)
	for i, e := range slices.Backward(entries) {
		if pinned[i] = e.role == system; e.role == assistant {
			head = i
		}
	}
	for i := range head {
		pinned[i] = true
	}
	if slices.ContainsFunc(entries, func(e *entry) bool { return len(e.calls) > 0 }) {
		i := len(entries) - 1
		for i >= 0 && entries[i].role != user {
			i--
		}
		for ; i >= 0 && entries[i].role == user; i-- {
			pinned[i] = true
		}
	}
	return pinned
}

// recalls reports whether an entry is the scripted model's own recall.
func (e *entry) recalls() bool {
	return e.role == assistant && (len(e.calls) > 0 && strings.HasPrefix(e.calls[0].name, "_recall") || strings.HasPrefix(e.text, "_recall"))
}

// withoutRecalls removes the hidden rounds: each is a question and its answer.
func withoutRecalls(view []*entry) []*entry {
	var rest []*entry
	for i := 0; i < len(view); i++ {
		if view[i].recalls() {
			i++
		} else {
			rest = append(rest, view[i])
		}
	}
	return rest
}

// checkFaithful checks that a view is the original's units in order, the newest
// among them, with the pins and the assistant's messages as they were.
func checkFaithful(view, original []*entry, ids []string) error {
	view = withoutRecalls(view)
	onlySystem := func(entries []*entry) []*entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.role != system })
	}
	if !slices.Equal(onlySystem(view), onlySystem(original)) {
		return errors.New("the system messages have changed")
	}
	pinned := pins(original)
	shows := func(v, o int) bool {
		shown, was := view[v], original[o]
		editable := was.role != assistant && !pinned[o] && shown.role == was.role && shown.answers == was.answers
		return shown == was || editable && (strings.Contains(shown.text, ids[o]) || strings.HasPrefix(shown.text, was.text))
	}
	kept := units(view)
	all := units(original)
	for u, unit := range slices.Backward(all) {
		switch last := len(kept) - 1; {
		case (last > 0 || u == 0) && slices.EqualFunc(kept[last], unit, shows):
			kept = kept[:last]
		case u == 0 && last > 0:
			return fmt.Errorf("entry %d begins a unit that the history does not have there", kept[last][0])
		case u == len(all)-1:
			return errors.New("the newest unit is missing or changed")
		case u == 0 || slices.ContainsFunc(unit, func(i int) bool { return pinned[i] }):
			return fmt.Errorf("a pin in unit %d is missing or changed", u)
		}
	}
	return nil
}

// checkFields checks that only the tools differ, and those only by growing.
func checkFields(view, original map[string]string) error {
	view = maps.Clone(view)
	if strings.HasPrefix(view["tools"], strings.TrimSuffix(original["tools"], "]")) && original["tools"] != "" {
		view["tools"] = original["tools"]
	}
	if !maps.Equal(view, original) {
		return errors.New("a member of the request outside its history has changed")
	}
	return nil
}

// stubAllowance is more than a stub without a preview takes.
const stubAllowance = 64

// smallestView returns at least the size of the smallest valid view: the units
// that hold a pin, and the newest, with their other observations stubbed.
func smallestView(original prompt) int {
	pinned, total := pins(original.entries), original.fixed
	all := units(original.entries)
	for i, e := range original.entries {
		if pinned[i] {
			total += e.tokens
		}
	}
	for u, unit := range all {
		if u < len(all)-1 && !slices.ContainsFunc(unit, func(i int) bool { return pinned[i] }) {
			continue
		}
		for _, i := range unit {
			if e := original.entries[i]; !pinned[i] && e.role == assistant {
				total += e.tokens
			} else if !pinned[i] {
				total += min(e.tokens, stubAllowance)
			}
		}
	}
	return total
}
