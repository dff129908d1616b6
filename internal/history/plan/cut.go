package plan

// A Cut is a compaction: the point in a history at which a plan is made. The zero Cut
// means that there has been none.
type Cut struct {
	Units   int   `json:"units"`             // in the history at that point
	Reserve int   `json:"reserve,omitempty"` // tokens left free for recalled text
	First   bool  `json:"first,omitempty"`   // of its conversation
	Cause   Cause `json:"cause,omitempty"`
	Removed int   `json:"removed,omitempty"` // about how many tokens left the view; 0 if that is not known
}

// Terms is what a view must meet, apart from a policy's own settings.
type Terms struct {
	Budget int
	Offer  Offer
	// Keep, if set, is what a compaction leaves beside the system prompt and the
	// tools, where that is less than its share of the budget.
	Keep int
	// MaxMedia, if set, is the most images and files that a view may hold.
	MaxMedia int
	Auto     *Auto // nil if only the budget calls for a compaction
	// From is a compaction that is known to have happened. With none, the
	// compactions follow from the token counts alone.
	From Cut
	// Measured means that the upstream's token counts have changed since the current
	// plan was made, so the trigger's sizes are out of date. The caller then checks the
	// real view against the budget, and the trigger does not.
	Measured bool
	Extras   []Extra // in order
	// Stop is closed once nobody wants the plan. A policy may then return any plan.
	Stop <-chan struct{}
}

// An Extra is a recall round that the view holds and the history does not.
type Extra struct {
	After  int // units in the request that led to it
	Tokens int
	// Mixed means that the model also called the client's tools, so it reads
	// the recalled text only with their results, in the next unit.
	Mixed bool
}

// Survives reports whether the view still holds e after a compaction.
func (e Extra) Survives(cut Cut) bool {
	return e.After >= cut.Units || e.Mixed && e.After == cut.Units-1
}
