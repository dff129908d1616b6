package chain

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// Links are all the stored histories of one conversation.
type Links map[ID]*Link

// Add takes in a stored link. It leaves out a damaged one, so that only the
// histories which need it fail to resolve.
func (links Links) Add(id, encoded []byte) {
	if link, err := Decode(encoded); err == nil && len(id) == len(ID{}) {
		links[ID(id)] = link
	}
}

// A gap is a stretch of the wanted history that is still to be filled. It begins at
// target in that history, and at source in the history of the link being read.
type gap struct{ target, source, length int }

// Resolve rebuilds a history. It walks from the child to its ancestors and
// copies each entry once, so a long chain costs its length, not its square.
func (links Links) Resolve(id ID) (*List, error) {
	link := links[id]
	if link == nil {
		return nil, ErrBroken
	}
	format, entries := link.Format, make([]Entry, link.length())
	gaps := []gap{{length: len(entries)}}
	// A list of pieces has the same comma in hundreds of places. Only one of those gaps
	// is followed through the chain. The others are copied from it, within the result.
	var repeats []gap
	for steps := 0; len(gaps) > 0; steps++ {
		if link == nil || steps == len(links) {
			return nil, ErrBroken
		}
		var inParent []gap
		var followed gap
		for _, g := range gaps {
			switch {
			case g.source+g.length > link.length():
				return nil, ErrBroken
			case g.source == followed.source && g.length == followed.length:
				repeats = append(repeats, gap{g.target, followed.target, g.length})
			default:
				followed, inParent = g, link.fill(entries, g, inParent)
			}
		}
		gaps, link = inParent, links[link.Parent]
	}
	for _, g := range slices.Backward(repeats) { // an earlier one's source may hold a later one
		copy(entries[g.target:], entries[g.source:g.source+g.length])
	}
	list := ListOf(format, entries)
	if list.ID != id {
		return nil, ErrBroken
	}
	return list, nil
}

// fill copies what the link itself holds of a gap, and appends the rest to
// inParent.
func (l *Link) fill(entries []Entry, g gap, inParent []gap) []gap {
	next := sort.Search(len(l.runs), func(i int) bool { return l.runs[i].start+l.runs[i].length > g.source })
	for ; g.length > 0; next++ {
		r := l.runs[next]
		offset := g.source - r.start
		length := min(g.length, r.length-offset)
		if r.entries == nil {
			inParent = append(inParent, gap{g.target, r.source + offset, length})
		} else {
			copy(entries[g.target:], r.entries[offset:offset+length])
		}
		g = gap{g.target + length, g.source + length, g.length - length}
	}
	return inParent
}

type branch struct {
	list     *List
	meanings []uint64
	rank     int64 // higher is newer
}

// Branches returns the histories that no other one extends, newest first. If several
// have the same meaning, it returns only the newest of them.
func (links Links) Branches(latest ID) ([]*List, error) {
	tips, err := links.tips(latest)
	if err != nil {
		return nil, err
	}
	// In this order a history comes just before one that extends it, if any does.
	slices.SortFunc(tips, func(a, b branch) int {
		return cmp.Or(cmp.Compare(a.list.Format, b.list.Format), slices.Compare(a.meanings, b.meanings), a.compareAge(b))
	})
	var branches []branch
	for i, tip := range tips {
		if i == len(tips)-1 || !tips[i+1].list.Extends(tip.list) {
			branches = append(branches, tip)
		}
	}
	slices.SortFunc(branches, func(a, b branch) int { return b.compareAge(a) })
	lists := make([]*List, len(branches))
	for i, b := range branches {
		lists[i] = b.list
	}
	return lists, nil
}

func (b branch) compareAge(other branch) int {
	return cmp.Or(cmp.Compare(b.rank, other.rank), bytes.Compare(b.list.ID[:], other.list.ID[:]))
}

// tips resolves the latest history, and every history that is not extended by one of
// its children.
func (links Links) tips(latest ID) ([]branch, error) {
	extended := make(map[ID]bool, len(links))
	for _, link := range links {
		if link.Extends {
			extended[link.Parent] = true
		}
	}
	var tips []branch
	for id, link := range links {
		if extended[id] && id != latest {
			continue
		}
		list, err := links.Resolve(id)
		if err != nil {
			return nil, err
		}
		tip := branch{list: list, rank: link.Time.UnixNano()}
		if id == latest {
			tip.rank = 1<<63 - 1
		}
		for _, entry := range list.Entries {
			if entry.Meaning != 0 {
				tip.meanings = append(tip.meanings, entry.Meaning)
			}
		}
		tips = append(tips, tip)
	}
	return tips, nil
}
