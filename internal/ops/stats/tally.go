package stats

import (
	"maps"
	"strconv"
	"strings"

	"winnow/internal/store"
	"winnow/internal/turn"
)

// A tally is what this process knows of one conversation.
type tally struct {
	storedTally
	ref          store.Ref
	id           string
	outline      outline
	plan         string // the key of the last plan that was noted
	inExperiment Totals
}

func (r *Recorder) tallyFor(record *turn.Record) *tally {
	ref := store.Ref{Tenant: record.Caller.Tenant, Conversation: record.Conversation}
	old, known := r.tallies.Get(ref)
	if known && record.Start.Sub(old.Updated) < tallyLife {
		return old
	}
	t := &tally{ref: ref, id: r.nextID(), inExperiment: Totals{}, storedTally: storedTally{Figures: Totals{}}}
	if known {
		t.outline = old.outline
	}
	r.tallies.Put(ref, t, tallyBytes+len(ref.Conversation))
	return t
}

func (r *Recorder) nextID() string {
	r.serial++
	return r.writer + strconv.FormatInt(r.serial, 36)
}

func (t *tally) add(record *turn.Record, s *storedStep) {
	t.Updated, t.Observed = record.Start, record.Observed
	t.Model = clip(record.Model)
	t.Figures.addAll(s.Figures)
	if record.Arm != "" && !record.Overridden {
		t.Arm = record.Arm
		t.inExperiment.addAll(s.Figures)
	}
	if s.Event != 0 {
		t.Events = append(t.Events, s.Event)
	}
	if s.Plan == t.plan {
		s.newFates = ""
	}
	t.plan = s.Plan
}

// snapshot returns a copy that later requests do not change.
func (t *tally) snapshot() tally {
	copied := *t
	copied.Figures, copied.inExperiment = maps.Clone(t.Figures), maps.Clone(t.inExperiment)
	return copied
}

// eventSalt keeps apart equal summaries in different conversations.
func eventSalt(ref store.Ref) uint64 {
	salt, _ := strconv.ParseUint(rowKey(ref, "")[:16], 16, 64) // hex digits always parse
	return salt
}

// clip bounds a caller's name for something, and lets go of the text around it.
func clip(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
}
