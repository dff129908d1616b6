package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/source"
	"winnow/internal/memory/replica"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/caller"
)

const (
	// These bound the turns held while the store is slow or down.
	intakeOffers   = 1 << 16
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

func (o *offer) owner() ledger.Owner { return ledger.OwnerOf(o.workspace.Caller) }

// size lets even the largest offer in, alone.
func (o *offer) size() int64 {
	size := 0
	for _, t := range o.turns {
		size += turnOverhead + len(t.Text)
	}
	return int64(min(max(size, intakeMemory/intakeOffers), intakeMemory))
}

// speakerOf keeps an end user's id out of facts: it may be an address, and they see no one else's.
func speakerOf(who caller.Caller) string {
	if who.User != "" {
		return source.User
	}
	return cmp.Or(who.Name, source.User)
}

// Observe is the [turn.Observer] that learns what was said.
func (s *Service) Observe(ctx context.Context, record *turn.Record) {
	if record.Workspace == "" || record.History == nil || record.Observed || record.Aside || record.Stranger {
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
	if !s.hold(o) {
		s.fault(ctx, "intake_full", "turns are left for their conversation's next request", errors.New("too many wait for the store"))
	}
}

// hold keeps an offer from the end of its request until the store has it.
func (s *Service) hold(o *offer) bool {
	room := s.intakeRoom.TryAcquire(o.size())
	if room {
		s.intake <- o // never blocks: an offer's size is at least its share of the channel
	}
	return room
}

// takeIn moves offers to the store, in order. It leaves the one in hand for [Service.flush].
func (s *Service) takeIn(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case s.inHand = <-s.intake:
		case <-ctx.Done():
			return
		}
		for failures := 1; ; failures++ {
			err := s.accept(ctx, s.inHand)
			if err != nil && ctx.Err() != nil {
				return
			}
			if err != nil {
				s.fault(ctx, "intake_failed", "turns could not be queued for facts", err)
			}
			// No retry mends a row, and one workspace must not hold up the others.
			if err == nil || errors.Is(err, replica.ErrUnreadable) {
				break
			}
			wait(ctx, min(pauseAfter(failures), maxIntakePause), nil)
		}
		s.intakeRoom.Release(s.inHand.size())
		s.inHand = nil
	}
}

func (s *Service) flush(ctx context.Context) error {
	for ; s.inHand != nil || len(s.intake) > 0; s.inHand = nil {
		if s.inHand == nil {
			s.inHand = <-s.intake
		}
		if err := s.accept(ctx, s.inHand); err != nil && !errors.Is(err, replica.ErrUnreadable) {
			return fmt.Errorf("queueing the last turns for facts: %w", err)
		}
	}
	return nil
}
