package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
)

type counter int

const (
	requests counter = iota
	upstreamCalls
	untouched
	compacted
	flaggedOver
	keptWhole
	inView
	notOffered
	recalled

	// The rest are faults.
	refused
	unfaithful
	offBudget
	movedPrefix
	wrongReplies
	recallsFailed
	counters
)

var counterNames = [counters]string{
	"requests", "upstream calls", "untouched", "compacted", "flagged", "messages kept", "in view", "no offer", "recalled",
	"refused", "unfaithful", "off budget", "prefix moved", "wrong reply", "not recalled",
}

const examplesOfEach = 3

// A tally is the results. Counting is safe for concurrent use.
type tally struct {
	mu       sync.Mutex
	rows     map[string][counters]int
	all      [counters]int
	examples []string // of faults
}

func (t *tally) count(row string, kind counter, n int, fault string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.rows[row]
	counts[kind] += n
	t.rows[row] = counts
	t.all[kind] += n
	if fault != "" && t.all[kind] <= examplesOfEach {
		t.examples = append(t.examples, counterNames[kind]+": "+fault)
	}
}

// report prints the rows, and returns an error if any has a fault.
func (t *tally) report(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, name := range counterNames {
		fmt.Fprint(table, "\t", name)
	}
	names := append(slices.Sorted(maps.Keys(t.rows)), "all")
	t.rows["all"] = t.all
	for _, name := range names {
		fmt.Fprint(table, "\t\n", name)
		for _, count := range t.rows[name] {
			fmt.Fprint(table, "\t", count)
		}
	}
	fmt.Fprint(table, "\t\n")
	if err := table.Flush(); err != nil || len(t.examples) == 0 {
		return err
	}
	return fmt.Errorf("there are faults, such as\n%s", strings.Join(t.examples, "\n"))
}
