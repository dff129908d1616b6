package session

import (
	"slices"

	"winnow/internal/history/plan"
)

// The formats of a stored Entry. One of any other format is ignored.
const (
	entryFormat = 1
	// An entry of briefFormat has only Model and Cache, since Cache changes at every
	// request. Its other fields are those of the latest whole entry before it.
	briefFormat = 2
)

// An Entry is the part of a session that is stored: what a request cannot work
// out for itself, such as hidden rounds, a token ratio or a tightened budget.
type Entry struct {
	Format int `json:"format"`

	Model     string `json:"model,omitempty"`     // whose settings applied
	Untouched bool   `json:"untouched,omitempty"` // the upstream took the client's own bytes

	Cut    plan.Cut      `json:"cut,omitzero"`
	Rounds []StoredRound `json:"rounds,omitempty"` // the hidden rounds in the view, oldest first

	Limit    int `json:"limit,omitempty"`     // the budget, after the upstream refused a prompt
	MaxMedia int `json:"max_media,omitempty"` // the most images and files, after the upstream refused a prompt

	Seen  float64    `json:"seen,omitempty"`  // the upstream's token count divided by winnow's; 0 means 1
	Ratio float64    `json:"ratio,omitempty"` // Seen when the plan was made
	Usage Undercount `json:"usage,omitzero"`

	Cache CacheState `json:"cache,omitzero"`

	// Signed thinking becomes invalid when the view before it changes. These fields let
	// the next request notice that.
	Unsigned int    `json:"unsigned,omitempty"` // how many leading units are sent without thinking; may reach past the cut
	Plan     string `json:"plan,omitempty"`     // a hash of the plan under which the thinking was made
	Thoughts int    `json:"thoughts,omitempty"` // how many of the client's messages had thinking; 0 unless a hidden round has some
}

// An Undercount is what is known of an upstream that reports far fewer tokens than winnow counts.
type Undercount struct {
	Ignores Reasoning `json:"ignores,omitempty"` // the reasoning that the upstream seems not to count
	// Counted and Reported are the size of one prompt. Counted is winnow's count without
	// the ignored reasoning, and Reported is the upstream's.
	Counted  int `json:"counted,omitempty"`
	Reported int `json:"reported,omitempty"`

	Trusted   bool `json:"trusted,omitempty"`
	Truncates bool `json:"truncates,omitempty"` // it drops what passes its window, so its counts are never trusted
}

// Reasoning selects none, some or all of the reasoning in a prompt.
type Reasoning uint8

// The kinds of reasoning.
const (
	NoReasoning   Reasoning = iota
	PastReasoning           // before the last user message
	AllReasoning
)

// A CacheState is what a session knows of the provider's cache.
type CacheState struct {
	Units  int   `json:"units"`            // how many the last request had; 0 if it was too short for a compaction
	Used   int64 `json:"used"`             // when the last request came, in Unix milliseconds
	Warmed int64 `json:"warmed,omitempty"` // when the last ping after it went out
	Paused bool  `json:"paused,omitempty"` // some pause has outlasted the cache
	Misses int   `json:"misses,omitempty"` // replies in a row that should have hit the cache and did not
}

// reproducible reports whether any request could work the entry out for itself.
func (e Entry) reproducible() bool {
	return len(e.Rounds) == 0 && e.Limit == 0 && e.MaxMedia == 0 && e.Usage == Undercount{} && e.Ratio == 0 && e.Seen == 0 && e.Cache.Units == 0 &&
		e.Unsigned == 0 && e.Plan == ""
}

// A StoredRound holds a reply in which the model recalled, and the answers that it got.
type StoredRound struct {
	After int        `json:"after"` // units in the request
	Mixed bool       `json:"mixed,omitempty"`
	Offer plan.Offer `json:"offer"`
	Line  bool       `json:"line,omitempty"` // the model recalled with a line of text, even if it was offered a tool
	// Closes means that the model was not allowed to recall again after this round.
	Closes bool `json:"closes,omitempty"`
	// Reply is the fingerprint of the reply that the client finally got. The round is
	// shown only in a history that continues with that reply.
	Reply     string   `json:"reply"`
	ReplyKeys []string `json:"reply_keys,omitempty"`

	Turn       [][]byte      `json:"turn"`
	TurnKeys   []string      `json:"turn_keys,omitempty"` // the provider's ids for Turn's messages, so that the client's copies are not sent too
	TurnTokens int           `json:"turn_tokens"`
	Answers    []ShownAnswer `json:"answers"`

	// Last is the model's turn after the recall. The view shows it in place of the
	// client's copy, which also holds any text that the hidden rounds sent to the
	// client.
	Last       [][]byte `json:"last,omitempty"`
	LastTokens int      `json:"last_tokens,omitempty"`

	Signed bool `json:"signed,omitempty"` // Turn or Last has signed thinking
	Echoed bool `json:"echoed,omitempty"` // the client's copy of the reply had signed thinking
}

// A ShownAnswer is the result of one recall, as the view shows it.
type ShownAnswer struct {
	CallID      string `json:"call_id,omitempty"`
	Tool        string `json:"tool,omitempty"` // the name in that call
	Text        string `json:"text"`
	Tokens      int    `json:"tokens"`
	Placeholder string `json:"folded,omitempty"` // replaces Text when room runs out
	Media       string `json:"media,omitempty"`  // the id of a message whose media follow
	// InResult is set if a one-line recall returns a tool's output. The answer to such a
	// recall is a user message, which must not hold a tool's text. So Text is appended
	// to a tool result, and the answer only points there.
	InResult bool `json:"lodged,omitempty"`
}

// size returns about how many bytes an entry holds.
func (e Entry) size() int {
	size := 1 << 10
	for _, round := range e.Rounds {
		for _, message := range slices.Concat(round.Turn, round.Last) {
			size += len(message)
		}
		for _, answer := range round.Answers {
			size += len(answer.Text)
		}
	}
	return size
}
