package proxy

import (
	"context"
	"slices"

	"winnow/internal/session/catalog"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// noteRecalls takes the answers to a reply's recalls, one for each.
func (d *dialogue) noteRecalls(reply wire.Reply, answers []catalog.Answer) {
	for i, answer := range answers {
		question := reply.Line
		if question == "" {
			question = reply.Recalls[i].Name + " " + reply.Recalls[i].Arguments
		}
		d.questions = append(d.questions, turn.Question{Round: len(d.rounds) - 1, Text: question, Found: !answer.Miss})
	}
}

// saveRecord writes a finished request's record after its history. No reply waits
// for it. The store logs its own faults, and retry is given a step that it did not take.
func (a *archiver) saveRecord(record *turn.Record, retry func(*turn.Record, store.EncodedStep)) {
	if !record.Storable() {
		return
	}
	if a.aside {
		a.draft = nil
	}
	a.inBackground(func(ctx context.Context) {
		step := steps.Encode(record, a.draft)
		a.saving.Wait()
		if err := a.store.SaveStep(ctx, a.ref, step, slices.Concat(a.needed, a.later)...); err != nil && retry != nil {
			retry(record, step)
		}
	})
}
