package facts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/replica"
	"winnow/internal/memory/facts/source"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/caller"
)

const (
	// intakeMemory bounds the turns held while the store is slow or down.
	intakeMemory   = 64 << 20
	turnOverhead   = 200
	maxIntakePause = 5 * time.Second
)

// An offer is the turns of one finished request.
type offer struct {
	workspace workspace.Workspace
	ref       store.Ref
	start     time.Time
	turns     []ledger.Turn
	replied   int // the last so many turns are the reply

	question string // the person's last message
	noteKey  string // of the facts attached to it

	tried bool // an attempt to store it has begun
	kept  bool // and may have stored its text
}

func (o *offer) size() int {
	size := 0
	for _, t := range o.turns {
		size += turnOverhead + len(t.Text)
	}
	return size
}

// intake holds offers from the end of their request until the store has them.
type intake struct {
	arrived chan struct{}

	mu     sync.Mutex // guards the fields below
	offers []*offer
	size   int
}

func newIntake() *intake { return &intake{arrived: make(chan struct{}, 1)} }

func (in *intake) push(o *offer) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	size := o.size()
	if len(in.offers) > 0 && in.size+size > intakeMemory {
		return false
	}
	in.offers, in.size = append(in.offers, o), in.size+size
	return true
}

func (in *intake) pop() *offer {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.offers) == 0 {
		return nil
	}
	o := in.offers[0]
	in.offers[0] = nil
	in.offers, in.size = in.offers[1:], in.size-o.size()
	return o
}

func (in *intake) putBack(o *offer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.offers, in.size = slices.Insert(in.offers, 0, o), in.size+o.size()
}

func speakerOf(who caller.Caller) string {
	if who.Name != "" {
		return who.Name
	}
	return source.User
}

// Observe is the [turn.Observer] that learns what was said.
func (s *Service) Observe(ctx context.Context, record *turn.Record) {
	if record.Workspace == "" || record.History == nil || record.Observed {
		return
	}
	ws, member := s.options.Workspaces.LastSeen(record.Caller, record.Workspace)
	if !member || !ws.Facts || ws.Role == workspace.Viewer {
		return
	}
	exchange := source.Exchange{
		History: record.History, Person: speakerOf(record.Caller), Time: record.Start.UTC().Truncate(time.Second),
		ToolOutput: s.options.Settings.ToolOutput,
	}
	if record.Status == http.StatusOK && !record.UpstreamFault && !record.ReplyCalls {
		exchange.Reply = record.ReplyText
	}
	o := &offer{workspace: ws, ref: store.Ref{Tenant: record.Caller.Tenant, Conversation: record.Conversation}, start: record.Start}
	if o.turns, o.replied = exchange.Turns(); len(o.turns) == 0 {
		return
	}
	if asked := questionsIn(record.History); len(asked) > 0 {
		o.question, o.noteKey = asked[len(asked)-1].text(record.History), asked[len(asked)-1].key
	}
	if !s.intake.push(o) {
		s.fault(ctx, "intake_full", "turns are left for their conversation's next request", errors.New("too many wait for the store"))
	}
	signal(s.intake.arrived)
}

// takeIn moves offers to the store, in order.
func (s *Service) takeIn(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		o := s.intake.pop()
		if o == nil {
			wait(ctx, time.Hour, s.intake.arrived)
			continue
		}
		err := s.accept(ctx, o)
		if err == nil {
			failures = 0
			continue
		}
		// No retry mends a row, and one workspace must not hold up the others.
		if !errors.Is(err, replica.ErrUnreadable) {
			s.intake.putBack(o)
		}
		if failures++; ctx.Err() == nil {
			s.fault(ctx, "intake_failed", "turns could not be queued for facts", err)
			wait(ctx, min(pauseAfter(failures), maxIntakePause), nil)
		}
	}
}

func (s *Service) flush(ctx context.Context) error {
	for o := s.intake.pop(); o != nil; o = s.intake.pop() {
		if err := s.accept(ctx, o); err != nil && !errors.Is(err, replica.ErrUnreadable) {
			return fmt.Errorf("queueing the last turns for facts: %w", err)
		}
	}
	return nil
}
