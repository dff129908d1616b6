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
	storedTally
	id           string
	outline      outline
	plan         string // the key of the last plan that was noted
	inExperiment Totals
}

// addToConversation adds a request to its conversation's tally and to its experiment.
func (r *Recorder) addToConversation(record *turn.Record, observed bool, figures *Sum) {
	ref := record.Ref()
	var next outline
	var fates string
	if !record.IsPing() {
		next, fates = outlineOf(record.History), encodeFates(record.History, record.Plan)
	}
	if fates != "" {
		record.Fates = shortHash(fates)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tallyFor(ref, record.Start)
	t.Updated, t.Observed, t.Model = record.Start, record.Observed, clip(record.Model)
	t.Figures.add(figures.Currency, &figures.Figures)
	if r.table != "" && record.Arm != "" && !record.Overridden {
		t.Arm, t.Experiment = record.Arm, r.table
		t.inExperiment.add(figures.Currency, &figures.Figures)
		r.queueExperiment(ref, t)
	}
	defer r.queue(place{ref: ref, kind: tallyNote}, t.id, record.Start, func() []byte { return encode(t.storedTally) })
	if record.IsPing() {
		return
	}
	// Every replica may see the same event, so events are counted by name and not summed.
	if event, compacted := t.outline.follow(record.History, next); compacted {
		record.Event = event ^ eventSalt(ref)
		t.Events = append(t.Events, record.Event)
		r.addEvent(record.Event, record.Start, observed)
		figures.Figures[ClientCompactions] = 1
	}
	if fates != "" && record.Fates != t.plan && r.queue(place{ref: ref, kind: planNote}, record.Fates, record.Start, constant([]byte(fates))) {
		t.plan = record.Fates
	}
}

func (r *Recorder) queueExperiment(ref store.Ref, t *tally) {
	table := place{table: r.table}
	r.queue(table, rowKey(ref, t.id), t.Updated, func() []byte { return encode(storedTally{Arm: t.Arm, Figures: t.inExperiment}) })
	r.queue(table, armsKey, t.Updated, constant(r.arms))
	r.queue(table, updatedKey, t.Updated, func() []byte { return encode(time.Now().UTC().Truncate(time.Second)) })
}

func (r *Recorder) tallyFor(ref store.Ref, start time.Time) *tally {
	old, known := r.tallies.Get(ref)
	if known && start.Sub(old.Updated) < tallyLife {
		return old
	}
	t := &tally{id: r.nextID(), inExperiment: Totals{}, storedTally: storedTally{Figures: Totals{}}}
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

// eventSalt keeps apart equal summaries in different conversations.
func eventSalt(ref store.Ref) uint64 {
	salt, _ := strconv.ParseUint(rowKey(ref, "")[:16], 16, 64) // hex digits always parse
	return salt
}

// clip bounds a caller's name for something, and lets go of the text around it.
func clip(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
}
