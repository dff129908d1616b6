// Package chain stores a conversation's histories in space that grows only with what is
// new in each history.
//
// A history is kept as a list of its messages' SHA-256 sums. The list is stored as a
// [Link], which names an earlier history as its parent, and says which stretches of the
// list are copied from that parent. So a new turn, a new system prompt and a moved
// cache marker each cost a few bytes, and every history can be rebuilt exactly.
//
// An [ID] always stands for the same list. The list's stored link may be replaced, but
// only by a link that has no parent and holds the whole list.
package chain

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"winnow/internal/history"
)

// An ID is the hash of a history's format and of its messages' bytes.
type ID [sha256.Size]byte

// An Entry stands for one message.
type Entry struct {
	// Sum is the hash of the message's bytes.
	Sum history.Sum
	// Meaning is a hash of what the message says, and does not depend on how the JSON
	// is written. Meaning is zero for system and developer messages, so that a change
	// to such a message does not make the history count as a separate branch (see
	// [Links.Branches]).
	Meaning uint64
}

// A List is a history without its messages' bytes.
type List struct {
	ID      ID
	Format  string
	Entries []Entry
}

// NewList returns the List of a history.
func NewList(format string, messages []*history.Element) *List {
	entries := make([]Entry, len(messages))
	for i, m := range messages {
		entries[i].Sum = m.RawSum
		meaning := m.Sum
		if meaning == (history.Sum{}) {
			meaning = m.RawSum
		}
		if m.Role != history.Operator {
			entries[i].Meaning = binary.BigEndian.Uint64(meaning[:]) | 1
		}
	}
	return ListOf(format, entries)
}

// ListOf returns a List of the given entries, and calculates its ID.
func ListOf(format string, entries []Entry) *List {
	list := &List{Format: format, Entries: entries}
	hash := sha256.New()
	hash.Write(binary.AppendUvarint(nil, uint64(len(format))))
	hash.Write([]byte(format))
	for i := range entries {
		hash.Write(entries[i].Sum[:])
	}
	hash.Sum(list.ID[:0])
	return list
}

// Extends reports whether l begins with all the messages of the other list. It compares
// messages by [Entry.Meaning], and skips system and developer messages.
func (l *List) Extends(earlier *List) bool {
	if l.Format != earlier.Format {
		return false
	}
	rest := l.Entries
	for _, entry := range earlier.Entries {
		if entry.Meaning == 0 {
			continue
		}
		for len(rest) > 0 && rest[0].Meaning == 0 {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].Meaning != entry.Meaning {
			return false
		}
		rest = rest[1:]
	}
	return true
}

// A Link describes a history as changes to its parent.
type Link struct {
	// Parent is zero if the link has no parent and holds the whole list.
	Parent ID
	// The field Extends is set if the history begins with all of its parent's messages.
	// [Links.Branches] then leaves the parent out.
	Extends bool
	Format  string
	Time    time.Time
	runs    []run
}

// A run is the stretch Entries[start:start+length] of a list. Usually the stretch is
// copied from the parent, and the field "source" is the index at which it begins in the
// parent. If the stretch is new, the field "entries" holds it.
type run struct {
	start, length int
	source        int
	entries       []Entry
}

func (l *Link) length() int {
	if len(l.runs) == 0 {
		return 0
	}
	last := l.runs[len(l.runs)-1]
	return last.start + last.length
}

// Diff returns the link that encodes a list as changes to a parent, which may be nil.
// It also returns the positions of the messages that the link does not take from the
// parent.
func Diff(parent, list *List, at time.Time) (link *Link, fresh []int) {
	link = &Link{Format: list.Format, Time: at}
	var finder finder
	if parent != nil {
		link.Parent, link.Extends = parent.ID, list.Extends(parent)
		finder.entries = parent.Entries
	}
	for i := range list.Entries {
		var last *run
		if len(link.runs) > 0 {
			last = &link.runs[len(link.runs)-1]
		}
		source, found := finder.find(&list.Entries[i].Sum)
		switch {
		case found && last != nil && last.entries == nil && last.source+last.length == source:
			last.length++
		case found:
			link.runs = append(link.runs, run{start: i, length: 1, source: source})
		case last != nil && last.entries != nil:
			last.length++
			last.entries = list.Entries[last.start : i+1]
		default:
			link.runs = append(link.runs, run{start: i, length: 1, entries: list.Entries[i : i+1]})
		}
		if !found {
			fresh = append(fresh, i)
		}
	}
	return link, fresh
}

// A finder locates messages in a parent. A history may hold the same message twice, so
// the finder prefers the place just after its last match. Matches that follow one
// another form a single [run], so the link stays short.
type finder struct {
	entries []Entry
	// next is the index in the parent just after the last match.
	next int
	// The field "missed" counts the messages that were not found since the last match.
	missed int
	scans  int
	first  map[history.Sum]int
}

func (f *finder) find(sum *history.Sum) (int, bool) {
	// Try two likely places first. Since the last match, f.missed messages were not
	// found. If each of those messages replaced one message of the parent, this message
	// is at f.next+f.missed. If those messages were inserted and replaced nothing, this
	// message is at f.next.
	for _, at := range [...]int{f.next + f.missed, f.next} {
		if at < len(f.entries) && f.entries[at].Sum == *sum {
			f.next, f.missed = at+1, 0
			return at, true
		}
	}
	at, found := f.search(sum)
	if found {
		f.next, f.missed = at+1, 0
	} else {
		f.missed++
	}
	return at, found
}

// After maxScans linear searches of a parent, the finder builds a map of the parent.
// Building the map costs about as much as those searches did. A usual turn adds few
// messages, and needs no map.
const maxScans = 32

// search returns the first place of a sum in the parent.
func (f *finder) search(sum *history.Sum) (int, bool) {
	if f.scans == 0 && f.next == len(f.entries) {
		// The history has matched the parent up to the parent's end, and no search was
		// needed. So this message was added at the end, and is treated as new.
		return 0, false
	}
	if f.scans < maxScans {
		f.scans++
		at := slices.IndexFunc(f.entries, func(e Entry) bool { return e.Sum == *sum })
		return at, at >= 0
	}
	if f.first == nil {
		f.first = make(map[history.Sum]int, len(f.entries))
		for at, entry := range slices.Backward(f.entries) {
			f.first[entry.Sum] = at
		}
	}
	at, found := f.first[*sum]
	return at, found
}
