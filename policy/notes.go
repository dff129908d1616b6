package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
)

const (
	// gapTokens bounds the shortest note on a gap.
	gapTokens = 20
	// noteEnd closes a note with rows, so that what follows is not taken for one.
	noteEnd = "\n[end of winnow's note]"
	// seamTokens bounds what appears only where a note meets its message.
	seamTokens = 3
)

// legend comes before a view's first note.
func legend(offer plan.Offer) string {
	how := ""
	switch offer {
	case plan.ByTool:
		how = " Call _recall with a §id for its exact text, or _recall_meta to search them."
	case plan.ByLine:
		how = " To read one, reply with only the line: _recall §id (then a chunk number, if needed)." +
			" To search them, reply with only: _recall_meta words"
	case plan.NoRecall:
	}
	return "\n\n[winnow: some messages were removed to save space." + how + "]"
}

func legendTokens(h *history.History, offer plan.Offer) int {
	return h.Encoding.Count(legend(offer)) + seamTokens
}

func toolTokens(h *history.History, offer plan.Offer) int {
	if offer == plan.ByTool {
		return recall.ToolTokens(h.Encoding)
	}
	return 0
}

// finish writes the notes, leaves out of them what does not fit after all, and
// returns the plan.
func (d *draft) finish() *plan.Plan {
	for {
		made := &plan.Plan{Fates: slices.Clone(d.fates), Offer: d.terms.Offer, Tokens: d.used}
		d.writeNotes(made.Fates)
		for i := range made.Fates {
			if fate := &made.Fates[i]; fate.Note != "" {
				tokens := d.noteTokens(i, *fate)
				fate.Tokens, made.Tokens = fate.Tokens+tokens, made.Tokens+tokens
			}
		}
		if excess := made.Tokens - d.target.total; excess <= 0 || d.record == nil || !d.record.shed(excess) {
			return made
		}
	}
}

// noteTokens returns what a note adds to its message. In content that is a list
// of parts, the note is a part of its own.
func (d *draft) noteTokens(i int, fate plan.Fate) int {
	const seamBytes = 256
	text, count := cmp.Or(fate.Text, d.h.Messages[i].Text()), d.h.Encoding.Count
	text = strings.ToValidUTF8(text[max(len(text)-seamBytes, 0):], "")
	body := strings.TrimLeft(fate.Note, "\n")
	breaks := fate.Note[:len(fate.Note)-len(body)]
	return count(body) + max(count(text+breaks), count(text+"\n"+breaks), count(text)+1) - count(text)
}

func (d *draft) writeNotes(fates []plan.Fate) {
	var page *page
	if d.record != nil {
		page = d.record.newPage(fates)
	}
	gaps := d.findGaps()
	notes := make([]strings.Builder, len(gaps))
	for n, g := range gaps {
		d.writeGap(&notes[n], g, page)
	}
	page.writeStubs()

	for n, g := range gaps {
		if g.host >= 0 {
			fates[g.host].Note += notes[n].String()
		}
	}
	first := slices.IndexFunc(fates, func(f plan.Fate) bool { return f.Note != "" })
	// A stub is its own notice, but a repeat leaves no trace.
	if repeat := slices.Index(d.repeated, true); first < 0 && repeat >= 0 {
		first = d.hostNear(repeat)
	}
	if first >= 0 {
		fates[first].Note = legend(d.terms.Offer) + page.legend() + fates[first].Note
	}
	for _, unit := range d.carrying {
		for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
			fates[i].Excerpted = fates[i].Excerpted || d.isCarried(i)
		}
	}
}

// writeGap tells a gap in stretches, each up to a message that is carried.
func (d *draft) writeGap(note *strings.Builder, g gap, page *page) {
	where := "here"
	if g.before {
		where = "that came before this call"
	}
	note.WriteString(page.catchUp(g.host))
	from := g.from
	for unit := g.from; unit < g.to; unit++ {
		_, carries := slices.BinarySearch(d.carrying, unit)
		if !carries && unit < g.to-1 {
			continue
		}
		summary, rows := page.tell(from, unit+1, g.host)
		fmt.Fprintf(note, "\n\n[winnow: %s removed %s%s]%s", counted(unit+1-from, "step"), where, summary, rows)
		if !carries && rows != "" {
			note.WriteString(noteEnd)
		}
		for i := d.h.Units[unit].Start; carries && i < d.h.Units[unit].End; i++ {
			if d.isCarried(i) {
				note.WriteString(carriedLabel + cmp.Or(d.granted[i].Text, d.h.Messages[i].Text()))
			}
		}
		from = unit + 1
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
