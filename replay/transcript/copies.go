package transcript

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"winnow/internal/history"
)

// billed finds the calls that more than one log holds. A resumed or forked
// session begins with a copy of another, usage and all.
//
// It maps a record to a key for each of its steps, which is 0 for a step that has
// no usage, or that the log itself marks as a copy.
type billed map[address][]uint64

var callSeed = maphash.MakeSeed()

// callKeys returns nil for a run with no usage.
func callKeys(run *Run) []uint64 {
	type call struct {
		said                history.Sum
		input, read, output int
	}
	var keys []uint64
	for step, logged := range run.Calls {
		used := logged.Usage
		if !used.Reported {
			continue
		}
		keys = append(keys, make([]uint64, step+1-len(keys))...)
		if !logged.Copied { // or the fork would claim its parent's calls, and bill none of them
			said := run.History.Messages[run.History.Units[step].Start].Sum
			keys[step] = maphash.Comparable(callSeed, call{said, used.Input, used.CacheRead, used.Output})
		}
	}
	return keys
}

// records returns those with a call of their own, and for each how many of its
// first steps a longer or an earlier record has too.
func (b billed) records() map[address]int {
	chosen, seen := map[address]int{}, map[uint64]bool{}
	for _, record := range slices.SortedFunc(maps.Keys(b), func(x, y address) int {
		return cmp.Or(len(b[y])-len(b[x]), x.input-y.input, x.record-y.record)
	}) {
		copied := 0
		for step, key := range b[record] {
			if key != 0 && !seen[key] {
				chosen[record] = copied
				break
			}
			if key != 0 {
				copied = step + 1
			}
		}
		for _, key := range b[record] {
			seen[key] = true
		}
	}
	return chosen
}
