package session

import (
	"slices"

	"winnow/internal/history/plan"
)

// These are the formats of a stored Entry. An entry in any other format is ignored.
const (
	entryFormat = 1
	// The field Cache changes at every request, while the rest of an entry seldom does. To
	// keep writes small, a brief entry stores only Model and Cache. A reader takes the
	// other fields from the latest whole entry before the brief one.
	briefFormat = 2
)

// An Entry is the part of a session that is stored. It holds what cannot be worked out
// from the history, such as hidden rounds, a token ratio or a tightened budget. If an
// entry is lost, the next request still gets a valid view, but without those things.
type Entry struct {
	Format int `json:"format"`

	// Model names the model whose settings applied to the request.
	Model string `json:"model,omitempty"`
	// Untouched means that the upstream got the request exactly as the client sent it.
	Untouched bool `json:"untouched,omitempty"`

	Cut    plan.Cut      `json:"cut,omitzero"`
	Rounds []StoredRound `json:"rounds,omitempty"` // the hidden rounds in the view, oldest first

	// Limit caps the budget, and MaxMedia caps the number of images and files. Both are 0
	// until winnow learns of a limit, usually because the upstream refused a prompt.
	Limit    int `json:"limit,omitempty"`
	MaxMedia int `json:"max_media,omitempty"`

	// The field Seen is the upstream's token count divided by winnow's count. The value 0
	// stands for 1.
	Seen float64 `json:"seen,omitempty"`
	// Ratio is the value that Seen had when the present plan was made.
	Ratio float64    `json:"ratio,omitempty"`
	Usage Undercount `json:"usage,omitzero"`

	Cache CacheState `json:"cache,omitzero"`

	// Signed thinking becomes invalid when the part of the view that precedes it changes.
	// The next three fields let the next request detect such a change.
	//
	// Unsigned is how many units at the start of the history are sent without their
	// thinking. That number may include units that came after the last compaction.
	//
	// Plan is a hash of the plan under which the model did its thinking.
	//
	// Thoughts is how many of the model's messages had thinking, in the history that the
	// client sent. It is set only if a hidden round has signed thinking too.
	Unsigned int    `json:"unsigned,omitempty"`
	Plan     string `json:"plan,omitempty"`
	Thoughts int    `json:"thoughts,omitempty"`
}

// An Undercount is what is known of an upstream that reports far fewer tokens than winnow counts.
type Undercount struct {
	Ignores Reasoning `json:"ignores,omitempty"` // the reasoning that the upstream seems not to count
	// Counted and Reported are the size of one prompt. Counted is winnow's count without
	// the ignored reasoning, and Reported is the upstream's.
	Counted  int `json:"counted,omitempty"`
	Reported int `json:"reported,omitempty"`

	Trusted bool `json:"trusted,omitempty"`
	// Truncates means that the upstream silently drops the text that exceeds its window,
	// so its low counts are never trusted.
	Truncates bool `json:"truncates,omitempty"`
}

// Reasoning selects none, some or all of the reasoning in a prompt.
type Reasoning uint8

// The kinds of reasoning.
const (
	NoReasoning Reasoning = iota
	// PastReasoning is the reasoning before the last user message.
	PastReasoning
	AllReasoning
)

// A CacheState is what a session knows of the provider's cache.
type CacheState struct {
	// Units is the number of units in the last request's history. It is 0 if prices play
	// no part, or if that history was too short for a compaction to save money.
	Units int `json:"units"`
	// Used is when the last request came, in Unix milliseconds.
	Used int64 `json:"used"`
	// Warmed is when winnow last sent a ping after that request, in Unix milliseconds.
	Warmed int64 `json:"warmed,omitempty"`
	// Paused means that the conversation has had a pause longer than the cache's lifetime.
	Paused bool `json:"paused,omitempty"`
	// Misses counts the replies in a row that should have hit the cache and did not.
	Misses int `json:"misses,omitempty"`
}

// reproducible reports whether everything in the entry could be worked out again from
// the history, so that the entry need not be stored.
func (e Entry) reproducible() bool {
	return len(e.Rounds) == 0 && e.Limit == 0 && e.MaxMedia == 0 && e.Usage == Undercount{} && e.Ratio == 0 && e.Seen == 0 && e.Cache.Units == 0 &&
		e.Unsigned == 0 && e.Plan == ""
}

// A StoredRound holds a reply in which the model recalled, and the answers that it got.
type StoredRound struct {
	// The field After is the number of units in the request during which the model
	// recalled.
	After int `json:"after"`
	// Mixed means that the model also called the client's tools in the same reply.
	Mixed bool       `json:"mixed,omitempty"`
	Offer plan.Offer `json:"offer"`
	// Line means that the model recalled by writing a line of text (a one-line recall). A
	// model can do that even if it was offered a tool.
	Line bool `json:"line,omitempty"`
	// Closes means that the model was not allowed to recall again after this round.
	Closes bool `json:"closes,omitempty"`
	// Reply is the fingerprint of the reply that the client finally got. The round is
	// shown only in a history that continues with that reply.
	Reply     string   `json:"reply"`
	ReplyKeys []string `json:"reply_keys,omitempty"`

	Turn [][]byte `json:"turn"`
	// TurnKeys are the provider's ids for the messages in Turn. If the client sends a
	// message with one of these ids, the view leaves that duplicate out.
	TurnKeys   []string      `json:"turn_keys,omitempty"`
	TurnTokens int           `json:"turn_tokens"`
	Answers    []ShownAnswer `json:"answers"`

	// The field Last is the model's final turn, after the recall. The view shows that turn
	// in place of the client's copy of the reply. The two differ if the model wrote text
	// before it recalled: the client gets that text too, as part of one reply.
	Last       [][]byte `json:"last,omitempty"`
	LastTokens int      `json:"last_tokens,omitempty"`

	// Signed means that Turn or Last has signed thinking.
	Signed bool `json:"signed,omitempty"`
	// Echoed means that the client's copy of the reply had signed thinking.
	Echoed bool `json:"echoed,omitempty"`
}

// A ShownAnswer is the result of one recall, as the view shows it.
type ShownAnswer struct {
	CallID string `json:"call_id,omitempty"`
	// Tool is the name of the recall tool that the model called.
	Tool   string `json:"tool,omitempty"`
	Text   string `json:"text"`
	Tokens int    `json:"tokens"`
	// Placeholder replaces Text when the view no longer has room for Text.
	Placeholder string `json:"folded,omitempty"`
	// Media is the id of the recalled message, if the view shows that message's images or
	// files with the answer.
	Media string `json:"media,omitempty"`
	// InResult is set if a one-line recall returns a tool's output. The answer to a
	// one-line recall is a user message, and a user message must not hold a tool's text.
	// So Text is appended to the view's last tool result, and the user message only tells
	// the model where to look.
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
