// Package plan holds the types that describe a policy's decisions. The code that makes the
// decisions is in package policy.
package plan

// An Action is what a plan does to one message.
type Action uint8

// The actions.
const (
	Keep Action = iota
	// Stub replaces the message's content with its id and size, and perhaps a part of its
	// text.
	Stub
	Drop
)

// A Fate is the plan for one message.
type Fate struct {
	Action Action
	// Text replaces the message's content if Action is Stub.
	Text string
	// Note is text that winnow appends to a message that is kept or stubbed.
	Note string
	// Excerpted means that a note somewhere in the view quotes this message.
	Excerpted bool
	// Tokens is the size of the message as it is sent, including its note.
	Tokens int
}

// A Plan is the outcome of one compaction. It does not change once made, so
// requests share it.
type Plan struct {
	// Fates has an entry for each message up to the compaction. Later messages are kept whole.
	Fates []Fate

	// Offer is the way of recalling that the plan's stubs and notes describe to the model.
	Offer Offer
	// Tokens is the size of the view up to the compaction, including the tools' definitions
	// and the offer of recall.
	Tokens int

	// Stable is how many leading messages have fates and notes that the next
	// compaction is expected to leave as they are.
	Stable int
}

// Fate returns the plan for message i. A nil plan keeps everything.
func (p *Plan) Fate(i int) Fate {
	if p == nil || i >= len(p.Fates) {
		return Fate{}
	}
	return p.Fates[i]
}

// An Offer is the way in which the model may recall.
type Offer uint8

// The offers.
const (
	NoRecall Offer = iota
	ByTool         // _recall and _recall_meta join the request's tools
	ByLine         // the model answers with one line
)
