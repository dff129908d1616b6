package stats

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A ConversationSummary is one conversation's totals, over all replicas.
type ConversationSummary struct {
	Tenant     string        `json:"tenant"`
	ID         string        `json:"id"`
	Name       string        `json:"name"` // the id without its end user's key
	UserKey    string        `json:"user_key,omitempty"`
	User       string        `json:"user,omitempty"` // the end user's id, or ~KEY once that has expired
	Updated    time.Time     `json:"updated"`
	Model      string        `json:"model"`
	Arm        string        `json:"arm"`
	Observed   bool          `json:"observed"` // some requests were only observed, so the cost in Totals is modelled
	Spent      float64       `json:"spent"`    // what was really paid, in either mode
	Score      *float64      `json:"score"`
	Totals     Sum           `json:"totals"`
	Currency   string        `json:"currency"` // of the money in Totals
	ByCurrency []Money       `json:"by_currency"`
	Steps      []StepSummary `json:"steps,omitempty"` // not in lists
}

// A StepSummary describes one managed request.
type StepSummary struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Status       int       `json:"status"`
	Error        string    `json:"error,omitempty"` // the beginning of the upstream's, if the step failed
	Observed     bool      `json:"observed,omitempty"`
	Cached       int       `json:"cached_by_upstream"` // as reported, where Figures may be modelled
	Policy       string    `json:"policy"`
	Budget       int       `json:"budget"`
	Reason       string    `json:"reason,omitempty"` // why it saved nothing
	plan.Verdict           // why it compacted, or did not
	Figures      Sum       `json:"figures"`
	Currency     string    `json:"currency"`
}

func newConversation(ref store.Ref) *ConversationSummary {
	name, userKey := caller.SplitID(ref.Conversation)
	return &ConversationSummary{Tenant: ref.Tenant, ID: ref.Conversation, Name: name, UserKey: userKey}
}

func (c *ConversationSummary) ref() store.Ref { return store.Ref{Tenant: c.Tenant, Conversation: c.ID} }

// addTotals adds up the tallies that all processes have of a conversation.
func (r *Recorder) addTotals(ctx context.Context, c *ConversationSummary) error {
	tallies, err := readNotes[storedTally](ctx, r, c.ref(), tallyNote)
	if err != nil {
		return err
	}
	slices.SortFunc(tallies, func(a, b storedTally) int { return a.Updated.Compare(b.Updated) })
	var events []uint64
	totals := Totals{}
	for _, t := range tallies {
		events = append(events, t.Events...)
		c.Model, c.Arm, c.Observed = t.Model, cmp.Or(t.Arm, c.Arm), c.Observed || t.Observed
		if t.Updated.After(c.Updated) {
			c.Updated = t.Updated
		}
		totals.addAll(t.Figures)
	}
	slices.Sort(events)
	c.Totals = totals.sum()
	c.Currency, c.ByCurrency = c.Totals.Currency, totals.money()
	c.Totals.Figures[ClientCompactions] = int64(len(slices.Compact(events)))
	for _, t := range tallies {
		f, paid := t.Figures[c.Currency], Cost
		if t.Observed {
			paid = BaselineCost
		}
		c.Spent += f.Value(paid)
	}
	return nil
}

// describe fills in all but a conversation's steps.
func (r *Recorder) describe(ctx context.Context, c *ConversationSummary) (err error) {
	if c.ByCurrency == nil { // a list has the totals already if it went by them
		if err := r.addTotals(ctx, c); err != nil {
			return err
		}
	}
	if c.UserKey != "" {
		if c.User, err = r.userID(ctx, c.Tenant+"/"+c.UserKey); err != nil {
			return err
		}
	}
	scores, err := readNotes[float64](ctx, r, c.ref(), scoreNote)
	if len(scores) > 0 {
		c.Score = &scores[0]
	}
	return err
}

func (r *Recorder) conversation(ctx context.Context, q query) (*ConversationSummary, error) {
	ref, c := q.ref, newConversation(q.ref)
	if err := r.describe(ctx, c); err != nil {
		return c, err
	}
	records, err := steps.Read(ctx, r.store, ref)
	if err != nil {
		return c, apierror.Store(err)
	}
	if len(records) == 0 && c.Updated.IsZero() {
		if _, err := r.store.Latest(ctx, ref); err != nil {
			return c, archiveError(ref, err)
		}
	}
	events, sparse := map[uint64]bool{0: true}, q.Get("zeros") == "omit"
	c.Steps = make([]StepSummary, 0, len(records))
	for _, stored := range records {
		s := StepSummary{ID: stored.ID, Time: stored.Start, Status: stored.Status, Policy: stored.Policy, Budget: stored.Budget, Verdict: stored.Verdict, Figures: totalsOf(stored.Figures).sum()}
		s.Figures.sparse = sparse
		s.Currency, s.Observed = s.Figures.Currency, stored.Observed || c.Observed && stored.Version < 2 // older steps do not say
		for _, round := range stored.Rounds {
			s.Cached, s.Error = s.Cached+round.CacheRead, round.Error
		}
		if reason, ok := s.Figures.Reason(); ok {
			s.Reason = reason.String()
		}
		if !events[stored.Event] {
			events[stored.Event] = true
			s.Figures.Figures[ClientCompactions] = 1
		}
		c.Steps = append(c.Steps, s)
	}
	return c, nil
}

func readNotes[T any](ctx context.Context, r *Recorder, ref store.Ref, kind string) ([]T, error) {
	rows, err := r.read(ctx, place{ref: ref, kind: kind})
	if err != nil {
		return nil, err
	}
	notes := make([]T, 0, len(rows))
	for key, value := range rows {
		var note T
		if err := json.Unmarshal(value, &note); err != nil {
			return nil, fmt.Errorf("reading note %s %s: %w", kind, key, err)
		}
		notes = append(notes, note)
	}
	return notes, nil
}
