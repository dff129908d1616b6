package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

type counter int

const (
	requests counter = iota
	upstreamCalls
	untouched
	flaggedOver
	inView
	notOffered
	recalled

	// The rest are faults.
	invalid
	unfaithful
	overBudget
	changed
	wrongReplies
	recallsFailed
	counters
)

var counterNames = [counters]string{
	"requests", "upstream calls", "untouched", "flagged", "in view", "no offer", "recalled",
	"invalid", "unfaithful", "over budget", "changed", "wrong reply", "not recalled",
}

const examplesOfEach = 3

// A tally is the counts of one row of the results.
type tally struct {
	name     string
	counts   [counters]int
	examples [counters][]string
}

func (t *tally) fault(kind counter, description string) {
	if t.counts[kind]++; len(t.examples[kind]) < examplesOfEach {
		t.examples[kind] = append(t.examples[kind], description)
	}
}

func (t *tally) add(other *tally) {
	for kind := range counters {
		t.counts[kind] += other.counts[kind]
		t.examples[kind] = append(t.examples[kind], other.examples[kind]...)
		t.examples[kind] = t.examples[kind][:min(len(t.examples[kind]), examplesOfEach)]
	}
}

// report prints the rows, and returns an error if any has a fault.
func report(out io.Writer, rows []*tally) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, name := range counterNames {
		fmt.Fprint(table, "\t", name)
	}
	total := &tally{name: "all"}
	for _, row := range rows {
		total.add(row)
	}
	for _, row := range append(rows, total) {
		fmt.Fprint(table, "\t\n", row.name)
		for _, count := range row.counts {
			fmt.Fprint(table, "\t", count)
		}
	}
	fmt.Fprint(table, "\t\n")
	if err := table.Flush(); err != nil {
		return err
	}
	faults := 0
	for kind := invalid; kind < counters; kind++ {
		faults += total.counts[kind]
		for _, example := range total.examples[kind] {
			fmt.Fprintf(out, "%s: %s\n", counterNames[kind], example)
		}
	}
	if faults > 0 {
		return fmt.Errorf("%d faults", faults)
	}
	return nil
}
