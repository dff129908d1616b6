package transcript

import "slices"

// longest finds the records that no other record extends. A log of requests
// holds each run once for every step, in whatever order they were written.
//
// It maps the fingerprint of each prefix to the first record that ends there, or to the zero
// address if some record goes beyond it.
type longest map[uint64]address

func (l longest) add(record address, prefixes []uint64) {
	for i, prefix := range slices.Backward(prefixes) {
		_, known := l[prefix]
		switch {
		case i < len(prefixes)-1:
			l[prefix] = address{}
		case !known:
			l[prefix] = record
		}
		if known {
			return // and so are all before it
		}
	}
}

func (l longest) records() map[address]int {
	chosen := map[address]int{}
	for _, record := range l {
		chosen[record] = 0
	}
	delete(chosen, address{})
	return chosen
}
