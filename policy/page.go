package policy

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/history/plan"
)

// A page writes a record into a plan's notes. Each attempt to fit the notes uses a new
// page. A nil page writes nothing.
type page struct {
	d     *draft
	fates []plan.Fate
	rows  []row // in the order of the history
	state []row
	// anchor is the first long path that the page wrote in full, split at its slashes.
	anchor []string
}

func (r *record) newPage(fates []plan.Fate) *page {
	if r == nil {
		return nil
	}
	r.settle()
	rows := slices.Clone(r.rows)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.message-b.message, a.order-b.order) })
	return &page{d: r.d, fates: fates, rows: rows, state: r.state}
}

// tell returns the text of the rows for a range of dropped units. The unit at the upper
// bound is not included.
func (p *page) tell(from, to, host int) string {
	if p == nil {
		return ""
	}
	var note strings.Builder
	first, _ := slices.BinarySearchFunc(p.rows, p.d.h.End(from), func(written row, message int) int { return written.message - message })
	for _, written := range p.rows[first:] {
		if written.message >= p.d.h.End(to) {
			break
		}
		note.WriteString("\n- " + p.write(written, host))
	}
	return note.String()
}

// writeStubs puts the rows about each stubbed result under its stub.
func (p *page) writeStubs() {
	if p == nil {
		return
	}
	for _, written := range p.rows {
		if p.fates[written.message].Action == plan.Stub {
			p.fates[written.message].Note += "\n- " + p.write(written, written.message)
		}
	}
}

func (p *page) write(written row, host int) string {
	text := written.text
	for _, file := range written.files {
		text = strings.Replace(text, file, p.shorten(file), 1)
	}
	if !p.d.holdsOutput(host) || written.quote == "" {
		return text
	}
	if written.message >= 0 {
		p.fates[written.message].Excerpted = true
	}
	return text + written.quote
}

// shorten abbreviates a file's path. The first long path on a page stays whole. In a later
// path, "…" replaces the folders that the two paths share, except for the last shared
// folder. After /home/me/shop/src/a.go, the path /home/me/shop/src/b.go becomes …/src/b.go.
func (p *page) shorten(file string) string {
	const leastShared = 4
	parts := strings.Split(file, "/")
	if p.anchor == nil && len(parts) > leastShared {
		p.anchor = parts
		return file
	}
	shared := 0
	for shared < min(len(parts), len(p.anchor))-1 && parts[shared] == p.anchor[shared] {
		shared++
	}
	if shared < leastShared {
		return file
	}
	return "…/" + strings.Join(parts[shared-1:], "/")
}

// stateHost returns the message that gets the note on how things stand, or -1. The note
// changes at every compaction, so it must come after the messages that should stay the
// same. A tool's result is preferred, because only there may the note quote a tool.
func (d *draft) stateHost(lastGap gap) int {
	host := lastGap.host
	if host >= d.stable && d.holdsOutput(host) {
		return host
	}
	for i := len(d.fates) - 1; i >= d.stable; i-- {
		if d.takesNote(i) && d.holdsOutput(i) {
			return i
		}
		if d.takesNote(i) && host < d.stable {
			host = i
		}
	}
	return host
}

// writeState writes the note on how things stand.
func (p *page) writeState(gaps []gap) {
	if p == nil || len(p.state) == 0 || len(gaps) == 0 {
		return
	}
	host := p.d.stateHost(gaps[len(gaps)-1])
	if host < 0 {
		return
	}
	note := ""
	for _, written := range p.state {
		if written.message >= 0 && p.fates[written.message].Action == plan.Keep {
			// The message that the row describes was put back in the view after the row was
			// chosen.
			continue
		}
		if text := p.write(written, host); text != "" {
			note += "\n- " + text
		}
	}
	if note != "" {
		p.fates[host].Note += stateHeading + note
	}
}
