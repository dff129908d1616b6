package chain

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/internal/history"
)

// message is the operator's if its text begins with "system". A trailing "!"
// changes its bytes and not its meaning.
func message(text string) *history.Element {
	m := &history.Message{Raw: []byte(text), Content: history.Plain(strings.TrimSuffix(text, "!")), Role: history.User}
	if strings.HasPrefix(text, "system") {
		m.Role = history.Operator
	}
	return m.Seal()
}

func listOf(texts ...string) *List {
	messages := make([]*history.Element, len(texts))
	for i, text := range texts {
		messages[i] = message(text)
	}
	return NewList("chat", messages)
}

// store links list to parent as a back end would, and returns the link's size.
func (links Links) store(parent, list *List) (size int, fresh []int) {
	link, fresh := Diff(parent, list, time.Unix(int64(len(links)), 0))
	encoded := link.Encode()
	if links[list.ID] == nil {
		links.Add(list.ID[:], encoded)
	}
	return len(encoded), fresh
}

func meaning(texts []string) string {
	var joined string
	for _, text := range texts {
		if !strings.HasPrefix(text, "system") {
			joined += strings.TrimSuffix(text, "!") + ","
		}
	}
	return joined
}

func edit(random *rand.Rand, texts []string) []string {
	texts = slices.Clone(texts)
	word := func() string {
		return []string{"a", "a!", "b", "system 1", "system 2", fmt.Sprint(random.Int())}[random.IntN(6)]
	}
	for range random.IntN(4) {
		at := random.IntN(len(texts) + 1)
		switch random.IntN(6) {
		case 0:
			texts = texts[:at]
		case 1:
			texts = slices.Delete(texts, at, min(at+1, len(texts)))
		case 2:
			texts = slices.Insert(texts, at, word())
		case 3:
			texts = append(texts, texts[at:]...)
		default:
			texts = append(texts, word(), word())
		}
	}
	return texts
}

func TestEveryHistoryComesBackAndBranchesAreTheUnextendedOnes(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		links, histories, lists := Links{}, [][]string{nil}, []*List{nil}
		meanings := map[ID]string{}
		for range 30 {
			texts := edit(random, histories[len(histories)-1-random.IntN(min(3, len(histories)))])
			list, parent := listOf(texts...), lists[random.IntN(len(lists))]
			_, fresh := links.store(parent, list)
			for i, entry := range list.Entries {
				if !slices.Contains(fresh, i) && !slices.Contains(parent.Entries, entry) {
					t.Fatalf("seed %d: message %d is neither sent nor in the parent", seed, i)
				}
			}
			histories, lists, meanings[list.ID] = append(histories, texts), append(lists, list), meaning(texts)
		}

		var want, got []string
		for _, list := range lists[1:] {
			if resolved, err := links.Resolve(list.ID); err != nil || !slices.Equal(resolved.Entries, list.Entries) {
				t.Fatalf("seed %d: a history came back wrong (%v)", seed, err)
			}
			own := meanings[list.ID]
			extends := func(other *List) bool {
				return meanings[other.ID] != own && strings.HasPrefix(meanings[other.ID], own)
			}
			if !slices.ContainsFunc(lists[1:], extends) && !slices.Contains(want, own) {
				want = append(want, own)
			}
		}
		branches, err := links.Branches(lists[len(lists)-1].ID)
		for _, branch := range branches {
			got = append(got, meanings[branch.ID])
		}
		slices.Sort(got)
		slices.Sort(want)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: Branches = %q (%v), want %q", seed, got, err, want)
		}
	}
}

func TestLinksStaySmallHoweverClientsChangeThePast(t *testing.T) {
	clients := map[string]func(past []string) []string{
		"appends":             func(past []string) []string { return past },
		"new system prompt":   func(past []string) []string { return append([]string{fmt.Sprint("system ", len(past))}, past...) },
		"moving marker":       func(past []string) []string { return append(slices.Clone(past[:len(past)-1]), past[len(past)-1]+"!") },
		"trailing reminder":   func(past []string) []string { return append(slices.Clone(past), "system reminder") },
		"sliding window":      func(past []string) []string { return append([]string{"task"}, past[max(0, len(past)-100):]...) },
		"says the same again": func(past []string) []string { return slices.Repeat([]string{"go on", "ok"}, len(past)) },
		"blanks old results": func(past []string) []string {
			old := max(0, len(past)-10)
			return append(slices.Repeat([]string{"cleared"}, old), past[old:]...)
		},
	}
	for name, client := range clients {
		t.Run(name, func(t *testing.T) {
			links := Links{}
			var past []string
			var parent *List
			for turn := range 150 {
				past = append(past, fmt.Sprint("call ", turn), "ok")
				list := listOf(client(past)...)
				if size, fresh := links.store(parent, list); size > 250 || len(fresh) > 4 {
					t.Fatalf("turn %d takes a link of %d bytes and %d messages", turn, size, len(fresh))
				}
				parent = list
			}
			if _, err := links.Resolve(parent.ID); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMissingOrLoopingParentsAreAnError(t *testing.T) {
	first, second := listOf("a", "b"), listOf("a", "b", "c")
	links := Links{}
	links.store(first, second)
	if _, err := links.Resolve(second.ID); !errors.Is(err, ErrBroken) {
		t.Errorf("a missing parent gave %v", err)
	}
	links.store(second, first)
	if _, err := links.Branches(second.ID); !errors.Is(err, ErrBroken) {
		t.Errorf("a loop gave %v", err)
	}
}

func FuzzDamagedLinkNeverGivesAWrongHistory(f *testing.F) {
	parent, list := listOf("system 1", "a", "b!"), listOf("system 2", "a", "b", "c")
	link, _ := Diff(parent, list, time.Unix(0, 0))
	f.Add(link.Encode())
	f.Add(link.Encode()[:60])
	f.Fuzz(func(t *testing.T, encoded []byte) {
		links := Links{}
		links.store(nil, parent)
		links.Add(list.ID[:], encoded)
		sameSum := func(a, b Entry) bool { return bytes.Equal(a.Sum[:], b.Sum[:]) }
		if got, err := links.Resolve(list.ID); err == nil && !slices.EqualFunc(got.Entries, list.Entries, sameSum) {
			t.Errorf("%x resolves to another history", encoded)
		}
	})
}

// BenchmarkResolve rebuilds the last of many turns, each with a new system prompt.
func BenchmarkResolve(b *testing.B) {
	for _, turns := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(turns), func(b *testing.B) {
			links, messages := Links{}, []*history.Element{nil}
			var parent *List
			for turn := range turns {
				messages[0] = message(fmt.Sprint("system ", turn))
				messages = append(messages, message(fmt.Sprint(turn)))
				list := NewList("chat", messages)
				links.store(parent, list)
				parent = list
			}
			for b.Loop() {
				if _, err := links.Branches(parent.ID); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
