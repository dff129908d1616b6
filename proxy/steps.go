package proxy

import (
	"context"
	"time"

	"winnow/internal/store/steps"
	"winnow/internal/view/recall"
	"winnow/internal/wire"
)

// noteRecalls takes the answers to a reply's recalls, one for each.
func (d *dialogue) noteRecalls(reply wire.Reply, answers []recall.Answer) {
	for i, answer := range answers {
		question := reply.Line
		if question == "" {
			question = reply.Recalls[i].Name + " " + reply.Recalls[i].Arguments
		}
		d.step.Recalled(question, !answer.Miss)
	}
}

// saveStep writes a finished request's step after its history. No reply waits
// for it, and the store logs its own faults.
func (a *archiver) saveStep(step *steps.Draft) {
	if a.saved == nil || a.aside {
		return
	}
	end := time.Now()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(a.x.ctx), writeTimeout)
	release := a.hold(a.ref)
	a.writes.Go(func() {
		defer release()
		defer cancel()
		if a.later != nil {
			_ = a.later(ctx)
		}
		a.saving.Wait()
		_ = step.Save(ctx, a.store, a.ref, a.x.start, end, a.x.rounds)
	})
}
