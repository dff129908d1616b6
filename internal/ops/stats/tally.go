package stats

import (
	"strconv"
	"strings"
	"time"

	"winnow/internal/store"
	"winnow/internal/turn"
)

// A tally is what this process knows of one conversation.
type tally struct {
	ref      store.Ref
	id       string
	updated  time.Time
	model    string
	arm      string
	observed bool
	outline  outline
	plan     string // the key of the last plan that was noted

	events  []uint64
	all     Figures
	counted Figures // in the experiment
	steps   []step  // not yet collected
}

type step struct {
	storedStep
	figures Figures
	fates   string // empty unless the plan is new
}

func (r *Recorder) tallyFor(record *turn.Record) *tally {
	ref := store.Ref{Tenant: record.Caller.Tenant, Conversation: record.Conversation}
	old, known := r.tallies.Get(ref)
	if known && record.Start.Sub(old.updated) < tallyLife {
		return old
	}
	t := &tally{ref: ref, id: r.nextID(), observed: record.Observed}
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

func (t *tally) add(record *turn.Record, s step) {
	t.updated = record.Start
	t.model = strings.Clone(record.Model[:min(len(record.Model), maxModelName)])
	t.all.add(&s.figures)
	if record.Arm != "" && !record.Overridden {
		t.arm = record.Arm
		t.counted.add(&s.figures)
	}
	if s.Event != 0 {
		t.events = append(t.events, s.Event)
	}
	if s.Plan == t.plan {
		s.fates = ""
	}
	t.plan = s.Plan
	t.steps = append(t.steps, s)
}

// eventSalt keeps apart equal summaries in different conversations.
func eventSalt(ref store.Ref) uint64 {
	salt, _ := strconv.ParseUint(rowKey(ref, "")[:16], 16, 64) // hex digits always parse
	return salt
}
