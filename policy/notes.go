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
	// gapTokens is the most tokens that a gap's note takes without its record.
	gapTokens = 20
	// seamTokens allows for the extra tokens that can arise where a note is joined to its
	// message.
	seamTokens = 3
)

// legend returns the text that tells the model that messages were removed, and how to recall
// them. It goes before a view's first note.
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

// finish writes the notes and returns the plan. If the notes turn out too long, it removes
// rows from the record until they fit.
func (d *draft) finish() *plan.Plan {
	for {
		made := &plan.Plan{Fates: slices.Clone(d.fates), Offer: d.terms.Offer, Tokens: d.used, Stable: d.stable}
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
	page, gaps := d.record.newPage(fates), d.findGaps()
	d.writePointers(fates)
	page.writeStubs()
	for _, g := range gaps {
		if g.host >= 0 {
			fates[g.host].Note += d.gapNote(g, page)
		}
	}
	page.writeState(gaps)
	first := slices.IndexFunc(fates, func(f plan.Fate) bool { return f.Note != "" })
	// A stub says that text was removed, but a repeated notice is dropped without a trace. So
	// a view that drops such a notice needs the legend even if it has no other note.
	if repeat := slices.Index(d.repeated, true); first < 0 && repeat >= 0 {
		first = d.hostNear(repeat)
	}
	if first >= 0 {
		// The note may begin with rows that describe this message's stub. Insert the legend
		// after those rows, so that they stay next to the stub.
		note := fates[first].Note
		own, _, _ := strings.Cut(note, "\n\n[winnow: ")
		fates[first].Note = own + legend(d.terms.Offer) + note[len(own):]
	}
	for _, unit := range d.carrying {
		for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
			fates[i].Excerpted = fates[i].Excerpted || d.isCarried(i)
		}
	}
}

// gapNote returns the note for a gap. If the gap has carried messages, the note is split at
// each of them, so that everything appears in order.
func (d *draft) gapNote(g gap, page *page) string {
	var note strings.Builder
	where := "here"
	if g.before {
		where = "that came before this call"
	}
	from := g.from
	for unit := g.from; unit < g.to; unit++ {
		_, carries := slices.BinarySearch(d.carrying, unit)
		if !carries && unit < g.to-1 {
			continue
		}
		rows, heading := page.tell(from, unit+1, g.host), ""
		if rows != "" {
			heading = ". In short:"
		}
		fmt.Fprintf(&note, "\n\n[winnow: %s removed %s%s]%s", counted(unit+1-from, "step"), where, heading, rows)
		for i := d.h.Units[unit].Start; carries && i < d.h.Units[unit].End; i++ {
			if d.isCarried(i) {
				note.WriteString(carriedLabel + cmp.Or(d.granted[i].Text, d.h.Messages[i].Text()))
			}
		}
		from = unit + 1
	}
	return note.String()
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
