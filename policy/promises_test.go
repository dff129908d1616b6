package policy

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

var seeds = flag.Int("seeds", 60, "how many histories the property test plays")

// TestPromisesHoldAtEveryStep plays generated runs as the proxy would see them.
func TestPromisesHoldAtEveryStep(t *testing.T) {
	compactions, withRecords := 0, 0
	for seed := range *seeds {
		g := newGenerator(uint64(seed))
		run := g.history(3 + g.IntN(25))
		terms := plan.Terms{Budget: 150 << g.IntN(6), Offer: plan.Offer(g.IntN(3))}
		terms.Budget += g.IntN(terms.Budget)
		name := append(evicting, "excerpt", "excerpt")[seed%6]
		p := newPolicy(t, name, func(e *config.Eviction) {
			if g.oneIn(2) {
				e.Recent, e.Fill, e.EveryTurn = 1+g.IntN(8), 0.1+0.9*g.Float64(), g.oneIn(5)
			}
			if g.oneIn(3) {
				e.ProtectTools, e.ProtectPatterns = []string{"rules"}, []string{`page_1\d`}
			}
		})

		var before *plan.Plan
		var cutBefore plan.Cut
		for units := 1; units <= len(run.Units); units++ {
			h := run.Prefix(units)
			cut := p.Cut(h, terms)
			made := p.Plan(h, terms, cut)
			err := checkView(h, terms, cut, made)
			switch {
			case cut == cutBefore && !reflect.DeepEqual(made, before):
				err = errors.New("the plan changed without a compaction")
			case cut != cutBefore && cut.Units != units:
				err = errors.New("the compaction is not at the newest unit")
			case cut != cutBefore:
				compactions++
				if made != nil && strings.Contains(notes(made), "\n- ") {
					withRecords++
				}
			}
			if err != nil {
				t.Fatalf("seed %d, %s, %+v, step %d, cut %d, plan %s: %v", seed, name, terms, units, cut.Units, shape(h, made), err)
			}
			before, cutBefore = made, cut
		}
	}
	if compactions < *seeds || withRecords < *seeds/2 {
		t.Errorf("only %d compactions, %d with a record: the generator tests too little", compactions, withRecords)
	}
}

func checkView(h *history.History, terms plan.Terms, cut plan.Cut, made *plan.Plan) error {
	if h.Tokens() <= terms.Budget {
		if made != nil {
			return errors.New("a history that fits was changed")
		}
		return nil
	}
	return cmp.Or(checkBudget(h, terms, cut, made), checkShape(h, made), checkStubs(h, made), checkNotes(h, made))
}

func recount(h *history.History, made *plan.Plan) int {
	if made == nil {
		return h.Tokens()
	}
	total := h.Fixed + toolTokens(h, made.Offer)
	for i, m := range h.Messages {
		switch made.Fate(i).Action {
		case plan.Keep:
			total += m.Tokens - m.TextTokens + h.Encoding.Count(shown(h, made, i))
		case plan.Stub:
			total += framing(m) + h.Encoding.Count(shown(h, made, i))
		case plan.Drop:
		}
	}
	return total
}

// least returns the tokens of the smallest valid view, and of the one in which
// the newest unit and the person's words in the needed units are whole.
func least(h *history.History, offer plan.Offer) (smallest, withNewest int) {
	d := &draft{h: h, terms: plan.Terms{Offer: offer}}
	voices, request := voicesIn(h), -1
	needed := map[int]bool{-1: true, len(h.Units) - 1: true}
	for i, m := range h.Messages {
		needed[h.UnitOf(i)] = needed[h.UnitOf(i)] || m.Pinned
		if voices[i] == personVoice {
			request = h.UnitOf(i)
		}
	}
	needed[request] = true
	smallest = h.Fixed + toolTokens(h, offer) + legendTokens(h, offer)
	for _, isNeeded := range needed {
		if isNeeded {
			smallest += gapTokens
		}
	}
	withNewest = smallest
	for i, m := range h.Messages {
		if !needed[h.UnitOf(i)] {
			continue
		}
		size := m.Tokens
		if editable(m) && voices[i] != fixedVoice {
			size = min(size, framing(m)+h.Encoding.Count(d.notice(i, false)))
		}
		smallest += size
		if h.UnitOf(i) == len(h.Units)-1 || h.UnitOf(i) == request {
			size = m.Tokens
		}
		withNewest += size
	}
	return smallest, withNewest
}

func checkBudget(h *history.History, terms plan.Terms, cut plan.Cut, made *plan.Plan) error {
	size := recount(h, made)
	if made != nil {
		// The plan allows for each note being sent as a part of its own.
		claimed := made.Tokens + h.Tokens() - h.Prefix(cut.Units).Tokens()
		noted := len(slices.DeleteFunc(slices.Clone(made.Fates), func(f plan.Fate) bool { return f.Note == "" }))
		if claimed < size || claimed > size+2*noted {
			return fmt.Errorf("the plan claims %d tokens and has %d", claimed, size)
		}
		size = claimed
	}
	if smallest, _ := least(h, plan.NoRecall); size > terms.Budget && smallest <= terms.Budget {
		return fmt.Errorf("the view has %d tokens, though %d would do", size, smallest)
	}
	_, withNewest := least(h, terms.Offer)
	if withNewest <= terms.Budget && !strings.HasSuffix(shape(h, made), "K") {
		return fmt.Errorf("the newest unit is cut, though it fits in %d tokens", withNewest)
	}
	return nil
}

func checkShape(h *history.History, made *plan.Plan) error {
	voices := voicesIn(h)
	for i, m := range h.Messages {
		fate, unit := made.Fate(i), h.UnitOf(i)
		switch {
		case (m.Pinned || i < h.Head && m.Role == history.Operator) && fate.Action != plan.Keep:
			return fmt.Errorf("pin %d is changed", i)
		case (fate.Action == plan.Stub || fate.Note != "") && (!editable(m) || fate.Action == plan.Drop):
			return fmt.Errorf("message %d may not be edited", i)
		case i < h.Head && fate.Action == plan.Drop:
			return errors.New("a part of the head is dropped")
		case i < h.Head || voices[i] == noticeVoice:
		case (fate.Action == plan.Drop) != (made.Fate(h.Units[unit].Start).Action == plan.Drop):
			return fmt.Errorf("message %d is parted from its unit", i)
		case fate.Action == plan.Drop && unit == len(h.Units)-1 && !strings.Contains(notes(made), carriedLabel):
			return errors.New("the newest unit is dropped")
		}
	}
	return nil
}

func checkStubs(h *history.History, made *plan.Plan) error {
	for i, m := range h.Messages {
		fate := made.Fate(i)
		if fate.Action != plan.Stub {
			continue
		}
		notice, preview, _ := strings.Cut(fate.Text, "\n")
		switch {
		case !strings.HasPrefix(notice, "["+h.ID(i)) || h.Encoding.Count(notice) > maxNoticeTokens:
			return fmt.Errorf("stub %d has the notice %q", i, notice)
		case !isExcerpt(preview, m.Text()) || !utf8.ValidString(preview):
			return fmt.Errorf("stub %d is not made of pieces of its message: %q", i, preview)
		case framing(m)+h.Encoding.Count(fate.Text) >= m.Tokens:
			return fmt.Errorf("stub %d is no shorter than its message", i)
		}
	}
	return nil
}

var gapNote = regexp.MustCompile(`(?m)^\[winnow: (\d+) steps? removed `)

// checkNotes checks that the notes account for every dropped unit, and that what
// they quote is exact and stands in a message of the role that it may.
func checkNotes(h *history.History, made *plan.Plan) error {
	if made == nil {
		return nil
	}
	told := 0
	for _, match := range gapNote.FindAllStringSubmatch(notes(made), -1) {
		steps, _ := strconv.Atoi(match[1])
		told += steps
	}
	if dropped := strings.Count(shape(h, made), "."); told != dropped {
		return fmt.Errorf("%d units are dropped, and the notes tell of %d", dropped, told)
	}
	for host, fate := range made.Fates {
		if err := checkNote(h, host, fate.Note); err != nil {
			return fmt.Errorf("the note on %d: %w\n%s", host, err, fate.Note)
		}
	}
	return nil
}

func checkNote(h *history.History, host int, note string) error {
	role := h.Messages[host].Role
	if strings.Contains(note, carriedLabel) {
		if role != history.User {
			return errors.New("a user message has left its role")
		}
		return nil // what follows the label is the person's, and may be anything
	}
	if !utf8.ValidString(note) {
		return errors.New("it is cut inside a character")
	}
	fence, quoted := "", ""
	for line := range strings.SplitSeq(note, "\n") {
		switch {
		case fence != "" && line != fence:
			quoted += line + "\n"
		case fence != "":
			if !slices.ContainsFunc(h.Messages, func(m *history.Message) bool { return isExcerpt(quoted, m.Readable()) }) {
				return fmt.Errorf("no message has the quoted text %q", quoted)
			}
			fence, quoted = "", ""
		case strings.HasPrefix(line, "```"):
			if fence = line; h.HasCalls && role != history.Tool {
				return errors.New("a user message quotes a result")
			}
		case line != "" && line[0] != ' ' && !strings.HasPrefix(line, "- ") && !strings.HasPrefix(line, "[winnow: "):
			return fmt.Errorf("the line %q is neither winnow's nor fenced", line)
		case strings.Contains(line, " → ") && h.HasCalls && role != history.Tool:
			return fmt.Errorf("%q tells a result in a user message", line)
		}
	}
	return nil
}

// isExcerpt reports whether a text is pieces of another, in their order, with a mark at each cut.
func isExcerpt(short, text string) bool {
	for piece := range strings.SplitSeq(short, strings.TrimSpace(gapMark)) {
		var found bool
		if _, text, found = strings.Cut(text, strings.TrimSpace(piece)); !found {
			return false
		}
	}
	return true
}

func voicesIn(h *history.History) []voice {
	var l listener
	l.hear(h, len(h.Messages))
	return l.voices
}
