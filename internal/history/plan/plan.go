// Package plan holds what a policy decides, apart from how it decides.
package plan

// An Action is what a plan does to one message.
type Action uint8

// The actions.
const (
	Keep Action = iota
	Stub        // replaced by its id, size, head and tail
	Drop
)

// A Fate is the plan for one message.
type Fate struct {
	Action    Action
	Text      string // what replaces the content of a stubbed message
	Note      string // follows the content of a message that is kept or stubbed
	Excerpted bool   // some note quotes it
	Tokens    int    // of the message as it is sent, with its note
}

// A Plan is the outcome of one compaction. It does not change once made, so
// requests share it.
type Plan struct {
	// Fates covers the messages up to the compaction. Later ones are kept.
	Fates []Fate

	Offer  Offer // how the stubs and the notes say to recall
	Tokens int   // of the view up to the compaction, fixed costs and offer included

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
