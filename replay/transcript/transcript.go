// Package transcript reads agents' runs from logs and from the store.
//
// It knows no wire format: each record goes to the format whose history it
// holds. The inputs are read twice. The first pass finds the bad records and
// those that a longer one repeats, and keeps a hash for each message; the
// second hands out the runs, and keeps none.
package transcript

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"winnow/internal/store"
	"winnow/internal/wire"
)

// A Source says where the runs are.
type Source struct {
	Paths   []string      // files, folders, and "-" for Stdin
	Stdin   io.Reader     // nil is the process's
	Archive store.Archive // may be nil; it is only read
	// Scanned, if set, is called after each record of the first pass.
	Scanned func()
}

// A Set is the runs of a source. It can be read any number of times.
type Set struct {
	Bad     []*RecordError // in order; the runs leave them out
	Repeats int            // records that another one equals or extends

	files  []file
	inputs []input
	chosen map[address]bool
}

// An input is a file or a stored conversation.
type input interface {
	// records passes each record to yield, bad ones too, and reports whether
	// yield wants more.
	records(ctx context.Context, yield func(record) bool) bool
}

// An address is a record's number in an input.
type address struct{ input, record int }

// memoBytes holds the runs that a log of requests has going at one time.
const memoBytes = 32 << 20

// Open makes the first pass. Bad records are no error, but a path that cannot
// be read is. The caller closes the set.
func Open(ctx context.Context, source Source) (*Set, error) {
	set := &Set{}
	if err := set.open(ctx, source); err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

func (s *Set) open(ctx context.Context, source Source) (err error) {
	if s.files, err = findFiles(source.Paths, source.Stdin); err != nil {
		return err
	}
	for _, f := range s.files {
		s.inputs = append(s.inputs, f)
	}
	if source.Archive != nil {
		stored, err := findConversations(ctx, source.Archive)
		if err != nil {
			return err
		}
		s.inputs = append(s.inputs, stored...)
	}
	s.scan(ctx, source.Scanned)
	return ctx.Err()
}

func (s *Set) scan(ctx context.Context, scanned func()) {
	type finding struct {
		address
		marks []mark
		bad   *RecordError
	}
	parser := wire.Parser{Memo: wire.NewMemo(memoBytes)}
	read := func(r located) finding {
		run, bad := r.parse(parser.Parse)
		if bad != nil {
			return finding{bad: bad}
		}
		return finding{address: r.address, marks: slices.Compact(run.History.Fingerprints())}
	}
	runs, good := newLongest(), 0
	for found := range inOrder(ctx, s.records(ctx), read) {
		if found.bad != nil {
			s.Bad = append(s.Bad, found.bad)
		} else {
			runs.add(found.address, found.marks)
			good++
		}
		if scanned != nil {
			scanned()
		}
	}
	s.chosen = runs.records()
	s.Repeats = good - len(s.chosen)
}

type located struct {
	record
	address
}

// records yields every record in the first pass, and later the chosen ones.
func (s *Set) records(ctx context.Context) iter.Seq[located] {
	chosen := s.chosen
	return func(yield func(located) bool) {
		for i, in := range s.inputs {
			at := address{input: i}
			more := in.records(ctx, func(r record) bool {
				at.record++
				return chosen != nil && !chosen[at] || yield(located{r, at})
			})
			if !more {
				return
			}
		}
	}
}

// Len returns the number of runs.
func (s *Set) Len() int { return len(s.chosen) }

// Close frees the copies of pipes.
func (s *Set) Close() {
	for _, f := range s.files {
		f.close()
	}
}

// Runs yields the runs in order, one at a time. An error is the last thing that
// it yields: the context has ended, or an input has changed since Open.
func (s *Set) Runs(ctx context.Context) iter.Seq2[*Run, error] {
	return checked(ctx, s, func(yield func(outcome[*Run]) bool) {
		for r := range s.records(ctx) {
			if ctx.Err() != nil || !yield(apply(r, func(run *Run) *Run { return run })) {
				return
			}
		}
	})
}

// Map is like [Set.Runs], but yields what work makes of each run. It uses all
// cores and holds one run for each; the order is the same.
func Map[T any](ctx context.Context, s *Set, work func(*Run) T) iter.Seq2[T, error] {
	return checked(ctx, s, inOrder(ctx, s.records(ctx), func(r located) outcome[T] { return apply(r, work) }))
}

type outcome[T any] struct {
	result T
	err    error
}

func apply[T any](r located, work func(*Run) T) outcome[T] {
	run, bad := r.parse(wire.Parser{}.Parse)
	if bad != nil {
		return outcome[T]{err: bad}
	}
	return outcome[T]{result: work(run)}
}

// checked makes sure that a part of the runs never passes for all of them.
func checked[T any](ctx context.Context, s *Set, outcomes iter.Seq[outcome[T]]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		missing := s.Len()
		for done := range outcomes {
			if !yield(done.result, done.err) || done.err != nil {
				return
			}
			missing--
		}
		var none T
		if err := ctx.Err(); err != nil {
			yield(none, err)
		} else if missing > 0 {
			yield(none, fmt.Errorf("the input changed while it was read: %d of its runs have gone", missing))
		}
	}
}
