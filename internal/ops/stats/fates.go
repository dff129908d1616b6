package stats

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// lengthAt returns the most of h's messages that have the fingerprint, or false.
func lengthAt(h *history.History, fingerprint uint64) (int, bool) {
	for length, found := range slices.Backward(h.Fingerprints()) {
		if found == fingerprint {
			return length, true
		}
	}
	return 0, false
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
	for i := range h.Spoken() {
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
	for i := range h.Spoken() {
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
