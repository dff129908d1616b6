package proxy

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"winnow/internal/base/buffers"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/sse"
	"winnow/proxy/internal/refusal"
)

const (
	// maxTightenings bounds the retries after an upstream refuses a request as too large.
	maxTightenings = 4
	maxErrorBytes  = 64 << 10
	// maxPeek is more, since a failed response repeats the instructions and the tools.
	maxPeek = 2 << 20
)

// mends reports whether a refusal may be one that winnow can do something about.
func (d *dialogue) mends() bool { return d.journals && !d.observed }

// retry changes the view if the upstream has refused it, under any status, for
// a cause that winnow can mend. If it reports false, the reply can still be read.
func (d *dialogue) retry(c *call, failure, opening []byte) bool {
	if !d.mends() || d.view.Fixed() || failure == nil && c.StatusCode < http.StatusBadRequest {
		return false
	}
	defer d.work()()
	if !d.dropThinking(c, failure) && !d.tighten(c, failure) {
		return false
	}
	if !d.joining && !d.reply.restart() {
		d.resume(opening)
	}
	return true
}

// dropThinking mends a refusal of signed thinking. The thinking may be bound to a
// view that winnow has forgotten, as after a fork or a lost store. So the refusal
// is left to the client only if winnow knows that it is not the cause: it changed
// neither this request nor the one before.
func (d *dialogue) dropThinking(c *call, failure []byte) bool {
	if !bytes.Contains(failure, []byte("bound to a different conversation")) ||
		d.untouched() && d.page.AfterUntouched || !d.view.DropThinking() {
		return false
	}
	c.round.Status = http.StatusBadRequest
	d.thinkingDropped = true
	d.faults.last = "the upstream refused thinking as bound to another prefix; sent the request again without it"
	return true
}

// tighten shrinks a view that was refused as too large.
func (d *dialogue) tighten(c *call, failure []byte) bool {
	if !d.adapts {
		return false
	}
	limit, refused := refusal.Read(c.StatusCode, failure[:min(len(failure), maxErrorBytes)], d.view.Size)
	if refused && c.StatusCode == http.StatusOK {
		c.round.Status = http.StatusBadRequest // so it is neither billed nor remembered
	}
	if !refused || d.tightenings == maxTightenings || !d.view.Tighten(limit) {
		return false
	}
	d.faults.last = "the upstream refused " + strconv.Itoa(c.round.Sent) + " tokens as too large; compacted harder"
	d.tightenings++
	return true
}

// peeks reports whether a reply's beginning is read before the client gets it.
func (d *dialogue) peeks(c *call) bool {
	return d.mends() && (c.StatusCode != http.StatusOK || !isStream(c.Header) || isPlain(c.Header))
}

// peekFailure returns the error with which a reply begins, if any, and what of
// a stream has been handed to the client. The rest stays in the reply's body.
func (d *dialogue) peekFailure(c *call) (failure, opening []byte) {
	switch {
	case !d.peeks(c):
		return nil, nil
	case c.StatusCode >= http.StatusBadRequest:
		return peekWhole(c, maxErrorBytes), nil
	case c.StatusCode != http.StatusOK:
		return nil, nil
	case !isStream(c.Header):
		return d.format.Glance(peekWhole(c, maxPeek), turn.Usage{}, false).Failure, nil
	case d.joining:
		d.beginStream(c)
		return peekStream(c, d.format, nil), nil
	}
	// The opening waits a little, so that a retry can replace it unseen.
	d.reply.plan(c.StatusCode, c.Header)
	d.reply.keepOpen(nil)
	defer d.reply.close()
	failure = peekStream(c, d.format, func(events []byte) {
		opening = append(opening, events...)
		d.reply.hold(events)
	})
	return failure, opening
}

func peekWhole(c *call, limit int64) []byte {
	var seen bytes.Buffer
	text, _ := readReply(c.Header, io.TeeReader(io.LimitReader(c.Body, limit), &seen)) // the next reader meets any error again
	c.unread(seen.Bytes())
	return text
}

// peekStream reads up to the first event that is more than an opening, and
// returns its error. The events before it go to pass or, if that is nil, stay unread.
func peekStream(c *call, format wire.Format, pass func([]byte)) (failure []byte) {
	var parser sse.Parser
	decided := false
	take := func(event sse.Event) {
		if !decided && len(bytes.TrimSpace(event.Data)) > 0 {
			glance := format.Glance(event.Data, c.peeked, true)
			decided, failure, c.peeked = !glance.Opening, bytes.Clone(glance.Failure), glance.Usage
		}
	}
	buffer := buffers.Get(readBytes)[:readBytes]
	defer buffers.Put(buffer)
	var unread []byte
	for read := 0; !decided && read < maxPeek; {
		n, err := c.Body.Read(buffer)
		read += n
		for line := range bytes.Lines(buffer[:n]) {
			unread = append(unread, line...)
			if !decided && parser.Feed(line, take) == nil && !decided && !parser.Partial() && pass != nil {
				pass(unread)
				c.ContentLength, unread = c.ContentLength-int64(len(unread)), unread[:0]
			}
		}
		if err != nil {
			parser.Flush(take)
			break
		}
	}
	c.unread(unread)
	return failure
}

// unread puts back what was read of a reply's body.
func (c *call) unread(data []byte) {
	c.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(data), c.Body), c.Body}
}

// resume has the next round go on from the opening that the client already has.
func (d *dialogue) resume(opening []byte) {
	d.joining, d.joiner = true, d.format.Join(d.request, d.view.Offer())
	_ = new(sse.Parser).Feed(opening, func(event sse.Event) { d.joiner.Event(nil, event) }) // it was parsed before
	if resumer, ok := d.joiner.(wire.Resumer); ok {
		resumer.Resume()
	}
}
