package transcript

// A mark stands for the messages of a history up to some point: see
// history.History.Fingerprints.
type mark = uint64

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
