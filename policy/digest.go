package policy

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/view/recall"
)

const (
	// joinSlack covers tokens that appear only where two texts meet.
	joinSlack = 6
	// idsShare is the part of the room that a page of ids may take, up to maxIDs.
	idsShare = 0.08
	maxIDs   = 50
	idTokens = 12
	// Excerpts bring the ids that matter, with a hint of what each one holds.
	maxIDsBesideExcerpts = 4
	// digestEnd closes the digest, so that what follows is not taken for part of it.
	digestEnd = "\n[end of winnow's note]"
)

func note(offer plan.Offer, removed int) string {
	how := ""
	switch offer {
	case plan.ByTool:
		how = " Call _recall with a §id for its exact text, or _recall_meta to search them."
	case plan.ByLine:
		how = " To read one, reply with only the line: _recall §id (then a chunk number, if needed)." +
			" To search them, reply with only: _recall_meta words"
	case plan.NoRecall:
	}
	if removed == 0 {
		return "\n\n[winnow: earlier messages were shortened to save space." + how + "]"
	}
	return fmt.Sprintf("\n\n[winnow: %d earlier messages were removed to save space.%s]", removed, how)
}

func noteTokens(h *history.History, offer plan.Offer) int {
	return h.Encoding.Count(note(offer, 999_999) + digestEnd)
}

func toolTokens(h *history.History, offer plan.Offer) int {
	if offer == plan.ByTool {
		return recall.ToolTokens(h.Encoding)
	}
	return 0
}

// offerTokens returns the least that tells a model how to recall.
func offerTokens(h *history.History, offer plan.Offer) int {
	if offer == plan.ByLine {
		return noteTokens(h, offer) + joinSlack
	}
	return toolTokens(h, offer)
}

// reserveIDs sets room aside for a page of the dropped messages' ids.
func (d *draft) reserveIDs() {
	d.reserved += min(max(share(idsShare, d.left()), min(d.left(), 3*idTokens), 0), maxIDs*idTokens)
}

// observationIn returns the last message of a unit that may carry quoted tool
// text, or -1. Where there are tool calls, that is only a tool's result.
func (d *draft) observationIn(unit int) int {
	for i := d.h.Units[unit].End - 1; i >= d.h.Units[unit].Start; i-- {
		if stubbable(d.h, i) && (d.h.Messages[i].Role == history.Tool || !d.h.HasCalls) {
			return i
		}
	}
	return -1
}

// secureCarrier makes sure, if there is room, that an older unit is kept which
// can carry the digest. It reports whether any kept unit can carry excerpts.
func (d *draft) secureCarrier() bool {
	cheapest, least := -1, 0
	for unit := d.newest() - 1; unit >= 0; unit-- {
		if d.observationIn(unit) >= 0 && d.forms[unit] > dropped {
			return true
		}
	}
	for unit, tried := d.newest()-1, 0; unit >= 0 && tried < 32; unit-- {
		if d.observationIn(unit) < 0 {
			continue
		}
		if cost := d.cost(unit, bare); cheapest < 0 || cost < least {
			cheapest, least = unit, cost
		}
		tried++
	}
	return cheapest >= 0 && d.raise(cheapest, bare, d.left()/2) || d.observationIn(d.newest()) >= 0
}

// carrier returns the message nearest to the last gap that can carry the
// digest, or -1. The newest unit and a person's message are last resorts.
func (d *draft) carrier() int {
	gap := d.newest()
	for gap > 0 && d.forms[gap] > dropped {
		gap--
	}
	var order []int
	for unit := gap; unit < d.newest(); unit++ {
		order = append(order, unit)
	}
	for unit := gap - 1; unit >= 0; unit-- {
		order = append(order, unit)
	}
	for _, unit := range append(order, d.newest()) {
		if i := d.observationIn(unit); i >= 0 && d.forms[unit] > dropped {
			return i
		}
	}
	for i, m := range slices.Backward(d.h.Messages) {
		if m.Role == history.User && !m.Frozen && !d.pins[i] && d.fates[i].Action != plan.Drop {
			return i
		}
	}
	return -1
}

// finish writes the digest into what room there is, and returns the plan.
func (d *draft) finish() *plan.Plan {
	made := &plan.Plan{Fates: d.fates, Offer: d.terms.Offer}
	var gone []int
	for i, fate := range d.fates {
		if fate.Action == plan.Drop {
			gone = append(gone, i)
		}
	}
	if carrier := d.carrier(); carrier >= 0 && (len(gone) > 0 || d.excerpts != "") {
		digest := d.writeDigest(carrier, gone)
		d.fates[carrier].Note = digest
	}
	made.Tokens = d.used
	return made
}

func (d *draft) writeDigest(carrier int, gone []int) string {
	opening := note(d.terms.Offer, len(gone))
	excerpts := d.excerpts
	if d.h.HasCalls && d.h.Messages[carrier].Role != history.Tool {
		excerpts = ""
	}
	room := d.target.total - d.used - joinSlack
	ids := d.idPage(gone, room-d.h.Encoding.Count(opening+excerpts+digestEnd))
	for _, digest := range []string{opening + ids + excerpts + digestEnd, opening + excerpts + digestEnd, opening} {
		if fate := d.carrying(carrier, digest); d.used-d.fates[carrier].Tokens+fate.Tokens <= d.target.total {
			d.set(carrier, fate)
			if excerpts == "" || digest == opening {
				d.unmarkExcerpts()
			}
			return digest
		}
	}
	d.unmarkExcerpts()
	return ""
}

func (d *draft) unmarkExcerpts() {
	for i := range d.fates {
		d.fates[i].Excerpted = false
	}
}

// carrying returns a message's fate with the digest counted in.
func (d *draft) carrying(i int, digest string) plan.Fate {
	fate, text := d.fates[i], d.h.Messages[i].Text
	if fate.Action == plan.Stub {
		text = fate.Text
	}
	count := d.h.Encoding.Count
	// In content that is a list of parts, the digest is a part of its own.
	fate.Tokens += max(count(text+digest), count(text+"\n"+digest)) - count(text)
	return fate
}

// idPage lists the newest of the dropped messages' ids that fit in room.
func (d *draft) idPage(gone []int, room int) string {
	const heading = "\nThe newest of them:"
	room -= d.h.Encoding.Count(heading)
	most := maxIDs
	if d.excerpts != "" {
		most = maxIDsBesideExcerpts
	}
	var ids []string
	for _, i := range slices.Backward(gone) {
		id := " " + d.h.ID(i)
		if room -= d.h.Encoding.Count(id); room < 0 || len(ids) == most {
			break
		}
		ids = append(ids, id)
	}
	if len(ids) == 0 {
		return ""
	}
	slices.Reverse(ids)
	return heading + strings.Join(ids, "")
}
