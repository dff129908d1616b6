package session

import (
	"slices"

	"winnow/internal/history/plan"
)

// The formats of a stored Entry. One of any other format is ignored.
const (
	entryFormat = 1
	// An entry of this format has only Model and Cache, since Cache changes at every
	// request. The rest is as in the latest whole entry before it.
	briefFormat = 2
)

// An Entry is the part of a session that is stored: what a request cannot work
// out for itself, such as hidden rounds, a token ratio or a tightened budget.
type Entry struct {
	Format int `json:"format"`

	Model     string `json:"model,omitempty"`     // whose settings applied
	Untouched bool   `json:"untouched,omitempty"` // the upstream took the client's own bytes

	Cut    plan.Cut `json:"cut,omitzero"`
	Rounds []Round  `json:"rounds,omitempty"` // that the view holds, in order

	Limit    int `json:"limit,omitempty"`     // the budget, after the upstream refused a prompt
	MaxMedia int `json:"max_media,omitempty"` // likewise

	Seen  float64 `json:"seen,omitempty"`  // the upstream's tokens for each of winnow's; 0 for 1
	Ratio float64 `json:"ratio,omitempty"` // Seen when the plan was made
	Usage Usage   `json:"usage,omitzero"`

	Cache Cache `json:"cache,omitzero"`

	// Signed thinking is void once the view before it changes.
	Unsigned int    `json:"unsigned,omitempty"` // units that are sent without it, whatever the cut
	Plan     string `json:"plan,omitempty"`     // a hash of the plan that it was made under
	Thoughts int    `json:"thoughts,omitempty"` // the client's messages with any, if a round has some too
}

// Usage is what is known of an upstream that reports far fewer tokens than winnow counts.
type Usage struct {
	Ignores Reasoning `json:"ignores,omitempty"` // what it seems to leave out
	// One prompt by winnow's count, less that reasoning, and by the upstream's.
	Counted  int `json:"counted,omitempty"`
	Reported int `json:"reported,omitempty"`

	Trusted   bool `json:"trusted,omitempty"`
	Truncates bool `json:"truncates,omitempty"` // so it is never trusted again
}

// Reasoning is some of the reasoning in a prompt.
type Reasoning uint8

// The kinds of reasoning.
const (
	NoReasoning   Reasoning = iota
	PastReasoning           // before the last user message
	AllReasoning
)

// Cache is what a session knows of the provider's cache.
type Cache struct {
	Units  int   `json:"units"`            // in the request; 0 if that is too short for a compaction
	Used   int64 `json:"used"`             // when that came, in Unix milliseconds
	Warmed int64 `json:"warmed,omitempty"` // when the last ping after it went out
	Paused bool  `json:"paused,omitempty"` // some pause has outlasted the cache
	Misses int   `json:"misses,omitempty"` // replies in a row that lacked a hit which was due
}

// reproducible reports whether any request could work the entry out for itself.
func (e Entry) reproducible() bool {
	return len(e.Rounds) == 0 && e.Limit == 0 && e.MaxMedia == 0 && e.Usage == Usage{} && e.Ratio == 0 && e.Seen == 0 && e.Cache.Units == 0 &&
		e.Unsigned == 0 && e.Plan == ""
}

// A Round is a reply in which the model recalled, and what it was told.
type Round struct {
	After int        `json:"after"` // units in the request
	Mixed bool       `json:"mixed,omitempty"`
	Offer plan.Offer `json:"offer"`
	Line  bool       `json:"line,omitempty"` // asked in the one-line form, whatever the offer
	// Closes means that the model was allowed no call after it.
	Closes bool `json:"closes,omitempty"`
	// Reply identifies what the client got in the end. The round belongs only
	// to a history that goes on with that.
	Reply     string   `json:"reply"`
	ReplyKeys []string `json:"reply_keys,omitempty"`

	Turn       [][]byte `json:"turn"`
	TurnKeys   []string `json:"turn_keys,omitempty"` // the client may send some of the turn itself
	TurnTokens int      `json:"turn_tokens"`
	Answers    []Answer `json:"answers"`

	// Last is the turn that followed. It stands in for the client's copy, which
	// also holds what the hidden rounds said aloud.
	Last       [][]byte `json:"last,omitempty"`
	LastTokens int      `json:"last_tokens,omitempty"`

	Signed bool `json:"signed,omitempty"` // Turn or Last has signed thinking
	Echoed bool `json:"echoed,omitempty"` // so had the client's copy
}

// An Answer is the result of one recall.
type Answer struct {
	CallID      string `json:"call_id,omitempty"`
	Tool        string `json:"tool,omitempty"` // the name in that call
	Text        string `json:"text"`
	Tokens      int    `json:"tokens"`
	Placeholder string `json:"folded,omitempty"` // replaces Text when room runs out
	Media       string `json:"media,omitempty"`  // the id of a message whose media follow
	// InResult means that Text is tool output and the answer a user message, so
	// the text is shown in a tool result and the answer only points to it.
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
