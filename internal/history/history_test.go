package history

import (
	"slices"
	"strings"
	"testing"
)

// build makes a history from letters: s system, u user, i user with an image,
// a assistant, c assistant with a call, t tool.
func build(shape string) *History {
	var messages []*Message
	for n, letter := range shape {
		m := &Message{Content: Plain(strings.Repeat("x", n)), Role: map[rune]Role{'s': Operator, 'u': User, 'i': User, 'a': Model, 'c': Model, 't': Tool}[letter]}
		switch letter {
		case 'c':
			m.Calls = []Call{{ID: "same"}}
		case 'i':
			m.Media = [][]byte{nil}
		}
		m.Seal()
		messages = append(messages, m)
	}
	return New(messages, 0, nil)
}

func TestObservations(t *testing.T) {
	for shape, want := range map[string]string{
		"suauau":        "...o.o",
		"uctuctauusuct": "..o..o......o",
		"uaucti":        "....oo",
		"uaictsct":      "....o..o",
	} {
		h, got := build(shape), ""
		for i := range h.Messages {
			if h.Observation(i) {
				got += "o"
			} else {
				got += "."
			}
		}
		if got != want {
			t.Errorf("%s: %s, want %s", shape, got, want)
		}
	}
}

func TestCollidingIDGrowsAndLeavesTheEarlierOneAlone(t *testing.T) {
	first, second := &Message{Sum: Sum{1, 2, 3, 4, 5}}, &Message{Sum: Sum{1, 2, 3, 4, 6}}
	h := New([]*Message{first, second, first, second}, 0, nil)
	if got := []string{h.ID(0), h.ID(1), h.ID(2), h.ID(3)}; !slices.Equal(got, []string{"§01020304", "§0102030406", "§01020304", "§0102030406"}) {
		t.Errorf("ids %q", got)
	}
}

func TestChainIgnoresOnlyTheOperator(t *testing.T) {
	before, h := build("suctct").Chain(), build("suctct")
	h.Messages[0].Sum[0]++
	h.Messages[5].Sum[0]++
	if after := h.Chain(); before[1] != after[1] || before[2] == after[2] {
		t.Error("the chain must change from the changed result on, and only there")
	}
}

func TestAbridgedKeepsWholeLinesOfTheNewestText(t *testing.T) {
	h := build("uctct")
	for i, text := range []string{"task\n", "first\n", "one\ntwo\nthree\n", "", "alpha\nbeta\ngamma\n"} {
		h.Messages[i].Content = Plain(text)
	}
	h.Messages[3].Calls[0].Arguments = "ls\n"
	if h.Abridged(45, 17) != h {
		t.Error("a history within the limits was copied")
	}
	var got []string
	abridged := h.Abridged(23, 12)
	for _, m := range abridged.Messages {
		got = append(got, m.Readable())
	}
	if want := []string{"", "", "one\ntwo\n", "ls\n", "alpha\nbeta\n"}; !slices.Equal(got, want) {
		t.Errorf("texts %q, want %q", got, want)
	}
	if h.Messages[4].Text() != "alpha\nbeta\ngamma\n" || abridged.ID(4) != h.ID(4) {
		t.Error("the original or its ids changed")
	}
}
