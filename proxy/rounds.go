package proxy

import (
	"net/http"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/session"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A dialogue holds the state of one managed request through all of its rounds.
type dialogue struct {
	*exchange
	*prepared
	format wire.Format
	body   *requestBody

	// joiner makes one reply of several rounds. It is set once the model may recall.
	joiner wire.Joiner
	// The field "said" is the reply's text. If there is no joiner, the text is collected
	// only for a request with a workspace.
	said string
	// calls means that the reply calls the client's tools.
	calls bool

	lastBody history.Body
	session  session.Session // the conversation's state after this request
	// onAnswered is called once the journal has been given that session.
	onAnswered func(*dialogue)

	questions                    []turn.AskedRecall
	tightenings, recalls, misses int
}

// converse calls the upstream until it gives a reply that is for the client.
func (d *dialogue) converse() error {
	for {
		c, err := d.send()
		if err != nil {
			return err
		}
		more, err := d.receive(c)
		d.endCall(c)
		if err != nil || !more {
			return err
		}
	}
}

// send makes one call with the present view.
func (d *dialogue) send() (*call, error) {
	done := d.work()
	header := endToEnd(d.r.Header)
	var body history.Body
	if d.untouched() {
		body = d.request.Body()
	} else {
		body = d.view.Body()
		dropBodyHeaders(header)
		// Each body needs its own Idempotency-Key, or the provider would answer a later
		// round with the first round's reply.
		if key := header.Get("Idempotency-Key"); key != "" {
			header.Set("Idempotency-Key", shortHash(append([]byte(key), body.Bytes()...)))
		}
	}
	d.step.Sent(body)
	d.lastBody = body
	if d.untouched() && !d.body.plain {
		body = history.Body{{Bytes: d.body.sent}}
	}
	acceptReadable(header, d.request.Stream)
	d.describe(d.reply.own)
	done()

	return d.call(header, body, subject{clip(d.request.Model), d.ref.Conversation, d.request.Stream, d.sent()})
}

// receive deals with one round's reply, and reports whether another round must follow.
func (d *dialogue) receive(c *call) (more bool, err error) {
	accepted := c.StatusCode == http.StatusOK
	if accepted && d.joiner == nil && !d.untouched() && d.view.Offer() != plan.NoRecall {
		d.joiner = d.format.Join(d.request, d.view.Offer())
	}
	joined := accepted && d.joiner != nil
	c.keeps = !joined
	if joined && c.streams {
		d.beginStream(c)
	}
	if d.mends() || d.joiner != nil {
		handed := d.awaitAnswer(c)
		d.judgeKey(c)
		if d.retry(c) {
			if d.joiner == nil && !d.reply.restart() {
				d.resume(handed)
			}
			return true, nil
		}
	}
	switch {
	case joined:
		return d.join(c)
	case !accepted && !d.reply.restart():
		return false, d.relayAsEvent(c)
	}
	return false, d.relay(c, func(ended bool) {
		if ended {
			d.judgeKey(c)
			d.said, d.calls = string(c.seen.Text), c.seen.Calls
			d.learn(c)
			d.dropThinkingLate(c)
			d.settle()
		}
	})
}

// awaitAnswer reads past a reply's opening events, to see whether the upstream refuses
// the request. If the stream is to be passed on unchanged, and the upstream is slow to
// go on, the client gets the opening events in the meantime. awaitAnswer returns the
// events that the client may have been sent.
func (d *dialogue) awaitAnswer(c *call) (handed []wire.Event) {
	if c.keeps && c.plainStream() {
		d.reply.plan(c.StatusCode, c.Header)
		d.reply.keepOpen(nil)
		defer d.reply.close()
		c.idle = func() error {
			handed = c.unread
			return d.reply.deliver(&c.out, false)
		}
	}
	c.readAhead()
	return handed
}

// judgeKey decides from a reply whether the caller's key is good. Status 200 alone
// does not show that, because some gateways refuse a key with a 200 that holds an
// error or a sign-in page.
func (d *dialogue) judgeKey(c *call) {
	switch ok := c.StatusCode == http.StatusOK; {
	case ok && c.seen.Failure == nil && !strings.Contains(c.Header.Get("Content-Type"), "html"):
		d.archiver.keyAccepted()
	case ok, c.StatusCode == http.StatusUnauthorized, c.StatusCode == http.StatusForbidden:
		d.archiver.keyInDoubt()
	}
}

// learn tells the view how many tokens the upstream counted in a round, and how many of
// them were cached.
func (d *dialogue) learn(c *call) {
	c.round.Usage = c.seen.Usage
	if d.adapts {
		d.view.Learn(c.round.Usage)
	} else {
		d.view.LearnCache(c.round.Usage, d.sent())
	}
}

// settle keeps the request's session, and waits briefly for the store to save what the
// next turn needs. settle is called before the reply's last byte is sent, because the
// client may send its next request at once, perhaps to another replica. Later calls do
// nothing.
func (d *dialogue) settle() {
	if d.archiver.settled {
		return
	}
	defer d.work()()
	// The session is kept only if the upstream accepted the view and answered it.
	last := d.rounds[len(d.rounds)-1]
	answered := d.archiver.saved != nil && last.Status == http.StatusOK && !last.Hidden()
	if answered {
		d.keepSummarised()
	}
	if answered && d.journals && !d.aside {
		d.session = d.view.Session()
		if write := d.page.Keep(d.session, clip(d.choice.model), d.untouched()); write.Stored != nil {
			d.archiver.note(write.Notes...)
			d.archiver.onNoted = write.Stored
		} else {
			d.archiver.later = write.Notes
		}
		d.onAnswered(d)
	}
	d.archiver.noteOrigins(d.format)
	d.archiver.settle()
}
