package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/prose"
	"winnow/internal/history/work"
)

// A task is one request of the person and the work that followed it. Here a request is what
// the person asked for, and not an HTTP request. A task is unrelated to [work.Task], which
// is an item of an agent's to-do list.
type task struct {
	asked int // the unit that ends with the request, or -1 for the head
	last  int // the unit that ends with the next request

	words int // the request's tokens
	// The field "heard" counts the tokens of subagents' reports, and of what the person said
	// through tools.
	heard int
	// steps counts the tool calls.
	steps   int
	size    [gone]int // about how many tokens the task takes at each level
	changed int       // how many units the history had when this task's part of the view last changed
}

// A level is the amount of detail with which a view shows a finished task.
type level uint8

const (
	full      level = iota // the request, a record of the work, and the whole answer
	brief                  // the request, the main things done, and the gist of the answer
	slight                 // the request, a line or two on what was done, and how the answer began
	onlyAsked              // the request alone
	gone
)

// tokensAt holds the most tokens that each part of a task gets at each level.
var tokensAt = [gone]struct{ pasted, record, perStep, answer, heard int }{
	// The model may answer several times in one task, as subagents' reports come in. At the
	// full level the task's last answer stays whole, so the limit "answer" applies only to the
	// task's other answers.
	full:      {pasted: 1500, record: 800, perStep: 30, answer: 500, heard: 1400},
	brief:     {pasted: 500, record: 320, perStep: 15, answer: 400, heard: 450},
	slight:    {pasted: 120, record: 130, perStep: 6, answer: 30},
	onlyAsked: {pasted: 120},
}

// These are percentages of an outline's room. Each is an upper limit. They can add up to
// more than 100, because a session seldom comes near more than two of the limits.
const (
	fullPercent   = 25
	briefPercent  = 22
	slightPercent = 50
	askedPercent  = 60
	guidesPercent = 40
	storyPercent  = 72 // for the settled tasks and the guides together
	pastedPercent = 40 // for one message that the person pasted
	recordPercent = 11 // for the record of the work under way
	heardPercent  = 15 // for reports and the person's answers in the work under way
	// The recent window gets this many thousandths of the room for each of its units.
	windowPermille = 25
	// Just after the model has answered and the person has made a new request, the recent
	// window shrinks to this percentage of its usual size.
	answeredPercent = 40
)

// An outline decides, from sizes alone, how much of each task and each guide a view
// shows. It reads a history unit by unit from the start. So every compaction reaches the
// same decisions about the old units, and nothing has to be stored.
//
// When the tasks at one level outgrow their room, several of the oldest drop a level at
// once. So the start of a view seldom changes.
type outline struct {
	log *work.Log
	// The field "room" is how many tokens a compaction may usually fill. It is the budget
	// minus the system prompt and the tools, multiplied by the setting "fill". In automatic
	// mode it is at most the setting "keep".
	room     int
	recent   int
	hasCalls bool
	units    int

	tasks   []task // the finished ones
	current task
	// The field "settled" counts the tasks that ended before the recent window. The later tasks
	// and the current task together are "the work under way".
	settled int
	from    [gone]int // the oldest task at each level
	used    [gone]int // the tokens of the tasks at each level
	said    map[history.Sum]bool
	// All copies of the outline (see [outline.forDraft]) share one shelf.
	shelf *shelf

	opening     int   // the tokens of the person's messages in the head
	headChanged int   // how many units the history had when the head's part of the view last changed
	window      []int // the tokens of the recent units
	// justAnswered is true if the newest unit holds an agent's answer and the person's next
	// request.
	justAnswered bool
	guides
}

func (l *ledger) newOutline() *outline {
	o := &outline{
		log: l.policy.tools.NewLog(), room: share(l.policy.fill, max(l.terms.Budget-l.systemTokens, 0)), recent: l.policy.recent, hasCalls: l.h.HasCalls,
		current: task{asked: -1}, said: map[history.Sum]bool{}, shelf: &shelf{uses: map[prose.Word]int{}, copies: map[string]int{}}, guides: guides{named: map[string]bool{}},
	}
	if l.terms.Keep > 0 {
		o.room = min(o.room, l.terms.Keep)
	}
	for i, m := range l.h.Messages[:l.h.Head] {
		if l.voices[i] == personVoice {
			o.current.words += m.Tokens
		}
		o.noteMessage(l.h, i, -1, l.voices[i])
	}
	if o.opening = o.current.words; o.opening > o.part(pastedPercent) {
		o.opening = o.pastedAt(full, o.opening)
	}
	return o
}

// part returns a percentage of the room.
func (o *outline) part(percent int) int { return o.room * percent / 100 }

// pastedAt returns the most tokens that a person's message of the given size gets at a
// level. If pasted text cannot stay whole, only enough is kept for the model to recognise
// the text.
func (o *outline) pastedAt(at level, size int) int {
	whole := o.part(pastedPercent)
	if o.hasCalls {
		// Pasted text matters less in a run with tools than in a plain chat, because an agent
		// can find the results of its work in files.
		whole /= 2
	}
	if at == full && size <= whole {
		return size
	}
	return min(size, tokensAt[at].pasted, o.part(pastedPercent))
}

// recordAt returns the most tokens for a record of the given number of steps.
func recordAt(at level, steps int) int {
	return min(tokensAt[at].record, (steps+min(steps, 3))*tokensAt[at].perStep)
}

// answerAt returns the most tokens for the gist of an answer of the given size. A long
// answer gets half its size, up to the level's limit.
func answerAt(at level, size int) int {
	most := tokensAt[min(at, onlyAsked)].answer
	if at == underWay {
		most = tokensAt[full].answer
	}
	return min(size, most, max(size/2, most/2))
}

// add reads the next unit.
func (o *outline) add(h *history.History, unit int, voices []voice) {
	o.units++
	o.window = append(o.window[max(len(o.window)-o.recent+1, 0):], h.Units[unit].Tokens)
	heard, steps := 0, o.log.Add(h, unit, func(i int) bool { return voices[i] == outputVoice })
	for _, step := range steps {
		o.current.steps++
		o.noteStep(h, step)
		if isHeard(step) {
			heard += h.Messages[step.Result].Tokens
		}
	}
	next, turn := task{asked: unit}, 0
	for i := h.Units[unit].Start; i < h.Units[unit].End; i++ {
		m := h.Messages[i]
		o.noteMessage(h, i, unit, voices[i])
		switch {
		case voices[i] == fixedVoice:
			turn += m.Tokens
		case voices[i] == personVoice:
			o.addWords(&next, m)
		case isAside(m, voices[i]):
			for at := range gone {
				o.current.size[at] += m.Tokens + carryTokens
			}
		case voices[i] == noticeVoice && speeches.Of(m).notice == reportNotice:
			heard += m.Tokens
		}
	}
	o.current.heard += heard
	o.justAnswered = o.hasCalls && next.words > 0 && len(steps) == 0
	if next.words > 0 {
		o.finish(unit, turn)
		o.current = next
	} else if len(steps) == 0 {
		// The model may answer several times in one task, as reports come in.
		o.current.size[full] += answerAt(full, turn)
		o.current.size[brief] += answerAt(brief, turn)
	}
	for o.settled < len(o.tasks) && o.tasks[o.settled].last < o.units-o.recent {
		o.tasks[o.settled].changed = o.units
		o.used[full] += o.tasks[o.settled].size[full]
		o.settled++
		o.fit()
	}
}

// isAside reports whether a message is a short notice with no tag, such as "[Request
// interrupted by user]". Such a message stays in view, because a person may have written it
// and it costs little.
func isAside(m *history.Message, v voice) bool {
	return v == noticeVoice && m.Role == history.User && speeches.Of(m).short && !speeches.Of(m).tagged
}

func (o *outline) addWords(t *task, m *history.Message) {
	said := speeches.Of(m)
	t.words += max(m.Tokens, 1)
	for at := range gone {
		switch {
		case said.short && len(m.Media) == 0:
			t.size[at] += m.Tokens
		case o.said[said.sum]:
			// The person has sent this same message before. The view shows the text only once,
			// and has a stub in place of the duplicate.
			t.size[at] += gapTokens
		default:
			t.size[at] += o.pastedAt(at, m.Tokens)
		}
	}
	o.said[said.sum] = true
}

// finish closes the current task at the given unit. The second argument is the size of
// the model's final answer, in tokens.
func (o *outline) finish(unit, turn int) {
	// hostTokens estimates the size of the small step to which a record is appended.
	const hostTokens = 80
	t := o.current
	t.last = unit
	t.size[full] += turn + min(t.heard, tokensAt[full].heard) + recordAt(full, t.steps)*2/3 + min(t.steps, 1)*hostTokens
	for _, at := range []level{brief, slight, onlyAsked} {
		t.size[at] += answerAt(at, turn) + min(t.heard, tokensAt[at].heard) + recordAt(at, t.steps)*2/3 + carryTokens
	}
	o.tasks = append(o.tasks, t)
}

// roomAt returns the tokens for all the tasks at a level.
func (o *outline) roomAt(at level) int {
	if at == full && !o.hasCalls {
		// A chat has no files or tools to fall back on, so it gets twice the room.
		return 2 * o.part(fullPercent)
	}
	return o.part([gone]int{fullPercent, briefPercent, slightPercent, askedPercent}[at])
}

// fit shortens the oldest tasks of each level that has outgrown its room.
func (o *outline) fit() {
	for at := range gone {
		room := o.roomAt(at)
		if o.used[at] <= room {
			continue
		}
		goal := room * 3 / 5
		if at >= slight {
			// A task that drops from one of these levels loses its whole answer or request, so
			// fewer tasks drop at once.
			goal = room * 3 / 4
		}
		for o.used[at] > goal && (at > full || o.from[full] < o.settled-1) {
			o.lower(at)
		}
	}
	for over := o.size() > o.part(storyPercent); over; {
		over = o.shortenDetail() && o.size() > o.part(storyPercent)*3/4
	}
}

// lower moves the oldest task of a level down to the next level.
func (o *outline) lower(at level) {
	t := &o.tasks[o.from[at]]
	o.from[at]++
	o.used[at] -= t.size[at]
	if t.changed = o.units; at < onlyAsked {
		o.used[at+1] += t.size[at+1]
	} else {
		o.headChanged = o.units
	}
}

func (o *outline) levelOf(task int) level {
	for at := range gone {
		if task >= o.from[at] {
			return at
		}
	}
	return gone
}

// size estimates the tokens of the settled tasks, the opening and the guides.
func (o *outline) size() int {
	size := o.guideTokens()
	for _, used := range o.used {
		size += used
	}
	if o.current.asked >= 0 {
		size += o.opening
	}
	return size
}

// squeeze shortens the outline to the given number of tokens, for one view that is short of
// room. It shortens the person's messages last.
func (o *outline) squeeze(tokens int) {
	for o.size() > tokens {
		switch {
		case o.shortenDetail():
		case o.from[full] < o.settled:
			o.lower(full)
		case o.from[slight] < o.from[brief]:
			o.lower(slight)
		case o.opening > tokensAt[brief].pasted:
			o.opening = max(o.opening-(o.size()-tokens), tokensAt[brief].pasted)
		case o.from[onlyAsked] < o.from[slight]:
			o.lower(onlyAsked)
		default:
			return
		}
	}
}

// shortenDetail moves one task down a level or shortens one guide, and reports whether it
// could. It never removes a request or the opening of an answer.
func (o *outline) shortenDetail() bool {
	switch {
	case o.from[full] < o.settled-1:
		o.lower(full)
	case o.from[brief] < o.from[full]:
		o.lower(brief)
	default:
		return o.shortenGuide()
	}
	return true
}

// recentWords returns the tokens for the person's requests in the tasks that ended within
// the recent window.
func (o *outline) recentWords() (tokens int) {
	for _, t := range o.tasks[o.settled:] {
		tokens += o.recentLimit(t)
	}
	return tokens
}

// recentLimit returns the tokens for the request of a task that ended within the recent
// window. The request usually stays whole. It is shortened only if it is very long and the
// model has already worked on it with tools.
func (o *outline) recentLimit(t task) int {
	if t.steps == 0 || t.words <= o.part(pastedPercent) {
		return t.words
	}
	return o.pastedAt(full, t.words)
}

// windowRoom returns the tokens for the recent window, not counting the newest unit. The
// window shrinks if the newest unit is large. It also shrinks if the model has just answered
// a request, because the answer already sums up the last steps.
func (o *outline) windowRoom() int {
	room := o.room * windowPermille * o.recent / 1000
	if o.justAnswered {
		room = room * answeredPercent / 100
	}
	if len(o.window) == 0 {
		return room
	}
	return max(room-o.window[len(o.window)-1]/2, room/4)
}

// touch records that the view now shows a unit differently.
func (o *outline) touch(unit int) {
	k, _ := slices.BinarySearchFunc(o.tasks, unit, func(t task, unit int) int { return t.last - unit })
	if unit < 0 || k < o.from[onlyAsked] {
		o.headChanged = o.units
	} else if k < len(o.tasks) {
		o.tasks[k].changed = o.units
	}
}
