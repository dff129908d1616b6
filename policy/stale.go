package policy

import (
	"path"
	"strings"

	"winnow/internal/history/work"
	"winnow/scorer/items"
)

// stalePlaces marks the lines of the history that no longer hold: all that a
// newer version replaces, failed edits that have since been made, and each
// line that an edit changed.
func stalePlaces(x *items.Index, log *work.Log, removed work.Removals) []bool {
	stale := make([]bool, len(x.Places))
	mark := func(message, from, to int) {
		start, end := x.PlacesIn(message, from, to)
		for place := start; place < end; place++ {
			stale[place] = true
		}
	}
	for place, at := range x.Places {
		stale[place] = len(removed) > 0 && removed.Holds(x.Lines[at.Line].Text, int(at.Message))
	}

	// An edit may name only a part of a line. Such parts are looked for in the
	// earlier text of its file, as far as that stays quick.
	const mostParts, shortestPart = 128, 4
	parts := map[string][]string{}
	for n := len(log.Steps) - 1; n >= 0; n-- {
		step := log.Steps[n]
		if step.ReplacedBy != nil && step.Result >= 0 {
			mark(step.Result, 0, len(x.Texts[step.Result]))
		}
		if (step.Changes() || step.Kind == work.Plan) && (step.ReplacedBy != nil || step.Status == work.Failed && step.Changed) {
			mark(step.Message, step.Start, step.End)
		}
		if len(step.Files) == 0 || step.ReplacedBy != nil {
			continue
		}
		name := path.Base(step.Files[0])
		for _, part := range parts[name] {
			eachMatch(x.Texts[step.Message][step.Start:step.End], part, func(at int) { mark(step.Message, step.Start+at, step.Start+at+1) })
			if step.Result >= 0 {
				eachMatch(x.Texts[step.Result], part, func(at int) { mark(step.Result, at, at+1) })
			}
		}
		if len(step.Removed) > 0 && step.Status != work.Failed {
			for _, part := range []string{step.Removed[0], step.Removed[len(step.Removed)-1]}[:min(len(step.Removed), 2)] {
				if len(part) >= shortestPart && len(parts[name]) < mostParts {
					parts[name] = append(parts[name], part)
				}
			}
		}
	}
	return stale
}

func eachMatch(text, part string, found func(at int)) {
	for from := 0; ; from += len(part) {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return
		}
		from += at
		found(from)
	}
}
