package proxy

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/session"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// maxRoundBytes limits the size of a streamed round in which the model may recall.
// winnow must keep such a round in memory until the round ends.
const maxRoundBytes = 64 << 20

var (
	errUnfinished = errors.New("the stream ended before its last event")
	errEndless    = errors.New("the stream is longer than 64 MiB, the most for a reply that may hold a recall")
)

// join reads a round in which the model may recall. Such rounds are joined into one
// reply for the client. join reports whether another round must follow.
func (d *dialogue) join(c *call) (more bool, err error) {
	reply, err := d.readRound(c)
	if err != nil {
		return false, brokenOff(err)
	}
	if reply.Unusable || c.seen.Failure != nil {
		d.faults.noteHiddenError()
		d.dropThinkingLate(c)
	}
	if reply.Unusable {
		d.finishJoined(c, false)
		return false, nil
	}

	d.learn(c)
	if reply.Hidden() {
		c.round.Kind = turn.RecallRound
	}
	d.said += reply.Text
	hidden, limit := hiddenCost(d.rounds).Rounds, d.choice.RecallRounds
	if hidden > limit {
		return false, apierror.New(http.StatusBadGateway, "recall_limit",
			"the model was still recalling after %d rounds and would not answer; raise recall_rounds or the budget", limit)
	}
	if reply.Recalled() {
		if err := d.recall(reply, hidden == limit); err != nil {
			return false, apierror.New(http.StatusBadGateway, "upstream_error", "%v", err)
		}
	}
	if reply.Hidden() {
		if c.streams {
			d.reply.hold(d.keepAlive())
		}
		return true, nil
	}
	d.calls = len(reply.Calls) > 0
	d.view.Conclude(d.said, reply)
	d.noteLink(d.joiner.ID(), c.seen.Usage.ResponseID)
	d.finishJoined(c, true)
	return false, nil
}

func (d *dialogue) readRound(c *call) (wire.Reply, error) {
	if c.streams {
		return d.readStream(c)
	}
	if !d.reply.restart() {
		return wire.Reply{}, errors.New("the stream had begun, but the reply to a later round was not streamed")
	}
	for event := range c.events {
		return d.joiner.Whole(event.Data), nil
	}
	return wire.Reply{}, c.err
}

func (d *dialogue) beginStream(c *call) {
	d.reply.plan(c.StatusCode, joinedHeader(c))
	d.reply.failWith(d.joiner)
	d.reply.keepOpen(d.keepAlive())
}

func (d *dialogue) keepAlive() []byte { return d.route.Framing.Append(nil, wire.Event{}, 0) }

// readStream reads a streamed round. The events that the client is allowed to see are
// passed on as they arrive.
func (d *dialogue) readStream(c *call) (reply wire.Reply, _ error) {
	// The variable "answers" is true if c.out holds a part of the model's answer. The reply
	// to the client must then begin.
	answers := false
	take := func() {
		events, said := d.joiner.Take()
		c.out, answers = d.reply.frame(c.out, events...), answers || said
	}
	c.idle = func() error { return d.reply.deliver(&c.out, answers && len(c.out) > 0) }
	defer func() {
		take()
		// If the client has left, the next round or the end of the reply detects that.
		_ = c.idle()
	}()

	size, complete := 0, false
	for event := range c.events {
		if size += len(event.Raw); size > maxRoundBytes {
			return reply, errEndless
		}
		switch {
		case event.Kind == wire.Filler:
			c.out = d.reply.frame(c.out, event)
		case rawjson.Check(event.Data) != nil: // dropped, as broken JSON may be part of a recall
		case event.Kind == wire.Fatal:
			d.joiner.Fail(event)
			answers = true
			return wire.Reply{Unusable: true}, nil
		default:
			d.joiner.Event(event)
			take()
			complete = c.seen.Usage.Finish != ""
		}
		if event.Kind == wire.Last {
			complete = true
			// Send the client what is ready first, since draining may take a moment.
			_ = c.idle()
			drain(c.Body)
			break
		}
	}
	if complete {
		if reply = d.joiner.End(); !reply.Unusable {
			return reply, nil
		}
	}
	if c.err == nil || errors.Is(c.err, io.EOF) {
		return reply, errUnfinished
	}
	return reply, c.err
}

// drain reads past a stream's last event, so that the connection can be used again. It
// gives up quickly if the server leaves the stream open.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(20*time.Millisecond, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, 4096) // the reply is already complete
}

func joinedHeader(c *call) http.Header {
	header := c.Header.Clone()
	dropBodyHeaders(header)
	return header
}

// finishJoined ends the reply. If the stream failed, the joiner has already been given
// the error event.
func (d *dialogue) finishJoined(c *call, complete bool) {
	d.settle()
	var report rawjson.Value
	if hidden := hiddenCost(d.rounds); hidden.Rounds > 0 && complete {
		report, _ = json.Marshal(hidden) // numbers always encode
	}
	switch {
	case !c.streams:
		body, header := d.joiner.Body(report), joinedHeader(c)
		header.Set("Content-Length", strconv.Itoa(len(body)))
		d.reply.plan(c.StatusCode, header)
		d.reply.write(body, false)
	case complete:
		d.joiner.Close(c.seen.Usage, report)
		fallthrough
	default:
		d.reply.end(d.reply.ending(d.joiner))
	}
}

// relayAsEvent passes on an upstream's error after the client's stream has already
// begun. The error becomes the stream's last event.
func (d *dialogue) relayAsEvent(c *call) error {
	failure := c.seen.Failure
	if rawjson.Check(failure) != nil || !failure.Get("error").IsObject() {
		// The upstream's status is kept, because it tells the client whether to try again.
		status := c.StatusCode
		if status < http.StatusBadRequest {
			status = http.StatusBadGateway
		}
		return apierror.New(status, "upstream_error", "the upstream answered a later round with %s: %s", c.Status, clip(string(failure)))
	}
	d.faults.last = "upstream status " + c.Status + " after the stream began"
	d.settle()
	d.joiner.Fail(wire.Event{Kind: wire.Fatal, Data: failure.Compact()})
	d.reply.end(d.reply.ending(d.joiner))
	return nil
}

// The method recall answers the model's recalls, and puts the answers in the view.
func (d *dialogue) recall(reply wire.Reply, last bool) error {
	defer d.work()()
	span := d.tracer.recall(d.ctx, reply)
	answers, err := d.view.Recall(reply, last)
	d.noteRecalls(reply, answers)
	misses := 0
	for _, answer := range answers {
		if answer.Miss {
			misses++
		}
	}
	d.recalls, d.misses = d.recalls+len(answers), d.misses+misses
	endRecallSpan(span, len(answers), misses)
	return err
}

// noteLink stores a [session.ReplyLink] if a client could not continue from this reply by
// its id alone. The argument "shown" is the id that the client got, and the argument "last"
// is the last round's id. A link is needed if those two ids differ. A link is also needed
// if the stored reply holds a recall call, because the provider expects the next request to
// bring that call's result.
func (d *dialogue) noteLink(shown, last string) {
	unread := d.view.Unread()
	if _, chains := d.format.(wire.Chainer); !chains || shown == "" || shown == last && len(unread) == 0 {
		return
	}
	link := session.ReplyLink{Conversation: d.ref.Conversation, Target: last}
	for _, answer := range unread {
		link.Calls, link.Texts = append(link.Calls, answer.CallID), append(link.Texts, answer.Text)
	}
	d.archiver.note(d.archiver.journal.WriteLink(d.ref.Tenant, clip(shown), link)...)
}
