package proxy

import (
	"context"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/session"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// followsSummaries reports whether the model may recall messages that the client itself
// has replaced with a summary.
func (p *prepared) followsSummaries() bool { return p.named && p.adapts && p.choice.Recall }

// offerReplaced lets the model recall what a client's summary has replaced. It adds a
// sentence to the summary to tell the model that recall is possible, and returns the
// edited request. If there is nothing to recall, or the summary cannot be edited, it
// returns the request unchanged.
func (p *Proxy) offerReplaced(x *exchange, made *prepared, parser wire.Parser, request *wire.Request) (*wire.Request, error) {
	if !made.followsSummaries() || request.Offer == plan.NoRecall {
		return request, nil
	}
	ref, h := made.journalRef(), made.request.History
	summary, err := p.archive.summaries.Find(x.ctx, ref, h)
	x.faults.noteStore(err)
	if summary == nil {
		return request, nil
	}
	// summary.Notes is set only the first time that winnow sees a summary. These notes
	// link the summary to the history that it replaced. They are written to the store at
	// once, because the model may already recall in this request.
	if summary.Notes != nil {
		ctx, cancel := context.WithTimeout(x.ctx, session.SignedWait)
		defer cancel()
		x.faults.noteStore(p.archive.store.PutNotes(ctx, summary.Notes...))
	}
	made.choice.limits.Replaced = func(ctx context.Context) []*history.Message { return p.archive.summaries.Replaced(ctx, ref, h) }
	if h.Messages[summary.At].Frozen {
		return request, nil
	}
	notice := turn.Attachment{Message: summary.At, Text: session.SummaryNotice}
	if request.Offer == plan.ByLine {
		notice.Text = session.SummaryLineNotice
	}
	return parser.Add(request, turn.Additions{Attachments: []turn.Attachment{notice}})
}

// keepSummarised stores the request's history if the request asked for a summary, so
// that the model can later recall what the summary replaces.
func (d *dialogue) keepSummarised() {
	if d.followsSummaries() && session.AsksForSummary(d.request.History) {
		d.archiver.note(d.archiver.summaries.Asked(d.journalRef(), d.format.Name(), d.request.History)...)
		d.archiver.patient = true
	}
}
