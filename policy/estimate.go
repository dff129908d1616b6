package policy

// The method "expected" estimates the size of the view that a compaction would now leave in
// automatic mode. The second return value estimates the tokens in the prefix that the new
// view would share with the current view. The argument is the number of units that the
// history had at the previous compaction.
func (l *ledger) expected(since int) (tokens, unchanged int) {
	t := l.target(0)
	if !l.policy.tellsStory {
		return t.total, l.systemTokens
	}
	tokens = min(l.pinnedTokens+t.requestRoom+t.newestRoom+min(l.protectedTokens, l.policy.protection.limit(t.scale))+l.outline.size()+l.outline.liveSize()+l.outline.passageRoom(), t.total)
	if tokens > t.total-t.total/20 {
		return tokens, l.systemTokens // the plan is likely to shorten the outline further
	}
	return tokens, min(l.systemTokens+l.outline.unchangedSince(since), tokens)
}

// liveSize estimates the tokens for the work under way, apart from its request and
// its newest unit.
func (o *outline) liveSize() int {
	steps, window := o.current.steps, 0
	for _, t := range o.tasks[o.settled:] {
		steps += t.steps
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
	for k := o.from[onlyAsked]; k < o.settled && o.tasks[k].changed <= units; k++ {
		tokens, last = tokens+o.tasks[k].size[o.levelOf(k)], o.tasks[k].last
	}
	for _, g := range o.held {
		if g.unit <= last {
			tokens += g.tokens
		}
	}
	return tokens
}

// likelyToChange returns the oldest unit whose task is likely to drop a level by the next
// compaction. It assumes that the coming tasks are as large as the latest tasks.
func (o *outline) likelyToChange() int {
	const interval = 50 // about how many units pass between compactions
	var coming [gone]int
	for k := len(o.tasks) - 1; k >= 0 && o.tasks[k].last >= o.units-interval; k-- {
		for at := range gone {
			coming[at] += o.tasks[k].size[at]
		}
	}
	unit := o.units
	for at := full; at < gone && o.from[at] < o.settled && o.used[at]+coming[at] > o.roomAt(at); at++ {
		unit = o.tasks[o.from[at]].asked
	}
	return unit
}
