package policy

import (
	"cmp"
	"math"
	"path"
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
	"winnow/policy/internal/quote"
	"winnow/scorer/items"
)

// A record tells what happened in the gaps of a view, and in its stubs.
type record struct {
	d       *draft
	log     *work.Log
	index   *items.Index
	texts   []string // of the messages, as far as the scorers read them
	removed work.Removals
	paths   *paths

	entries  []entry // in the order of the history
	byUnit   []int   // each unit's first entry, the head's first, and one past the last
	listed   []int   // in the order in which they were chosen; once for each detail
	hosts    []int   // for each dropped unit, that of its gap
	lastOpen int     // where the last gap begins whose note may quote tools
	tokens   int     // that it has reserved in the draft
	terse    bool    // it leaves out its summaries
	excerpts *quote.Selection
}

// An entry is one row of a record, under which its message's excerpts go.
type entry struct {
	kind    entryKind
	unit    int
	message int
	step    *work.Step
	main    bool // of a step's two entries, the one that stands for it

	weight float64
	detail detail
	tokens [complete + 1]int // by detail, once counted
}

type entryKind uint8

const (
	remarkEntry entryKind = iota // what the model said beside an action
	answerEntry                  // what it said in a turn with none
	callEntry
	resultEntry
	userEntry
)

type detail uint8

const (
	unlisted detail = iota // only a heading, if it has excerpts
	brief
	fuller
	complete
)

// What an entry is worth to a reader.
const (
	// The outline is never folded while there is any room: the plan, the person's
	// messages, how each answer began, and the last change to each file.
	outlineWeight = 100.0
	// Below this an entry is not worth its tokens even where there is room.
	leastWeight = 0.5

	conclusionWeight = 6.0
	remarkWeight     = 1.5
	intentWeight     = 0.25
	troubleWeight    = 4.0
	deedWeight       = 1.5
	lookWeight       = 0.6
	replacedWeight   = 0.3
	// Each further detail of a remark is worth a share of the one before. For an
	// answer, that starts from a weight of its own.
	moreShare    = 0.25
	answerWeight = 10.0
)

func newRecord(d *draft, log *work.Log, x *items.Index) *record {
	r := &record{d: d, log: log, index: x, texts: x.Texts, removed: log.Removals(), paths: newPaths(log)}
	d.record = r
	weights := stepWeights(log)
	steps := log.Steps
	for unit := -1; unit <= d.newest(); unit++ {
		r.byUnit = append(r.byUnit, len(r.entries))
		start, end := d.span(unit)
		acted := len(steps) > 0 && steps[0].Unit == unit
		for i := start; i < end; i++ {
			r.addMessage(unit, i, acted)
			for ; len(steps) > 0 && steps[0].Message == i; steps = steps[1:] {
				r.addStep(steps[0], weights[steps[0]])
			}
		}
	}
	r.byUnit = append(r.byUnit, len(r.entries))
	return r
}

func (r *record) addMessage(unit, i int, acted bool) {
	e := entry{unit: unit, message: i, kind: userEntry}
	switch m := r.d.h.Messages[i]; {
	case m.Role == history.Model && acted:
		e.kind = remarkEntry
		e.weight = weightOfRemark(r.spoken(&e))
	case m.Role == history.Model:
		e.kind, e.weight = answerEntry, outlineWeight
	case r.log.StepOf(i) != nil, r.d.outdated[i], r.d.voices[i] == fixedVoice:
		return
	case r.d.voices[i] == personVoice:
		e.weight = 2 * outlineWeight
	case isReport(m.Text()):
		e.weight = troubleWeight
	default:
		e.weight = lookWeight
	}
	if e.kind == userEntry || r.spoken(&e) != "" {
		r.entries = append(r.entries, e)
	}
}

func (r *record) addStep(step *work.Step, weight float64) {
	call := entry{kind: callEntry, unit: step.Unit, message: step.Message, step: step}
	result := entry{kind: resultEntry, unit: step.Unit, message: step.Result, step: step}
	// An id leads to what there is to recall: of a change, that is the call.
	main := &result
	if step.Result < 0 || step == r.log.PlanStep || (step.Changes() || step.Kind == work.Plan) && step.Status != work.Failed {
		main = &call
	}
	main.main, main.weight = true, weight
	switch {
	case step.Result < 0:
		r.entries = append(r.entries, call)
	case main == &call:
		r.entries = append(r.entries, call, result)
	default:
		r.entries = append(r.entries, result, call)
	}
}

func stepWeights(log *work.Log) map[*work.Step]float64 {
	weights := make(map[*work.Step]float64, len(log.Steps))
	changed := map[string][]*work.Step{}
	for _, step := range slices.Backward(log.Steps) {
		weight := deedWeight
		switch {
		case step == log.PlanStep:
			weight = 8 * outlineWeight
		case step.Kind == work.Ask:
			weight = 2 * outlineWeight
		case step.Kind == work.Plan:
			weight = 0 // the plan as it stands tells it all
		case step.ReplacedBy != nil && step.Troubled:
			weight = deedWeight
			weights[step.ReplacedBy] = max(weights[step.ReplacedBy], troubleWeight) // how it ended
		case step.ReplacedBy != nil:
			weight = replacedWeight
		case step.Kind == work.Read, step.Kind == work.Search, step.Changes() && step.Changed:
			weight = lookWeight
		case step.Troubled && !step.Changes(), step.Kind == work.Report, step.Kind == work.Load:
			weight = troubleWeight
		}
		for _, file := range step.Files {
			name := path.Base(file)
			if step.Changes() && step.Status != work.Failed && !slices.ContainsFunc(changed[name], func(later *work.Step) bool { return later.About(file) }) {
				weight, changed[name] = outlineWeight, append(changed[name], step)
			}
		}
		weights[step] = weight
	}
	return weights
}

// host returns the message whose note takes an entry, or -1 if it needs none.
func (r *record) host(e *entry) int {
	d := r.d
	switch fate := d.fates[e.message]; {
	case e.main && e.step == r.log.PlanStep && e.step.Tasks == nil && d.kept(e.unit):
		return d.outputHost(e.unit) // the call shows only a change to the plan
	case fate.Action == plan.Stub:
		return e.message
	case fate.Action == plan.Keep, d.kept(e.unit), d.isCarried(e.message):
		return -1
	}
	return r.hosts[e.unit]
}

// mayQuote reports whether an entry's host may show the text of its message.
// Arguments often repeat a tool's text, so they count as that.
func (r *record) mayQuote(e *entry) bool {
	switch host := r.host(e); {
	case host < 0:
		return false
	case host == e.message, e.kind == remarkEntry, e.kind == answerEntry:
		return true
	case e.kind != userEntry || r.d.voices[e.message] == outputVoice:
		return r.d.holdsOutput(host)
	default:
		return r.d.h.Messages[host].Role == r.d.h.Messages[e.message].Role
	}
}

// settle brings the record up to date with the draft, and reserves its tokens.
func (r *record) settle() {
	r.hosts = make([]int, len(r.d.forms))
	gaps := r.d.findGaps()
	r.lastOpen = 0
	for _, g := range gaps {
		if r.d.holdsOutput(g.host) {
			r.lastOpen = g.from
		}
		for unit := g.from; unit < g.to; unit++ {
			r.hosts[unit] = g.host
		}
	}
	tokens := rowLegendTokens + min(len(gaps)+len(r.d.carrying), len(r.log.Steps))*summaryTokens
	r.paths.reset()
	for n := range r.entries {
		if e := &r.entries[n]; e.detail > unlisted && r.host(e) >= 0 {
			e.tokens = [complete + 1]int{}
			tokens += r.cost(e, e.detail) + r.paths.charge(e.step, r.d.h.Encoding, true)
		}
	}
	r.d.reserved, r.tokens = r.d.reserved+tokens-r.tokens, tokens
}

// cost returns the tokens of an entry's row, with its files' names in short.
func (r *record) cost(e *entry, at detail) int {
	if e.tokens[at] == 0 {
		e.tokens[at] = r.d.h.Encoding.Count(r.row(e, at, r.paths.short))
	}
	return e.tokens[at]
}

// list adds the entries of at least some weight that are worth most for their
// size, the newer before the older, within some tokens.
func (r *record) list(tokens int, least float64) {
	type candidate struct {
		entry int
		to    detail
		rank  float64
	}
	room := r.d.left()
	r.settle()
	tokens = min(tokens+max(r.d.left()-room, 0), r.d.left())

	var candidates []candidate
	for n := range r.entries {
		e := &r.entries[n]
		if e.weight == 0 || e.weight < least || r.host(e) < 0 || e.kind == userEntry && r.host(e) == e.message {
			continue
		}
		rank := e.weight * freshness(r.d.newest()-e.unit)
		if e.kind == resultEntry && e.step.Troubled && e.weight < outlineWeight && !r.mayQuote(e) {
			rank *= lookWeight / troubleWeight // a failure without its cause only alarms
		}
		if e.detail < brief {
			candidates = append(candidates, candidate{n, brief, rank})
		}
		weight := min(e.weight, answerWeight)
		for to := fuller; to <= complete && least < outlineWeight && !showsAll(len(r.spoken(e)), to-1); to++ {
			weight *= moreShare
			if e.detail < to && weight >= least {
				candidates = append(candidates, candidate{n, to, rank * weight / e.weight})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.rank, a.rank), b.entry-a.entry) })

	const patience = 32 // rows that do not fit
	for misfits, n := 0, 0; n < len(candidates) && misfits < patience; n++ {
		e, to := &r.entries[candidates[n].entry], candidates[n].to
		if e.detail != to-1 {
			continue
		}
		cost := r.cost(e, to) + r.paths.charge(e.step, r.d.h.Encoding, false)
		if e.detail > unlisted {
			cost -= r.cost(e, e.detail)
		}
		if cost > tokens {
			misfits++
			continue
		}
		r.paths.charge(e.step, r.d.h.Encoding, true)
		e.detail, r.listed = to, append(r.listed, candidates[n].entry)
		tokens, r.tokens, r.d.reserved = tokens-cost, r.tokens+cost, r.d.reserved+cost
	}
}

// freshness falls from 1 with an entry's age in units.
func freshness(age int) float64 { return 1 / math.Sqrt(1+float64(age)/12) }

// shed takes back at least some tokens, the least worthy first, and reports
// whether there was anything to take.
func (r *record) shed(tokens int) bool {
	if r.excerpts.Shed(tokens) {
		return true
	}
	if len(r.listed) == 0 {
		wasTerse := r.terse
		r.terse = true
		return !wasTerse
	}
	for ; tokens > 0 && len(r.listed) > 0; r.listed = r.listed[:len(r.listed)-1] {
		e := &r.entries[r.listed[len(r.listed)-1]]
		if r.host(e) >= 0 {
			tokens -= r.cost(e, e.detail)
		}
		e.detail--
	}
	return true
}
