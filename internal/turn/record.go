// Package turn describes one request to the features that hang on the proxy:
// those that add to its prompt, and those that learn from its outcome.
package turn

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/store"
	"winnow/internal/web/caller"
)

// Usage is what an upstream reported for one call.
type Usage struct {
	Reported       bool `json:"reported,omitempty"` // false: the upstream gave no figures
	Input          int  `json:"input,omitempty"`    // cached tokens included
	Output         int  `json:"output,omitempty"`
	CacheRead      int  `json:"read,omitempty"`
	CacheWrite     int  `json:"write,omitempty"`
	CacheWriteHour int  `json:"write_hour,omitempty"` // the part of CacheWrite that lasts an hour or more
	// CacheReported is false when the upstream said nothing about its cache.
	CacheReported bool `json:"cache_reported,omitempty"`
	// Hosted means that the provider ran tools, so Input is more than the prompt.
	Hosted bool `json:"hosted,omitempty"`
	// Regional means that the call was kept within one region, which may cost more.
	Regional bool        `json:"regional,omitempty"`
	Tier     models.Tier `json:"tier,omitempty"`
	Searches int         `json:"searches,omitempty"` // of the web, run by the provider
	// Fallback names the model that answered in place of the one that was asked.
	Fallback string `json:"fallback,omitempty"`
	// Extra is what the provider billed beyond the counts above, such as its own
	// compaction of the history, or an advisor's answer.
	Extra []ExtraUsage `json:"extra,omitempty"`

	// How the upstream named the reply, its model and its reason to stop.
	ResponseID, Model, Finish string `json:"-"`
	// Items are the ids of the reply's parts, where a later request can name one by its id.
	Items []string `json:"-"`
}

// An ExtraUsage is a further use of a model within one call.
type ExtraUsage struct {
	Model string `json:"model,omitempty"` // empty for the call's own
	Usage Usage  `json:"usage"`
}

// Bill returns what is to be paid for, without Extra.
func (u Usage) Bill() models.Bill {
	bill := models.Reported(u.Input, u.CacheRead, u.CacheWrite, u.CacheWriteHour, u.Output)
	bill.Searches = float64(min(max(u.Searches, 0), 1e6))
	return bill
}

// Service returns how a call that was made at a time was served.
func (u Usage) Service(at time.Time) models.Service {
	return models.Service{Time: at, Tier: u.Tier, Regional: u.Regional}
}

// Update takes what a later piece of the same reply reports.
func (u *Usage) Update(later Usage) {
	id, model, finish := cmp.Or(later.ResponseID, u.ResponseID), cmp.Or(later.Model, u.Model), cmp.Or(later.Finish, u.Finish)
	if later.Reported {
		later.Regional = later.Regional || u.Regional // the URL may have said so
		later.Items = u.Items
		*u = later
	}
	u.ResponseID, u.Model, u.Finish = id, model, finish
}

// A RoundKind says why winnow called the upstream.
type RoundKind string

// The kinds of round.
const (
	AnswerRound RoundKind = ""       // its reply, or its refusal, was meant for the client
	RecallRound RoundKind = "recall" // the model only recalled, so another round followed
	PingRound   RoundKind = "ping"   // it kept the provider's cache warm
)

// A Round is one call to the upstream.
type Round struct {
	Kind   RoundKind `json:"kind,omitempty"`
	Sent   int       `json:"sent"`   // the prompt's tokens by winnow's count
	Status int       `json:"status"` // zero when no answer came
	Usage
	// Error is the beginning of the upstream's error, if it sent one.
	Error string `json:"error,omitempty"`
}

// Hidden reports whether the model only recalled, so that the client never saw the round.
func (r Round) Hidden() bool { return r.Kind == RecallRound }

// An AskedRecall is a recall that the model asked for in its reply to a round.
type AskedRecall struct {
	Round int    `json:"round"` // from 0
	Text  string `json:"question"`
	Found bool   `json:"found"`
}

// Why a request passed unmanaged.
const (
	OtherRoute    = "other_route"
	Upgrade       = "protocol_upgrade"
	NotUnderstood = "not_understood"
	HeldUpstream  = "history_at_provider"
	Signed        = "signed_request"
)

// PolicyFull names the policy that never evicts.
const PolicyFull = "full"

// A Record is a finished request. It is the only account of a turn: the log, the
// metrics and the statistics are made from it, and the store keeps its JSON for
// the dashboard and replay. Observers must not change what the proxy wrote.
type Record struct {
	Start        time.Time     `json:"-"` // the store keeps these three in its keys
	Caller       caller.Caller `json:"-"`
	Conversation string        `json:"-"`
	Workspace    string        `json:"-"`
	Format       string        `json:"format"` // the wire format's name
	Model        string        `json:"model"`
	Upstream     string        `json:"upstream,omitempty"` // its name; empty for the default one
	Stream       bool          `json:"-"`
	Status       int           `json:"status"` // sent to the client

	// Stranger means that the upstream has not accepted the caller's key, which
	// may be made up. Nothing of such a request may be stored.
	Stranger bool `json:"-"`

	// Unmanaged is why winnow only forwarded the request. When it is set, or
	// when winnow refused the request, History is nil.
	Unmanaged string `json:"-"`
	// Billed means that providers charge for requests on this route.
	Billed bool `json:"-"`

	Policy     string `json:"policy"`
	Budget     int    `json:"budget"`
	Arm        string `json:"arm,omitempty"`      // empty outside an experiment
	Overridden bool   `json:"-"`                  // a header chose the policy or the budget
	Observed   bool   `json:"observed,omitempty"` // forwarded untouched; the figures say what would have been

	// Unbilled means that a subscription paid for the request, so it has no price.
	Unbilled bool `json:"-"`

	// History is as the client sent it. Plan, nil when nothing was evicted,
	// is indexed like its messages.
	History *history.History `json:"-"`
	Plan    *plan.Plan       `json:"-"`

	TokensIn     int  `json:"tokens_in"` // the client's prompt
	TokensSent   int  `json:"-"`         // the last round's prompt
	OverBudget   bool `json:"-"`         // even the smallest view was too large
	Compacted    bool `json:"-"`         // the view's prefix moved at this request
	plan.Verdict      // why it did, or did not
	FirstCut     bool `json:"-"` // the view follows the conversation's first compaction
	Uncached     bool `json:"-"` // the conversation's replies show that the upstream caches nothing

	Rescued bool        `json:"-"` // only winnow's pings kept the cache through the pause before this request
	Reread  plan.Reread `json:"-"`

	Aside bool `json:"-"` // a side request, such as for a title: its history is not stored

	Rounds       []Round       `json:"rounds"`
	Questions    []AskedRecall `json:"recalls,omitempty"`
	Recalls      int           `json:"-"`
	RecallMisses int           `json:"-"`

	// ReplyText is the assistant's text, collected only in a workspace.
	ReplyText  string `json:"-"`
	ReplyCalls bool   `json:"-"` // it also called the client's tools; set with ReplyText

	Duration time.Duration `json:"-"` // until the observers ran
	Added    time.Duration `json:"-"` // spent in winnow, not waiting for the upstream or the client

	StoreFaults   int  `json:"-"`
	ArchiveMissed bool `json:"-"` // the history was not stored before the reply ended
	UpstreamFault bool `json:"-"` // unreachable, broken off, or a status of 429 or 5xx

	// The statistics fill in the rest. The stored form leaves out the fields
	// above that Figures repeats.
	Figures      map[string]int64 `json:"figures,omitempty"` // by name, without the zeros
	Fates        string           `json:"plan,omitempty"`    // the key of the note that holds the plan's fates
	Event        uint64           `json:"event,omitempty"`   // names a compaction by the client
	Cost, Saving float64          `json:"-"`
	Unpriced     int64            `json:"-"` // billed calls that Cost leaves out
	Currency     string           `json:"-"`
}

// IsPing reports whether the record is of a ping, which no client asked for.
func (r *Record) IsPing() bool { return len(r.Rounds) == 1 && r.Rounds[0].Kind == PingRound }

// Storable reports whether the request may leave a trace under its conversation.
// A key that the upstream refuses must not fill the store or an experiment.
func (r *Record) Storable() bool {
	return !r.Stranger && r.Status != http.StatusUnauthorized && r.Status != http.StatusForbidden
}

// Ref names the request's conversation.
func (r *Record) Ref() store.Ref {
	return store.Ref{Tenant: r.Caller.Tenant, Conversation: r.Conversation}
}

// An Observer learns of each finished request. It is called on the request's
// goroutine just before the handler returns, so it must not block.
type Observer func(ctx context.Context, record *Record)

// MissedBudget reports whether the view was too large under a policy that evicts.
func (r *Record) MissedBudget() bool { return r.OverBudget && r.Policy != PolicyFull }
