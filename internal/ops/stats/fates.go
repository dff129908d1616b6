package stats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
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

// The stored letters of the actions, for a message that is not quoted and for one that is.
var fateLetters = [2]string{"ksd", "kqe"}

var fateNames = map[byte]string{'k': "kept", 's': "stubbed", 'd': "dropped", 'q': "excerpted", 'e': "excerpted"}

// encodeFates writes a plan as runs, such as "1k14d1e1s". Kept messages at the
// end are left out, so the text stays the same until the next compaction.
func encodeFates(h *history.History, p *plan.Plan) string {
	if p == nil {
		return ""
	}
	var letters, text []byte
	for i := range spoken(h) {
		fate := p.Fate(i)
		letters = append(letters, fateLetters[oneIf(fate.Excerpted)][fate.Action])
	}
	for letters = bytes.TrimRight(letters, "k"); len(letters) > 0; {
		rest := bytes.TrimLeft(letters, string(letters[:1]))
		text = append(strconv.AppendInt(text, int64(len(letters)-len(rest)), 10), letters[0])
		letters = rest
	}
	return string(text)
}

// decodeFates returns the name of a fate for each of h's messages.
func decodeFates(h *history.History, text string) ([]string, error) {
	fates := slices.Repeat([]string{"kept"}, len(h.Messages))
	runs := strings.NewReader(text)
	var length int
	var letter byte
	for i := range spoken(h) {
		if length == 0 {
			_, _ = fmt.Fscanf(runs, "%d%c", &length, &letter) // what it cannot read is refused below
		}
		if length <= 0 || fateNames[letter] == "" {
			break
		}
		fates[i] = fateNames[letter]
		length--
	}
	if length != 0 || runs.Len() > 0 {
		return nil, errors.New("the stored plan does not fit the history")
	}
	return fates, nil
}
