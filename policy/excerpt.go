package policy

import (
	"slices"

	"winnow/internal/history/prose"
	"winnow/internal/history/work"
	"winnow/policy/internal/quote"
	"winnow/scorer/items"
)

// Each claim on the room gets at most a share of what those before it left, so
// that the last ones always get something.
const (
	typedShare        = 0.5
	talkShare         = 0.5
	pastedShare       = 0.25 // beyond what the ledger set aside
	instructionsShare = 0.3
	reportsShare      = 0.22
	outlineShare      = 0.35
	windowShare       = 0.17
	turnsShare        = 0.35
	recordShare       = 0.3
	// Excerpts take this much however little they are worth.
	sureShare = 0.3
	// The window grows by this much of what the excerpts have no use for.
	windowRestShare = 0.6
)

// Worth is in expected uses: a value that the model is sure to write is worth 1.
const (
	lineWorth = 1.8

	// Tokens are billed, and scraps crowd a reader. So an excerpt must be worth this
	// much for each token, or its room goes to the story or stays empty.
	tokenPrice = 0.0004
)

// selectExcerpt keeps the story of the run: the person's words, the working
// state and a record of each gap. The rest goes to the recent window, and to the
// lines and values that the model is likely to write again.
func selectExcerpt(d *draft) {
	d.keepsShort = true
	scored := d.scored()
	log := d.policy.tools.Read(scored, func(i int) bool { return d.voices[i] == outputVoice })
	typed := d.typed()
	if prose.IsChat(d.h) {
		typed = byChance(typed, d.policy.weights.ScoreChat(scored))
	}
	d.keepStory(log, typed)

	index := items.New(scored)
	r := newRecord(d, log, index)
	r.list(share(outlineShare, d.left()), outlineWeight)
	d.keepThread(share(windowShare, d.left()))
	d.openTurns(log, share(turnsShare, d.left()))
	r.list(share(recordShare, d.left()), 0)

	q := r.newQuoter(index, d.worthOfItems(index, log))
	limits := quote.Limits{Room: d.left(), Sure: share(sureShare, d.left()), Floor: tokenPrice}
	r.excerpts = q.Select(limits)

	unused := func() int { return d.left() - r.excerpts.Total() }
	d.openTurns(log, unused())
	d.keepWindow(share(windowRestShare, unused()), bare)
	r.list(unused(), leastWeight)
	r.tell(q)
	limits.Room = d.left()
	r.excerpts = r.excerpts.Revise(limits)
}

// keepStory keeps the person's words and the working state.
func (d *draft) keepStory(log *work.Log, typed []int) {
	before := d.left()
	d.keepOpening()
	d.keepTyped(typed, max(share(typedShare, d.left()), d.target.spoken-(before-d.left())), true)
	answers := d.keepAnswers(log, share(typedShare, d.left()))

	// What the last few exchanges said is what the present one works on.
	spare := d.left() - share(talkShare, d.left())
	for unit := d.newest() - 1; unit >= 0 && unit > d.newest()-d.policy.recent && d.isTalk(unit+1) && d.isTalk(unit); unit-- {
		d.raise(unit, whole, spare)
	}

	pasted := slices.Concat(d.voiced(personVoice), answers)
	slices.SortFunc(pasted, func(a, b int) int { return b - a })
	setAside := min(max(d.target.spoken-(before-d.left()), 0), share(spokenShare, d.left()))
	d.keepLong(pasted, setAside+share(pastedShare, d.left()-setAside), true)
	d.keepInstructions(log, d.stateRoom(instructionsShare))
	d.keepLong(d.reports(log), d.stateRoom(reportsShare), true)
}

// stateRoom returns a share of what is left. Under a small budget it is up to
// twice that, or a single skill or report would seldom stay whole.
func (d *draft) stateRoom(fraction float64) int {
	const usualRoom = 13_000
	return share(fraction, max(d.left(), min(2*d.left(), usualRoom)))
}

// keepThread keeps the recent window within some tokens. What the model said
// comes before long results, which excerpts can stand in for.
func (d *draft) keepThread(tokens int) {
	spare := d.left() - tokens
	first := max(len(d.h.Units)-d.policy.recent, 0)
	for unit := d.newest() - 1; unit >= first && d.raise(unit, bare, spare); {
		unit--
	}
	d.keepWindow(d.left()-spare, bare)
}

func (d *draft) worthOfItems(index *items.Index, log *work.Log) []float64 {
	worth := d.policy.weights.ScoreItems(index, log)
	for id := range worth {
		if index.Items[id].IsLine {
			worth[id] *= lineWorth
		}
	}
	return worth
}
