// Package transcript reads agents' runs from logs and from the store.
//
// It knows no wire format: each record goes to the format whose history it
// holds, and the agents' own logs go to package agentlog.
// The inputs are read twice. The first pass finds the bad records and
// those that a longer one repeats, and keeps a hash for each message; the
// second hands out the runs, and keeps none.
package transcript

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"sync"

	"winnow/internal/base/charset"
	"winnow/internal/store"
	"winnow/internal/wire"
)

// A Source says where the runs are.
type Source struct {
	Paths    []string      // files, folders, and "-" for Stdin
	Found    bool          // the paths are the agents' usual ones, and may hold nothing
	Stdin    io.Reader     // nil is the process's
	Encoding string        // of files with no byte-order mark; empty is UTF-8
	Archive  store.Archive // may be nil; it is only read
	// Progress, if set, is called as each pass begins, with a total of -1 if
	// that is not known. Then step follows each record, and end the last.
	Progress func(doing string, total int) (step, end func())
}

// A Set is the runs of a source. It can be read any number of times.
type Set struct {
	Bad      []*RecordError // in order; the runs leave them out
	Warnings []*RecordError // about records that are read all the same
	Repeats  int            // records that another one equals or extends

	source   Source
	inputs   []iter.Seq[record] // each a file or a stored conversation, bad records included
	unnamed  map[int]bool       // the inputs that were found in a folder
	cutOff   sync.Map           // from an input with too many bad records to the last that counts
	cleanups []func()
	chosen   map[address]int // to how many of its first steps are copies
}

// An address is a record's number in an input.
type address struct{ input, record int }

// Open makes the first pass. Bad records are no error, but a path that cannot
// be read is. The caller closes the set.
func Open(ctx context.Context, source Source) (*Set, error) {
	if source.Progress == nil {
		source.Progress = func(string, int) (step, end func()) { return func() {}, func() {} }
	}
	set := &Set{source: source, unnamed: map[int]bool{}}
	if err := set.open(ctx); err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

func (s *Set) open(ctx context.Context) error {
	if _, err := charset.Decode(nil, s.source.Encoding); err != nil {
		return err
	}
	for _, path := range s.source.Paths {
		if err := s.addPath(path); err != nil {
			return err
		}
	}
	if s.source.Archive != nil {
		if err := s.addStore(ctx, s.source.Archive); err != nil {
			return err
		}
	}
	s.scan(ctx)
	return ctx.Err()
}

// records yields every record in the first pass, and later the chosen ones.
func (s *Set) records() iter.Seq[record] {
	return func(yield func(record) bool) {
		for i, input := range s.inputs {
			number := 0
			for r := range input {
				number++
				r.address = address{i, number}
				if s.isCutOff(r.address) {
					break
				}
				copied, chosen := s.chosen[r.address]
				r.copied = copied
				if (s.chosen == nil || chosen) && !yield(r) {
					return
				}
			}
		}
	}
}

// Len returns the number of runs.
func (s *Set) Len() int { return len(s.chosen) }

// Close frees databases, and the copies of pipes.
func (s *Set) Close() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
}

// Runs yields the runs themselves. It reads well ahead, so [Map] needs less memory.
func (s *Set) Runs(ctx context.Context) iter.Seq2[*Run, error] {
	return Map(ctx, s, func(run *Run) *Run { return run })
}

// Map yields what work makes of each run, in order. It uses all cores and holds
// one run for each. An error is the last thing that it yields: the context has
// ended, or an input has changed since Open.
func Map[T any](ctx context.Context, s *Set, work func(*Run) T) iter.Seq2[T, error] {
	type outcome struct {
		result T
		err    error
	}
	apply := func(r record) outcome {
		run, bad := r.parse(wire.Parser{})
		if bad != nil {
			return outcome{err: bad}
		}
		return outcome{result: work(run)}
	}
	return func(yield func(T, error) bool) {
		missing := s.Len()
		step, end := s.source.Progress("measuring", missing)
		defer end()
		for done := range inOrder(ctx, s.records(), apply) {
			if !yield(done.result, done.err) || done.err != nil {
				return
			}
			missing--
			step()
		}
		if missing > 0 {
			yield(*new(T), cmp.Or(ctx.Err(), fmt.Errorf("the input changed while it was read: %d of its runs have gone", missing)))
		}
	}
}
