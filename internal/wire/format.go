// Package wire converts between package history and the bodies of a provider's API.
//
// A Format parses requests, writes views, reads replies and joins the replies of
// several rounds into one. Each format has a package of its own. This package holds what the
// formats share, including the few JSON members that several APIs have in common.
//
// An "element" is one entry of a request's list of messages, and may hold several of
// winnow's messages. The "envelope" is the request with that list emptied.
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
	// Name returns the format's name. Stored histories hold this name, so it must never
	// change.
	Name() string
	// Key returns the name of the JSON member that holds the history, such as "messages".
	Key() string

	Reader
	Writer
	Replies
}

// A Reader parses requests.
type Reader interface {
	// Split parses one element of the history, which must be valid JSON. The result refers to
	// raw's bytes, so the caller must not change them. Split returns an [UnmanagedError] for
	// an element that it does not understand.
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
	Stream bool
	// CacheKey is the client's prompt_cache_key, which hints at which requests belong
	// together.
	CacheKey string
	// CacheTTL is how long the request asks the provider to cache the prompt, or 0 if it does
	// not say.
	CacheTTL time.Duration
	// The field "Fixed" counts the prompt's tokens outside the history: see
	// [history.History.Fixed].
	Fixed int
	// Offer is the best method of recall that the request allows.
	Offer plan.Offer
	// Constraints holds the request's demands, from which Offer was chosen. The demands are
	// kept so that Offer can be chosen again if the history declares more tools. Chat
	// Completions leaves Constraints empty, since its histories declare no tools.
	Constraints Constraints
	// LateTools means that the recall tools are added after the head of the history, so
	// that adding them leaves the head cached.
	LateTools bool
	// Deferred maps the name of each deferred tool to the tokens of its definition. A deferred
	// tool is not part of the prompt, and is not counted, until a message loads it.
	Deferred map[string]int

	// TakesCacheKey means that the format has OpenAI's prompt_cache_key.
	TakesCacheKey bool
	// KeepsThinking means that views keep the model's thinking. It is set for a model whose
	// thinking stays valid when the prompt before the thinking changes. Such a model may need
	// its thinking sent back.
	KeepsThinking bool
	// FixedTools means that the recall tools must stay declared even in a round in which the
	// model may no longer recall.
	FixedTools bool
	// Continues means that the request has a continuation token, which asks the provider to
	// resume its reply to the previous request. The provider accepts the token only with the
	// same prompt, followed by the reply so far.
	Continues bool
}

// A Writer makes the parts of a view.
type Writer interface {
	// Replace returns the message with the given text as its whole content.
	Replace(message, text rawjson.Value) rawjson.Value
	// Append returns the message with the given text added after its content.
	Append(message, text rawjson.Value) rawjson.Value
	// Say returns a new message with the given role and text.
	Say(role history.Role, text rawjson.Value) rawjson.Value
	// Result returns the message that answers a call. It uses only the call's id and name.
	Result(call history.Call, text rawjson.Value) rawjson.Value
	// Show returns the message with the given images or files added after its content.
	Show(message rawjson.Value, media [][]byte) rawjson.Value
	// Instruct returns the envelope with text added to its system instructions. It returns nil
	// if the text must go into the history instead: either the envelope has no instructions to
	// add to, or the provider does not cache them.
	Instruct(envelope, text rawjson.Value) rawjson.Value
	// Assemble returns a view's body.
	Assemble(prompt Prompt) history.Body
}

// A Prompt is a view that is ready to be assembled.
type Prompt struct {
	*Request
	Parts []Part
	// RecallTools means that the recall tools must be added to the request's tools.
	RecallTools bool
	// NoCalls means that the model must answer in words, and may call no tool.
	NoCalls bool
	// The field "Departs" applies to a request with a continuation token (see
	// Options.Continues). It means that the view differs from the prompt of the reply that is
	// being continued. The provider would refuse the token with such a view, so the token must
	// be removed.
	Departs bool
	// The field "Still" is how many of the history's messages come before the last
	// compaction's cut, whether the compaction kept or removed them.
	Still int
	// Stable is how many of the history's first messages the next compaction is expected to
	// leave unchanged.
	Stable int
}

// A Part is one message of a view.
type Part struct {
	Raw rawjson.Value
	// The field "Of" is the client's message that this part shows, perhaps edited. It is nil if
	// winnow added the part.
	Of *history.Message
	// The field "At" is the index of the client's message in the history. For a part that winnow
	// added, it is the index of the message before the part.
	At int
}

// A Chainer is a format in which a request may continue from an earlier reply that the
// provider has stored.
type Chainer interface {
	// Previous returns the id of the reply that a request continues from, or "".
	Previous(body rawjson.Value) string
	// Rechain changes a request to continue from the reply with the given id. It inserts the
	// given results before the request's own input.
	Rechain(body rawjson.Value, previous string, results []rawjson.Value) rawjson.Value
}

// A LateAdder is a format that needs a request's headers to decide
// [Options.LateTools].
type LateAdder interface {
	AddsToolsLate(header http.Header, request *Request) bool
}
