package policy

import (
	"cmp"
	"path"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// After a compaction a model reads some things again, and takes extra steps to do
// so. docs/figures.md has the measurements behind these figures.
const (
	// The trigger expects the model to read usualReread tokens again, or rereadShare of the
	// tokens that the compaction removes, whichever is less.
	usualReread = 8000
	rereadShare = 0.25
	// Reread finds repeated reading by looking at which files the later steps touch. That
	// method misses repeated searches. For a run that was recorded without winnow, Reread must
	// guess what the model would have read again if winnow had compacted the run. Reread
	// counts a removed file only if the model later edits that file. The guess therefore also
	// misses files that the model would have read again without editing them. To make up for
	// what it misses, Reread adds unseenShare of the tokens that the trigger expects the model
	// to read again.
	unseenShare = 0.6
)

func expectedReread(removed int) int { return min(usualReread, share(rereadShare, max(removed, 0))) }

// extraSteps returns how many additional steps a model takes to read that many tokens again.
func extraSteps(reread int) float64 { return float64(reread) / usualReread }

// Reread estimates the text that a model fetches again because compactions removed it. h
// must be the history that was last passed to [Policy.Decide] with this trigger.
//
// If the model was sent the views, its repeated reads are in the history, and Reread counts
// those reads. Pass true for "imagined" if the model was sent the whole history, as in a run
// that was recorded without winnow. Reread then estimates the reads that the views would
// have added.
func (t *Trigger) Reread(h *history.History, made *plan.Plan, cut plan.Cut, imagined bool) (r plan.Reread) {
	if made == nil || t.ledger == nil || t.units != len(h.Units) || len(t.ledger.outline.log.Steps) == 0 {
		return r // a plain chat has nothing to read again
	}
	log, newest := t.ledger.outline.log, len(h.Units)-1
	t.seen.advance(log, cut)
	evicted := max(h.Fixed+h.TotalsAt(cut.Units).Tokens-made.Tokens, 1)
	removed := min(cmp.Or(cut.Removed, evicted), evicted)
	expected := expectedReread(removed)
	if !imagined {
		// The model also read text again after earlier compactions, and that text is still in
		// the history. Estimate its size from the tokens that those compactions removed.
		r.Carried = expected * (evicted - removed) / removed
	}
	if newest == cut.Units {
		r.ExtraSteps = extraSteps(expected)
	}

	unseen, touched := share(unseenShare, expected), map[string]bool{}
	for unit := cut.Units; unit <= newest; unit++ {
		r.Carried, r.New = r.Carried+r.New, 0
		for _, step := range log.Between(unit, unit) {
			for _, file := range step.Files {
				switch name := path.Base(file); {
				case touched[name]:
					// Each file is counted only once.
				case imagined && step.Kind == work.Edit:
					// The model would have had to read the file again before editing it.
					r.New += t.seen.forgotten(h, made, name)
				case !imagined && step.Kind == work.Read && step.Result >= 0:
					r.New += min(t.seen.forgotten(h, made, name), h.Messages[step.Result].Tokens/len(step.Files))
				}
				touched[path.Base(file)] = true
			}
		}
		// The tokens that unseenShare adds are charged to the first steps after the compaction.
		// In a real run, a step is charged no more than its own size.
		taken := unseen
		if !imagined {
			taken = min(unseen, max(h.Units[unit].Tokens-r.New, 0))
		}
		r.New, unseen = r.New+taken, unseen-taken
	}
	return r
}

// lastSeen knows the last step at which the model saw the text of each file.
type lastSeen struct {
	steps map[string]*work.Step // by the file's base name
	// units is how many units have been read so far.
	units int
}

// advance reads the steps up to a compaction.
func (s *lastSeen) advance(log *work.Log, cut plan.Cut) {
	if s.steps == nil || s.units > cut.Units {
		*s = lastSeen{steps: map[string]*work.Step{}}
	}
	for _, step := range log.Between(s.units, cut.Units-1) {
		if step.Kind == work.Write || step.Kind == work.Read && step.Result >= 0 && !step.PointsBack {
			for _, file := range step.Files {
				s.steps[path.Base(file)] = step
			}
		}
	}
	s.units = cut.Units
}

// forgotten returns the tokens of a file as the model last saw it, if the plan has removed
// that text. Otherwise it returns 0.
func (s *lastSeen) forgotten(h *history.History, made *plan.Plan, name string) int {
	step := s.steps[name]
	if step == nil {
		return 0
	}
	shown := step.Result
	if step.Kind == work.Write {
		shown = step.Message
	}
	if made.Fate(shown).Action == plan.Keep {
		return 0
	}
	// A model that needs part of a long file seldom reads all of it again.
	return min(h.Messages[shown].Tokens/len(step.Files), usualReread)
}
