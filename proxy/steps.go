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

// noteRecalls records each of a reply's recalls, and whether the recall found anything.
// The slice "answers" has one entry for each recall.
func (d *dialogue) noteRecalls(reply wire.Reply, answers []catalog.Answer) {
	for i, answer := range answers {
		question := reply.Line
		if question == "" {
			question = reply.Recalls[i].Name + " " + reply.Recalls[i].Arguments
		}
		d.questions = append(d.questions, turn.AskedRecall{Round: len(d.rounds) - 1, Text: question, Found: !answer.Miss})
	}
}

// saveRecord writes a finished request's record in the background, once the request's
// history is saved. If the store fails, saveRecord passes the record to the function
// "retry". The store logs the fault itself.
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
