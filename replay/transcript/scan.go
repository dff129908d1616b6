package transcript

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"winnow/internal/wire"
)

// memoBytes holds the runs that a log of requests has going at one time.
const memoBytes = 32 << 20

// maxBad is how many bad records one input may have before the rest is left
// unread, so that a file of the wrong kind costs little.
const maxBad = 50_000

// A finding is what the first pass keeps of a record.
type finding struct {
	address
	prefixes, calls []uint64
	inAgentLog      bool
	isJSON          bool
	bad, warning    *RecordError
}

// scan makes the first pass.
func (s *Set) scan(ctx context.Context) {
	parser := wire.Parser{Memo: wire.NewMemo(memoBytes)}
	step, end := s.source.Progress("reading", -1)
	defer end()

	var bad []finding
	plain, withUsage := longest{}, billed{}
	good, badIn, agentLogs := map[int]int{}, map[int]int{}, s.source.Found
	for found := range inOrder(ctx, s.records(), func(r record) finding { return examine(r, parser) }) {
		step()
		if s.isCutOff(found.address) {
			continue
		}
		if found.bad != nil {
			badIn[found.input]++
			if badIn[found.input] == maxBad {
				found.bad.Cause += fmt.Sprintf("; after %d bad records, the rest of the file is not read", maxBad)
				s.cutOff.Store(found.input, found.record)
			}
			bad = append(bad, found)
			continue
		}
		good[found.input]++
		agentLogs = agentLogs || found.inAgentLog
		if found.calls == nil {
			plain.add(found.address, found.prefixes)
		} else {
			withUsage[found.address] = found.calls
		}
		if found.warning != nil && len(s.Warnings) < maxBad {
			s.Warnings = append(s.Warnings, found.warning)
		}
		s.Repeats++
	}
	s.chosen = withUsage.records()
	maps.Copy(s.chosen, plain.records())
	s.Repeats -= len(s.chosen)

	// Agents keep indexes and settings among their logs.
	var others []Place
	for _, found := range bad {
		switch count := badIn[found.input]; {
		case agentLogs && found.isJSON && !found.inAgentLog && s.unnamed[found.input] && good[found.input] == 0:
			others = append(others, Place{File: found.bad.File})
		case good[found.input] > 0 || count == 1:
			s.Bad = append(s.Bad, found.bad)
		case count > 0: // one complaint stands for a whole file of the wrong kind
			found.bad.Cause = fmt.Sprintf("none of this file's %d records is in a format that replay knows; the first: %s", count, found.bad.Cause)
			if count >= maxBad {
				found.bad.Cause += "; the rest of the file is not read"
			}
			s.Bad, badIn[found.input] = append(s.Bad, found.bad), 0
		}
	}
	others = slices.Compact(others)
	if len(others) > 0 && !s.source.Found {
		s.Warnings = append(s.Warnings, &RecordError{others[0], fmt.Sprintf("skipped, as it holds no session (%d such files)", len(others))})
	}
}

func examine(r record, parser wire.Parser) finding {
	found := finding{address: r.address, inAgentLog: r.account != nil && r.account.Agent != "", isJSON: r.err == nil}
	run, bad := r.parse(parser)
	if bad != nil {
		found.bad = bad
		return found
	}
	found.prefixes, found.calls = slices.Compact(run.History.Fingerprints()), callKeys(run)
	if run.warning != nil {
		found.warning = &RecordError{r.Place, run.warning.Error()}
	}
	return found
}

func (s *Set) isCutOff(at address) bool {
	last, found := s.cutOff.Load(at.input)
	return found && at.record > last.(int)
}
