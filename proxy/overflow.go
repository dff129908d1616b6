package proxy

import (
	"net/http"
	"strconv"

	"winnow/internal/base/rawjson"
	"winnow/internal/wire"
	"winnow/proxy/internal/refusal"
)

const (
	// maxTightenings bounds the retries after an upstream refuses a request as too large.
	maxTightenings = 4
	maxErrorBytes  = 64 << 10
)

// The method "mends" reports whether winnow may change the view and retry when the
// upstream refuses the view.
func (d *dialogue) mends() bool { return d.journals && !d.observed }

// retry checks whether the upstream refused the view for a cause that winnow can remove.
// A refusal can come even in a reply with status 200. If winnow can remove the cause,
// retry changes the view and reports true. Otherwise it reports false, and the caller
// can go on reading the reply.
func (d *dialogue) retry(c *call) bool {
	if !d.mends() || d.view.Fixed() || c.seen.Failure == nil && c.StatusCode < http.StatusBadRequest {
		return false
	}
	defer d.work()()
	failure := c.seen.Failure[:min(len(c.seen.Failure), maxErrorBytes)]
	return d.dropThinking(c, failure) || d.tighten(c, failure)
}

// dropThinking removes signed thinking that the upstream has refused, and reports
// whether it did. A signature is valid only after the exact prompt that the model saw.
// That prompt may have been a view that winnow has since forgotten, as after a fork or
// the loss of the store.
//
// If winnow changed neither this request nor the previous one, winnow cannot have caused
// the refusal. The thinking then stays, and the client gets the refusal.
func (d *dialogue) dropThinking(c *call, failure []byte) bool {
	if !refusal.OfThinking(failure) || d.untouched() && d.page.AfterUntouched || !d.view.DropThinking() {
		return false
	}
	c.round.Status = http.StatusBadRequest
	d.thinkingDropped = true
	d.faults.last = "the upstream refused signed thinking because the prompt before it had changed; winnow sent the request again without the thinking"
	return true
}

// dropThinkingLate deals with a refusal of thinking that came after the reply had begun.
// The client gets the error. When the client tries again, winnow leaves the refused
// thinking out.
func (d *dialogue) dropThinkingLate(c *call) {
	if d.mends() && c.StatusCode == http.StatusOK && refusal.OfThinking(c.seen.Failure) {
		d.view.DropThinking()
	}
}

// tighten shrinks a view that was refused as too large.
func (d *dialogue) tighten(c *call, failure []byte) bool {
	if !d.adapts {
		return false
	}
	limit, refused := refusal.Read(c.StatusCode, failure, d.view.Size)
	if refused && c.StatusCode == http.StatusOK {
		// Record the round as a failure, so that it is not priced and its session is not
		// kept.
		c.round.Status = http.StatusBadRequest
	}
	if !refused || d.tightenings == maxTightenings || !d.view.Tighten(limit) {
		return false
	}
	d.faults.last = "the upstream refused " + strconv.Itoa(c.round.Sent) + " tokens as too large; winnow compacted harder"
	d.tightenings++
	return true
}

// resume prepares for a retry after the client has already been sent the opening events
// of the refused stream. The next round's events will follow those opening events in the
// same stream.
func (d *dialogue) resume(opening []wire.Event) {
	d.joiner = d.format.Join(d.request, d.view.Offer())
	for _, event := range opening {
		d.reply.count(event)
		if rawjson.Check(event.Data) == nil {
			d.joiner.Event(event)
		}
	}
	if resumer, ok := d.joiner.(wire.Resumer); ok {
		resumer.Resume()
	}
	d.joiner.Take()
}
