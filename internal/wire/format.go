// Package wire is the seam between the history model and a provider's API.
//
// A Format parses, renders, decodes a reply and joins streams. Nothing outside
// a format's package knows what its bodies look like.
package wire

import (
	"net/http"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/tokens"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// A Format is one provider API. It has no state.
type Format interface {
	Name() string // as stored; never changes
	Path() string // how its route ends
	Key() string  // the member of a request that holds the history

	Reader
	Writer
	Watcher

	// Join begins the reply to a request whose prompt offers recall.
	Join(request *Request, offer plan.Offer) Joiner
}

// A Reader parses requests.
type Reader interface {
	// Split parses one valid JSON element of the history, which it keeps. It
	// returns an [UnmanagedError] for one that it cannot make sense of.
	Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error)
	// Shorthand returns the one element for which a history that is no array
	// stands, or nil.
	Shorthand(value rawjson.Value) rawjson.Value
	// Options reads a request less its history.
	Options(envelope rawjson.Indexed, count Counter) (Options, error)
}

// A Counter returns the tokens in a string, or in other JSON written compactly.
// It remembers, as tool definitions come again with every request.
type Counter func(rawjson.Value) int

// Options is what a request says apart from its history.
type Options struct {
	Stream   bool
	CacheKey string        // the client's hint at which requests belong together
	CacheTTL time.Duration // how long it asks the provider to cache the prompt; 0 if it does not say
	Fixed    int           // see history.History.Fixed
	Offer    plan.Offer    // the best way to recall that the request allows
	// Constraints decides the Offer anew if the history declares tools.
	Constraints Constraints
	// LateTools means that the recall tools follow the head, which stays cached.
	LateTools bool
	// Deferred is the tokens of each tool that counts only once a message loads it.
	Deferred map[string]int

	KeepsThinking bool // the model binds no thinking to its prefix, and may want it back
	FixedTools    bool // tools that were once offered must stay
	// Continues means that the request carries a token for the request before it.
	// The provider takes the token only with that prompt, and the reply so far.
	Continues bool
}

// A Writer makes the parts of a view.
type Writer interface {
	// Replace returns a message with text as its whole content.
	Replace(message, text rawjson.Value) rawjson.Value
	// Append returns a message with text after its content.
	Append(message, text rawjson.Value) rawjson.Value
	// Say returns a new message of the operator or the user.
	Say(role history.Role, text rawjson.Value) rawjson.Value
	// Result returns the message that answers a call.
	Result(callID string, text rawjson.Value) rawjson.Value
	// Show returns a message with media parts after its content.
	Show(message rawjson.Value, media [][]byte) rawjson.Value
	// Instruct adds text to instructions that stand outside the history. It
	// returns nil if the request has none, or if the provider does not cache them.
	Instruct(envelope, text rawjson.Value) rawjson.Value
	// Assemble returns a view's body.
	Assemble(prompt Prompt) history.Body
}

// A Prompt is a view that is ready to be assembled.
type Prompt struct {
	*Request
	Parts       []Part
	RecallTools bool // they join the request's tools
	NoCalls     bool // the model must answer in words
	Departs     bool // it no longer repeats the request that it continues, so the token is void
	Still       int  // how many of the history's messages the last compaction covers
}

// A Part is one message of a view.
type Part struct {
	Raw rawjson.Value
	Of  *history.Message // that it shows, perhaps edited; nil if the client sent none such
	At  int              // the index of that message, or of the one that it follows
}

// A Watcher reads replies that pass unchanged.
type Watcher interface {
	// Glance reads a whole reply, or the data of one event, and merges its usage
	// with that so far. It must be cheap for the events that carry only text,
	// unless wantText is set.
	Glance(data rawjson.Value, soFar turn.Usage, wantText bool) Glance
	// ErrorBody returns an error of winnow's own in the provider's shape.
	ErrorBody(failure *apierror.Error) []byte
	// Failure returns the event that ends a stream with an error.
	Failure(failure *apierror.Error) []byte
}

// A Chainer is a format in which a request may go on from an earlier reply that
// the provider holds.
type Chainer interface {
	// Previous returns the id of the reply that a request goes on from, or "".
	Previous(body rawjson.Value) string
	// Rechain returns a request that goes on from another, with results first.
	Rechain(body rawjson.Value, previous string, results []rawjson.Value) rawjson.Value
}

// A LateAdder is a format in which it takes a request's header to tell whether
// [Options.LateTools] holds.
type LateAdder interface {
	AddsToolsLate(header http.Header, request *Request) bool
}

// A Glance is what a reply, or a piece of one, tells an onlooker.
type Glance struct {
	Usage turn.Usage
	Text  string
	Calls bool // it calls a tool; found only with wantText
	Last  bool // a client takes the stream as complete on this event
	// Failure is the error that it reports, under a status of success.
	Failure rawjson.Value
	// Opening means that an event only says that a reply has begun. It is found
	// only with wantText.
	Opening bool
}

// A Joiner makes one reply of the rounds of one request, without their recalls.
// A round is one call of Whole, or calls of Event and then one of End.
type Joiner interface {
	// Whole takes a round that was not streamed.
	Whole(body rawjson.Value) Reply
	// Event takes an event, and appends to out what the client may have now.
	// It reports whether that holds any of the answer, not just framing.
	Event(out []byte, event sse.Event) (_ []byte, substance bool)
	// End ends a streamed round, with results like Event's.
	End(out []byte) (_ []byte, substance bool, _ Reply)
	// ID returns the reply's id as the client has it.
	ID() string
	// Finish returns the whole reply or the rest of the stream. A report, if
	// not nil, becomes the reply's member "winnow".
	Finish(report rawjson.Value) []byte
	// Fail returns the event that ends the stream with an error: an object in
	// the upstream's words or in winnow's.
	Fail(failure rawjson.Value) []byte
}

// A Resumer is a Joiner that holds back a stream's opening events.
type Resumer interface {
	// Resume says that the client has had those taken so far.
	Resume()
}

// A Reply is what the model said in one round.
type Reply struct {
	Outcome Outcome
	// Turn is the reply as a request carries it, with its reasoning and its
	// signatures.
	Turn    []rawjson.Value
	Keys    []string       // the provider's names for its elements
	Text    string         // for the client
	Recalls []history.Call // calls of the recall tools
	Line    string         // the one-line form, which is cut from Text; empty beside any call
	Calls   []history.Call // calls for the client
	Usage   turn.Usage
}

// An Outcome is how a round ended.
type Outcome uint8

// The outcomes.
const (
	Complete Outcome = iota
	Failed           // the upstream sent an error, or no reply, under a status of success
	Broken           // the stream stopped before its end
)

// Recalled reports whether the model asked for anything.
func (r Reply) Recalled() bool { return r.Line != "" || len(r.Recalls) > 0 }

// Hidden reports whether the round has nothing that ends the client's turn.
func (r Reply) Hidden() bool { return r.Line != "" || len(r.Recalls) > 0 && len(r.Calls) == 0 }
