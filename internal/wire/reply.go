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

// A Watcher reads replies that pass unchanged.
type Watcher interface {
	// Read takes a whole reply, or the data of one event, and adds what it tells
	// to seen. Every event passes through Read once, so it must be cheap for
	// events that carry only text. The data may be any bytes.
	Read(data rawjson.Value, seen *Seen) EventKind
	// ErrorBody returns an error of winnow's own in the provider's shape.
	ErrorBody(failure *apierror.Error) []byte
}

// Replies is the part of a [Format] that deals with what the upstream answers.
type Replies interface {
	Watcher
	// Join begins the reply to a request whose prompt offers recall.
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

// An EventKind is the part that an event plays in its stream.
type EventKind uint8

// The kinds of event.
const (
	Filler  EventKind = iota // it has no data, like a comment
	Opening                  // it only says that a reply has begun
	Ordinary
	Last  // a client takes the stream as complete on this event
	Fatal // it ends the stream with an error
)

// maxSeenText bounds the text that is collected of one reply.
const maxSeenText = 8 << 20

// Seen is what the events of one reply have told so far.
type Seen struct {
	Usage turn.Usage
	// Failure is the error that the reply reports, even under a status of success.
	Failure rawjson.Value
	// Begun means that the stream is past its Opening events, so Read need not look for
	// those any more.
	Begun bool

	// A Watcher must fill in Text and Calls if WantText is set, and may skip them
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

// A Joiner combines the upstream's replies to all rounds of one request into one reply
// for the client, and removes the recalls. It gets its first two methods by embedding
// a [Joining].
type Joiner interface {
	// ID returns the reply's id as the client has it.
	ID() string
	// Take returns the events that the client may have now. They may share memory
	// with the latest event. answers is false if they hold nothing of the answer.
	Take() (events []Event, answers bool)

	// Whole takes a round that was not streamed.
	Whole(body rawjson.Value) Reply
	// Body returns the reply after its last whole round. A report, if not nil,
	// becomes the reply's member "winnow".
	Body(report rawjson.Value) []byte

	// Event takes an event of a streamed round. Its data is valid JSON, and it is not Fatal.
	Event(event Event)
	// End ends a streamed round that had its Last event or a reason to stop.
	End() Reply
	// Close ends the stream after its last round. usage is that round's.
	Close(usage turn.Usage, report rawjson.Value)
	// Fail ends the stream with a Fatal event. If the event has no Raw, its data
	// is the body of an error reply, in the upstream's words or in winnow's.
	Fail(event Event)
}

// A Resumer is a Joiner that holds back a stream's opening events.
type Resumer interface {
	// Resume says that the client has already been sent the opening events which the
	// joiner holds.
	Resume()
}

// A Joining is what the joiners of all formats have in common.
type Joining struct {
	Offer   plan.Offer
	ReplyID rawjson.Value // as the client has it
	Answers bool          // the events that wait hold some of the answer
	events  []Event
}

// ID implements Joiner.
func (j *Joining) ID() string { return j.ReplyID.Text() }

// IsRecall reports whether a call of this tool is for winnow to answer.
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
	// Unusable means that the round held no reply, although its status was of success.
	Unusable bool
	// Turn is the reply as a request carries it, with its reasoning and its
	// signatures.
	Turn    []rawjson.Value
	Keys    []string       // the provider's ids for the elements of Turn
	Text    string         // for the client
	Recalls []history.Call // calls of the recall tools
	Line    string         // a one-line recall, which is cut from Text; empty if the reply calls any tool
	Calls   []history.Call // calls for the client
}

// Recalled reports whether the model asked for anything.
func (r Reply) Recalled() bool { return r.Line != "" || len(r.Recalls) > 0 }

// Hidden reports whether the round only recalled, so that another round must follow
// before the client's reply ends.
func (r Reply) Hidden() bool { return r.Line != "" || len(r.Recalls) > 0 && len(r.Calls) == 0 }
