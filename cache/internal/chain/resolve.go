package chain

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// Links holds the links of one conversation, by the ids of the lists that they encode.
type Links map[ID]*Link

// Add decodes a stored link and adds it to the map. A damaged link is skipped, so that
// only the histories which depend on that link fail to resolve.
func (links Links) Add(id, encoded []byte) {
	if link, err := Decode(encoded); err == nil && len(id) == len(ID{}) {
		links[ID(id)] = link
	}
}

// A gap is a stretch of entries that [Links.Resolve] has yet to fill in. Resolve walks
// from a list to its parent, then to that list's parent, and so on. The field "source"
// is the index at which the stretch begins in the list that the walk has reached. The
// field "target" is the index at which the stretch belongs in the result.
type gap struct{ target, source, length int }

// Resolve rebuilds the list that has the given id. It reads that list's link, then the
// parent's link, and so on. Each entry is copied only once, so the time grows with the
// length of the chain, and not with the square of that length.
func (links Links) Resolve(id ID) (*List, error) {
	link := links[id]
	if link == nil {
		return nil, ErrBroken
	}
	format, entries := link.Format, make([]Entry, link.length())
	gaps := []gap{{length: len(entries)}}
	// The pieces of a step are fragments of a JSON body, and the comma between two messages is
	// a piece of its own. All those commas are identical, so a link may copy every comma from
	// one entry of its parent. Hundreds of gaps then ask for that same entry. When several
	// gaps in a row ask for the same entries, only the first gap is looked up in the chain.
	// The other gaps are saved in "repeats". At the end, they get a copy of the entries that
	// were found for the first gap.
	var repeats []gap
	// A chain may have thousands of links. To avoid allocating a slice for each link, the loop
	// reuses "gaps" and "inParent", and swaps them after each link.
	var inParent []gap
	for steps := 0; len(gaps) > 0; steps++ {
		if link == nil || steps == len(links) {
			return nil, ErrBroken
		}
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
		gaps, inParent, link = inParent, gaps[:0], links[link.Parent]
	}
	// Each gap in "repeats" is filled by copying a range of "entries". That range may itself
	// contain an unfilled gap, which the loop above added to "repeats" later. The later gap
	// must be filled first, so this loop goes through "repeats" from last to first.
	for _, g := range slices.Backward(repeats) {
		copy(entries[g.target:], entries[g.source:g.source+g.length])
	}
	list := ListOf(format, entries)
	if list.ID != id {
		return nil, ErrBroken
	}
	return list, nil
}

// fill fills in as much of a gap as it can from the entries that the link itself holds.
// For each stretch that the link takes from its parent, fill appends a new gap to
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

// Branches returns the histories that no other history extends, newest first. If
// several histories have the same messages by [Entry.Meaning], only the newest is
// returned.
func (links Links) Branches(latest ID) ([]*List, error) {
	tips, err := links.tips(latest)
	if err != nil {
		return nil, err
	}
	// After this sort, if any history extends a history A, then the history just after
	// A extends A. So the loop below only has to compare neighbours.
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
