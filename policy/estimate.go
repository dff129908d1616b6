package policy

// expected estimates the size of the view that a compaction would now leave in automatic
// mode. The second result estimates how many tokens at the start of that view the previous
// compaction's view had too. The argument is the number of units that the history had at the
// previous compaction.
func (l *ledger) expected(since int) (tokens, unchanged int) {
	t := l.target(0)
	if !l.policy.tellsStory {
		return t.total, l.system
	}
	tokens = min(l.pinned+t.request+t.newest+min(l.protected, l.policy.protection.limit(t.scale))+l.outline.size()+l.outline.liveSize()+l.outline.passageRoom(), t.total)
	if tokens > t.total-t.total/20 {
		return tokens, l.system // the plan is likely to shorten the outline further
	}
	return tokens, min(l.system+l.outline.unchangedSince(since), tokens)
}

// liveSize estimates the tokens for the work under way, apart from its request and
// its newest unit.
func (o *outline) liveSize() int {
	steps, window := o.current.steps, 0
	for _, c := range o.chapters[o.settled:] {
		steps += c.steps
	}
	for _, tokens := range o.window[:max(len(o.window)-1, 0)] {
		window += tokens
	}
	return o.recentWords() + min(steps*tokensAt[full].perStep, o.part(recordPercent)) + min(window, o.windowRoom())
}

// unchangedSince estimates how many tokens at the start of a view have not changed since the
// history had the given number of units. It does not count the system prompt.
func (o *outline) unchangedSince(units int) int {
	if o.headChanged > units {
		return 0
	}
	tokens, last := o.opening, -1
	for k := o.from[onlyAsked]; k < o.settled && o.chapters[k].changed <= units; k++ {
		tokens, last = tokens+o.chapters[k].size[o.levelOf(k)], o.chapters[k].last
	}
	for _, g := range o.held {
		if g.unit <= last {
			tokens += g.tokens
		}
	}
	return tokens
}

// likelyToChange returns the oldest unit whose chapter is likely to drop a level by
// the next compaction. It assumes that the coming chapters are as large as the latest.
func (o *outline) likelyToChange() int {
	const interval = 50 // about how many units pass between compactions
	var coming [gone]int
	for k := len(o.chapters) - 1; k >= 0 && o.chapters[k].last >= o.units-interval; k-- {
		for at := range gone {
			coming[at] += o.chapters[k].size[at]
		}
	}
	unit := o.units
	for at := full; at < gone && o.from[at] < o.settled && o.used[at]+coming[at] > o.roomAt(at); at++ {
		unit = o.chapters[o.from[at]].asked
	}
	return unit
}
