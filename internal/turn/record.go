// Package turn describes one request to the features that hang on the proxy:
// those that add to its prompt, and those that learn from its outcome.
package turn

import (
	"cmp"
	"context"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/web/caller"
)

// Usage is what an upstream reported for one call.
type Usage struct {
	Reported       bool // false: the upstream gave no figures
	Input          int  // cached tokens included
	Output         int
	CacheRead      int
	CacheWrite     int
	CacheWriteHour int // the part of CacheWrite that lasts an hour
	// CacheReported is false when the upstream said nothing about its cache.
	CacheReported bool
	// Hosted means that the provider ran tools, so Input is more than the prompt.
	Hosted bool

	// How the upstream named the reply, its model and its reason to stop.
	ResponseID, Model, Finish string
}

// Update takes what a later piece of the same reply reports.
func (u *Usage) Update(later Usage) {
	id, model, finish := cmp.Or(later.ResponseID, u.ResponseID), cmp.Or(later.Model, u.Model), cmp.Or(later.Finish, u.Finish)
	if later.Reported {
		*u = later
	}
	u.ResponseID, u.Model, u.Finish = id, model, finish
}

// A Round is one call to the upstream.
type Round struct {
	Sent   int  // the prompt's tokens by winnow's count
	Status int  // zero when no answer came
	Hidden bool // the model only recalled, so another round followed
	Usage  Usage
}

// Why a request passed unmanaged.
const (
	OtherRoute    = "other_route"
	Upgrade       = "protocol_upgrade"
	NotUnderstood = "not_understood"
	HeldUpstream  = "history_at_provider"
)

// PolicyFull names the policy that never evicts.
const PolicyFull = "full"

// A Record is a finished request. Observers must not change what the proxy wrote.
type Record struct {
	Start        time.Time
	Caller       caller.Caller
	Conversation string
	Workspace    string
	Format       string // the wire format's name
	Model        string
	Upstream     string // its name; empty for the default one
	Stream       bool
	Status       int // sent to the client

	// Stranger means that the upstream has not accepted the caller's key, which
	// may be made up. Nothing of such a request may be stored.
	Stranger bool

	// Unmanaged is why winnow only forwarded the request. When it is set, or
	// when winnow refused the request, History is nil.
	Unmanaged string

	Policy     string
	Budget     int
	Arm        string // empty outside an experiment
	Overridden bool   // a header chose the policy or the budget
	Observed   bool   // forwarded untouched; the figures say what would have been

	// History is as the client sent it. Plan, nil when nothing was evicted,
	// is indexed like its messages.
	History *history.History
	Plan    *plan.Plan

	TokensIn   int          // the client's prompt
	TokensSent int          // the last round's prompt
	OverBudget bool         // even the smallest view was too large
	Compacted  bool         // the view's prefix moved at this request
	Verdict    plan.Verdict // why it did, or did not
	FirstCut   bool         // the view follows the conversation's first compaction
	Uncached   bool         // the conversation's replies show that the upstream caches nothing

	Aside bool // a side request, such as for a title: its history is not stored

	Rounds       []Round
	Recalls      int
	RecallMisses int

	// ReplyText is the assistant's text, collected only in a workspace.
	ReplyText  string
	ReplyCalls bool // it also called the client's tools; set with ReplyText

	Duration time.Duration // until the observers ran
	Added    time.Duration // spent in winnow, not waiting for the upstream or the client

	StoreFaults   int
	ArchiveMissed bool // the history was not stored before the reply ended
	UpstreamFault bool // unreachable, broken off, or a status of 429 or 5xx

	// The statistics fill these in, for the log.
	Cost, Saving float64
	Currency     string
}

// An Observer learns of each finished request. It is called on the request's
// goroutine just before the handler returns, so it must not block.
type Observer func(ctx context.Context, record *Record)

// MissedBudget reports whether the view was too large under a policy that evicts.
func (r *Record) MissedBudget() bool { return r.OverBudget && r.Policy != PolicyFull }
