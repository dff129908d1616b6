package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/work"
)

// isHeard reports whether a step's result is a person's answer or a subagent's report.
func isHeard(step *work.Step) bool {
	return isSpoken(step) || step.Kind == work.Report && step.Result >= 0 && !step.Unfinished && step.Status != work.Failed
}

func isSpoken(step *work.Step) bool {
	return step.Result >= 0 && (step.Kind == work.Ask || step.Spoken.Len() > 0)
}

// keepHeard keeps what the person said through tools and what subagents reported, in the
// units from first to last. The given number of tokens is divided among the reports,
// starting with the newest. If the argument "quotes" is false, keepHeard quotes no tool's
// result, and keeps only the reports that the client sent as notices.
func (r *record) keepHeard(first, last, tokens int, quotes bool) {
	const leastReport = 150 // tokens
	d := r.d
	var reports []int
	seen := map[history.Sum]bool{}
	for i := d.h.Units[last].End - 1; i >= d.h.End(first); i-- {
		m := d.h.Messages[i]
		if d.voices[i] == noticeVoice && speeches.Of(m).notice == reportNotice {
			reports = append(reports, i)
		}
	}
	for _, step := range slices.Backward(r.log.Between(first, last)) {
		switch {
		case !quotes || !isHeard(step) || !r.hides(step.Result):
		case isSpoken(step):
			r.told[step] = r.add(r.measure(r.spokenRow(step, max(tokens*2/3, leastReport))))
		case !seen[d.h.Messages[step.Result].Sum]:
			reports, seen[d.h.Messages[step.Result].Sum] = append(reports, step.Result), true
		}
	}
	slices.SortFunc(reports, func(a, b int) int { return b - a })
	for n, i := range reports {
		if tokens < leastReport {
			return
		}
		before, limit := d.left(), max(tokens/(len(reports)-n), leastReport)
		if step := r.log.StepOf(i); step != nil {
			r.told[step] = r.add(r.measure(r.reportRow(step, limit)))
		} else {
			d.grant(i, d.condensed(i, limit), 0, !quotes)
		}
		tokens -= before - d.left()
	}
}
