package transcript

import (
	"crypto/sha256"

	"winnow/internal/history"
)

// A mark stands for the messages of a history up to some point.
type mark [16]byte

// marksOf returns a mark for the start and for each message. The operator's are
// left out, since clients change them mid-run.
func marksOf(h *history.History) []mark {
	marks := make([]mark, 1, 1+len(h.Messages))
	running := sha256.New()
	var sum history.Sum
	for _, m := range h.Messages {
		if m.Role != history.Operator {
			running.Write(m.Sum[:])
			marks = append(marks, mark(running.Sum(sum[:0])))
		}
	}
	return marks
}

// longest finds the records that no other record extends. A log of requests
// holds each run once for every step, in whatever order they were written.
type longest struct {
	passed map[mark]struct{} // points that some record goes beyond
	ends   map[mark]address  // the first record that ends at each other point
}

func newLongest() *longest {
	return &longest{passed: map[mark]struct{}{}, ends: map[mark]address{}}
}

func (l *longest) add(record address, marks []mark) {
	last := len(marks) - 1
	for i := last - 1; i >= 0; i-- {
		if _, known := l.passed[marks[i]]; known {
			break // and so are all before it
		}
		l.passed[marks[i]] = struct{}{}
		delete(l.ends, marks[i])
	}
	_, passed := l.passed[marks[last]]
	if _, ended := l.ends[marks[last]]; !passed && !ended {
		l.ends[marks[last]] = record
	}
}

func (l *longest) records() map[address]bool {
	chosen := make(map[address]bool, len(l.ends))
	for _, record := range l.ends {
		chosen[record] = true
	}
	return chosen
}
