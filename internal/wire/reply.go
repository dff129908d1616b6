package wire

import (
	"bytes"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
)

// A Watcher reads the replies that winnow forwards unchanged.
type Watcher interface {
	// Read takes a whole reply, or the data of one event, and records its findings in the
	// given [Seen]. Every event passes through Read once, so Read must be fast for events that
	// hold only text. The data need not be valid JSON.
	Read(data rawjson.Value, seen *Seen) EventKind
	// ErrorBody returns an error of winnow's own in the provider's shape.
	ErrorBody(failure *apierror.Error) []byte
}

// Replies is the part of a [Format] that deals with what the upstream answers.
type Replies interface {
	Watcher
	// Join returns the Joiner for a request whose prompt offers recall.
	Join(request *Request, offer plan.Offer) Joiner
}

// An Event is one piece of a streamed reply, or all of a reply that is not
// streamed. Its bytes are valid only until the next event is read.
type Event struct {
	Kind EventKind
	Name string // empty if the format or the framing has no names
	Data rawjson.Value
	Raw  []byte // the event with its framing, as it came; nil if winnow made it
}

// An EventKind says what an event means for its stream.
type EventKind uint8

// The kinds of event.
const (
	Filler  EventKind = iota // an event with no data, such as a comment
	Opening                  // an event that only says that a reply has begun
	Ordinary
	Last  // the event on which a client takes the stream as complete
	Fatal // an event that ends the stream with an error
)

// maxSeenText is the most bytes of text that are collected from one reply.
const maxSeenText = 8 << 20

// Seen holds what a Watcher has learned from one reply so far.
type Seen struct {
	Usage turn.Usage
	// Failure is the error that the reply reports. A reply may report an error even though its
	// HTTP status is 200.
	Failure rawjson.Value
	// Begun means that the stream is past its Opening events, so Read need not look for
	// Opening events any more.
	Begun bool

	// A Watcher must fill in Text and Calls if WantText is set, and may skip both fields
	// otherwise. A format that is a [Warmer] must always set Calls.
	WantText bool
	Text     []byte
	Calls    bool // the reply calls a tool
}

// Say collects a piece of the reply's text.
func (s *Seen) Say(text rawjson.Value) {
	if s.WantText && len(s.Text) < maxSeenText {
		s.Text = append(s.Text, text.Text()...)
	}
}

// Fail keeps a copy of an error.
func (s *Seen) Fail(failure rawjson.Value) { s.Failure = bytes.Clone(failure) }

// A Joiner combines the upstream's replies to all rounds of one request into one reply for
// the client, and removes the recalls. A Joiner gets the methods ID and Take by embedding a
// [Joining].
type Joiner interface {
	// ID returns the reply's id as the client sees it.
	ID() string
	// Take returns the events that may now be sent to the client. These events may share
	// memory with the event that the joiner read last. The second return value is false if the
	// events hold no part of the model's answer.
	Take() (events []Event, answers bool)

	// Whole reads the reply of a round that was not streamed.
	Whole(body rawjson.Value) Reply
	// Body returns the client's reply, once Whole has read the last round. A report, if not
	// nil, becomes the reply's member "winnow".
	Body(report rawjson.Value) []byte

	// Event reads an event of a streamed round. The event must have valid JSON as its data,
	// and must not be Fatal.
	Event(event Event)
	// End finishes a streamed round. Call it after the round's Last event, or after an event
	// that gives the reply's finish reason.
	End() Reply
	// Close ends the client's stream after the last round. The first argument is that round's
	// usage.
	Close(usage turn.Usage, report rawjson.Value)
	// Fail ends the stream with a Fatal event. If the event's Raw is nil, its Data is the body
	// of an error reply, written by the upstream or by winnow.
	Fail(event Event)
}

// A Resumer is a Joiner that holds back a stream's opening events.
type Resumer interface {
	// Resume prepares a new joiner for a retry in the middle of a stream. An upstream may send
	// a stream's opening events and only then refuse the request. If winnow has already sent
	// those events to the client, the client must not get them again in the retry. So the
	// caller passes the same events to the new joiner, calls Resume to make the joiner release
	// them, and discards what the joiner releases.
	Resume()
}

// A Joining is what the joiners of all formats have in common.
type Joining struct {
	Offer   plan.Offer
	ReplyID rawjson.Value // the reply's id as the client sees it
	Answers bool          // whether the waiting events hold part of the model's answer
	events  []Event
}

// ID implements Joiner.
func (j *Joining) ID() string { return j.ReplyID.Text() }

// IsRecall reports whether winnow itself answers the calls of the named tool.
func (j *Joining) IsRecall(tool string) bool { return j.Offer == plan.ByTool && recall.IsTool(tool) }

// Send adds an event for the client.
func (j *Joining) Send(event Event) { j.events = append(j.events, event) }

// SendTyped adds an event that is named after its member "type".
func (j *Joining) SendTyped(data rawjson.Value) {
	j.Send(Event{Kind: Ordinary, Name: data.Get("type").Text(), Data: data})
}

// Take implements Joiner.
func (j *Joining) Take() (events []Event, answers bool) {
	events, answers = j.events, j.Answers
	j.events, j.Answers = j.events[:0], false
	return events, answers
}

// A Reply is what the model said in one round.
type Reply struct {
	// Unusable means that the round held no reply, although its HTTP status meant success.
	Unusable bool
	// Turn is the reply in the form in which a later request sends it back, with its reasoning
	// and its signatures.
	Turn    []rawjson.Value
	Keys    []string       // the provider's ids for the elements of Turn
	Text    string         // the text for the client
	Recalls []history.Call // calls of the recall tools
	// Line is a recall that the model wrote as a line of text, and that was removed from Text.
	// It is empty if the reply calls any tool.
	Line  string
	Calls []history.Call // calls for the client
}

// Recalled reports whether the model made a recall, by a tool or by a line.
func (r Reply) Recalled() bool { return r.Line != "" || len(r.Recalls) > 0 }

// Hidden reports whether the model made a recall and called none of the client's tools.
// Another round must then follow before the client's reply ends.
func (r Reply) Hidden() bool { return r.Line != "" || len(r.Recalls) > 0 && len(r.Calls) == 0 }
