package plan

// A Cut is a compaction: the point in a history at which a plan is made. The zero Cut
// means that there has been none.
type Cut struct {
	// Units is how many units the history had at the compaction.
	Units int `json:"units"`
	// Reserve is how many tokens of the budget the plan must leave free for recalled text.
	Reserve int `json:"reserve,omitempty"`
	// First means that this is the conversation's first compaction.
	First bool  `json:"first,omitempty"`
	Cause Cause `json:"cause,omitempty"`
	// Removed estimates how many tokens the compaction took out of the view. It is 0 if that
	// is not known.
	Removed int `json:"removed,omitempty"`
}

// Terms holds the conditions that a view must meet, apart from a policy's own settings.
type Terms struct {
	Budget int
	Offer  Offer
	// Keep, if set, is how many tokens a compaction aims to leave, not counting the system
	// prompt and the tools. If the setting "fill" allows fewer tokens, the lower figure
	// applies.
	Keep int
	// MaxMedia, if set, is the most images and files that a view may hold.
	MaxMedia int
	// Auto is nil outside automatic mode. Only a limit then causes a compaction.
	Auto *Auto
	// From is a compaction that is known to have happened. If From is zero, the trigger works
	// out all the compactions from the token counts.
	From Cut
	// Measured means that the upstream's token counts have changed since the current
	// plan was made, so the trigger's sizes are out of date. The caller then checks the
	// real view against the budget, and the trigger does not.
	Measured bool
	// Extras lists the hidden rounds, oldest first.
	Extras []Extra
	// Stop is closed when the caller no longer wants the plan. A policy may then return any
	// plan.
	Stop <-chan struct{}
}

// An Extra is a hidden round: a recall and its result, which are in the view but not in the
// client's history.
type Extra struct {
	// After is the number of units in the request during which the model recalled.
	After  int
	Tokens int
	// Mixed means that the model called the client's tools in the same reply. The model then
	// reads the recalled text only in the next request, together with those tools' results.
	Mixed bool
}

// Survives reports whether the view still holds e after a compaction.
func (e Extra) Survives(cut Cut) bool {
	return e.After >= cut.Units || e.Mixed && e.After == cut.Units-1
}
