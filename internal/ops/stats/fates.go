package stats

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Fates and fingerprints both pass over the operator's messages: no plan
// changes those, and clients do, so the archive may hold another version.
func spoken(h *history.History) iter.Seq2[int, *history.Message] {
	return func(yield func(int, *history.Message) bool) {
		for i, m := range h.Messages {
			if m.Role != history.Operator && !yield(i, m) {
				return
			}
		}
	}
}

// extend folds a message into a fingerprint, which tells the branches of one
// conversation apart.
func extend(fingerprint uint64, m *history.Message) uint64 {
	return bits.RotateLeft64(fingerprint, 27)*0x9e3779b97f4a7c15 + binary.LittleEndian.Uint64(m.Sum[:])
}

func fingerprintOf(h *history.History) uint64 {
	var fingerprint uint64
	for _, m := range spoken(h) {
		fingerprint = extend(fingerprint, m)
	}
	return fingerprint
}

// lengthAt returns how many of h's messages make up the fingerprint, or false.
func lengthAt(h *history.History, fingerprint uint64) (int, bool) {
	var running uint64
	for i, m := range spoken(h) {
		if running == fingerprint {
			return i, true
		}
		running = extend(running, m)
	}
	return len(h.Messages), running == fingerprint
}

// The stored letters of the fates.
const (
	kept          = 'k'
	stubbed       = 's'
	stubbedQuoted = 'q'
	dropped       = 'd'
	droppedQuoted = 'e'
)

var fateNames = map[byte]string{kept: "kept", stubbed: "stubbed", stubbedQuoted: "excerpted", dropped: "dropped", droppedQuoted: "excerpted"}

func letterOf(fate plan.Fate) byte {
	switch {
	case fate.Action == plan.Keep:
		return kept
	case fate.Action == plan.Stub && fate.Excerpted:
		return stubbedQuoted
	case fate.Action == plan.Stub:
		return stubbed
	case fate.Excerpted:
		return droppedQuoted
	default:
		return dropped
	}
}

// encodeFates writes a plan as runs, such as "1k14d1e1s". Kept messages at the
// end are left out, so the text stays the same until the next compaction.
func encodeFates(h *history.History, p *plan.Plan) string {
	if p == nil {
		return ""
	}
	var text []byte
	letter, run := byte(kept), int64(0)
	finish := func() {
		if run > 0 {
			text = append(strconv.AppendInt(text, run, 10), letter)
		}
	}
	for i := range spoken(h) {
		if next := letterOf(p.Fate(i)); next != letter {
			finish()
			letter, run = next, 0
		}
		run++
	}
	if letter != kept {
		finish()
	}
	return string(text)
}

// decodeFates returns the name of a fate for each of h's messages.
func decodeFates(h *history.History, text string) ([]string, error) {
	damaged := errors.New("the stored plan does not fit the history")
	fates := make([]string, len(h.Messages))
	for i := range fates {
		fates[i] = fateNames[kept]
	}
	name, run := "", 0
	for i := range spoken(h) {
		if run == 0 && text == "" {
			break
		}
		if run == 0 {
			digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
			length, err := strconv.Atoi(text[:digits])
			if err != nil || length == 0 || digits == len(text) || fateNames[text[digits]] == "" {
				return nil, damaged
			}
			name, run, text = fateNames[text[digits]], length, text[digits+1:]
		}
		fates[i] = name
		run--
	}
	if run > 0 || text != "" {
		return nil, damaged
	}
	return fates, nil
}
