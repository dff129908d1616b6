// Package wire converts between package history and the bodies of a provider's API.
//
// A Format parses requests, writes views, reads replies and joins the replies of
// several rounds into one. Nothing outside a format's package knows what its bodies
// look like.
package wire

import (
	"net/http"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/tokens"
)

// A Format is one provider API. It has no state.
type Format interface {
	Name() string // as stored; never changes
	Key() string  // the member of a request that holds the history

	Reader
	Writer
	Replies
}

// A Reader parses requests.
type Reader interface {
	// Split parses one valid JSON element of the history, which it keeps. It
	// returns an [UnmanagedError] for one that it cannot make sense of.
	Split(raw rawjson.Value, encoding *tokens.Encoding) (*history.Element, error)
	// Shorthand handles a history that is not an array, such as a plain string. It
	// returns the one element that the value stands for, or nil.
	Shorthand(value rawjson.Value) rawjson.Value
	// Options reads the envelope, which is the request with an empty history.
	Options(envelope rawjson.Indexed, count Counter) (Options, error)
}

// A Counter returns the tokens in a string, or in other JSON written compactly. It
// caches its counts, because every request repeats the tool definitions.
type Counter func(rawjson.Value) int

// Options is what a request says apart from its history.
type Options struct {
	Stream   bool
	CacheKey string        // the client's hint at which requests belong together
	CacheTTL time.Duration // how long it asks the provider to cache the prompt; 0 if it does not say
	Fixed    int           // see history.History.Fixed
	Offer    plan.Offer    // the best way to recall that the request allows
	// Constraints is kept so that Offer can be decided again if the history declares
	// more tools.
	Constraints Constraints
	// LateTools means that the recall tools are added after the head of the history, so
	// that adding them leaves the head cached.
	LateTools bool
	// Deferred maps the name of each deferred tool to its tokens. They count towards the
	// prompt only after a message has loaded the tool.
	Deferred map[string]int

	TakesCacheKey bool // the format has OpenAI's prompt_cache_key
	KeepsThinking bool // the model's thinking stays valid when the prompt changes, and it may need it back
	FixedTools    bool // tools that were once offered must stay
	// Continues means that the request carries a token which resumes the request before
	// it. The provider accepts the token only with the same prompt, followed by the
	// reply so far.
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
	// Result returns the message that answers a call, of which it needs the id and the name.
	Result(call history.Call, text rawjson.Value) rawjson.Value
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
	RecallTools bool // add the recall tools to the request's tools
	NoCalls     bool // the model must answer in words
	Departs     bool // remove the token of Options.Continues, because the view differs from the prompt that it resumes
	Still       int  // how many of the history's messages the last compaction covers
	Stable      int  // how many of those the next compaction is expected to leave as they are
}

// A Part is one message of a view.
type Part struct {
	Raw rawjson.Value
	Of  *history.Message // the client's message that it shows, perhaps edited; nil if winnow added it
	At  int              // the index of that message, or of the one that it follows
}

// A Chainer is a format in which a request may go on from an earlier reply that
// the provider holds.
type Chainer interface {
	// Previous returns the id of the reply that a request goes on from, or "".
	Previous(body rawjson.Value) string
	// Rechain returns the request changed to go on from the reply with the id previous.
	// It puts results before the request's own input.
	Rechain(body rawjson.Value, previous string, results []rawjson.Value) rawjson.Value
}

// A LateAdder is a format that needs a request's headers to decide
// [Options.LateTools].
type LateAdder interface {
	AddsToolsLate(header http.Header, request *Request) bool
}
