package work

import (
	"regexp"
	"slices"

	"winnow/internal/history"
)

var pointer = regexp.MustCompile(`(?is)\b(?:unchanged|not changed|already (?:been )?read)\b.*\b(?:earlier|previous|last read|above)\b`)

// pointsBack reports whether the result of a read only says that the file is as
// an earlier result showed it.
func pointsBack(result string) bool {
	return len(result) <= errorBytes/2 && pointer.MatchString(result)
}

var pointers = history.NewDerived(func(m *history.Message) bool { return pointsBack(m.Text()) })

// PointedTo handles a result that only says "this file is unchanged since you read
// it". It returns the index of the earlier result that showed the file, or -1.
func (t *Tools) PointedTo(h *history.History, result int) int {
	if m := h.Messages[result]; m.Role != history.Tool || m.TextTokens > errorBytes/2 || result < h.Head || !pointers.Of(m) {
		return -1
	}
	unit := h.UnitOf(result)
	again := t.NewLog()
	again.Add(h, unit, h.Observation)
	read := again.StepOf(result)
	if read == nil || !read.PointsBack || len(read.Files) == 0 {
		return -1
	}
	// The client means an earlier call with the same arguments. If there is none, the
	// latest read of the file is used.
	nearest := -1
	shows := func(a Action) bool { return a.Kind == Read && a.About(read.Files[0]) }
	for i := read.Message - 1; i >= h.Head; i-- {
		if m := h.Messages[i]; len(m.Calls) == 0 || !slices.ContainsFunc(t.actions.Of(m), shows) {
			continue
		}
		for _, step := range t.NewLog().Add(h, h.UnitOf(i), h.Observation) {
			switch {
			case !shows(*step.Action) || step.Result < 0 || step.PointsBack || step.Status == Failed:
			case step.repeatKey == read.repeatKey:
				return step.Result
			case nearest < 0:
				nearest = step.Result
			}
		}
	}
	return nearest
}
