package facts

import (
	"context"
	"errors"
	"slices"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/facts/source"
	"winnow/internal/store"
)

// accept stores an offer's new turns. It may be run again after any failure.
func (s *Service) accept(ctx context.Context, o *offer) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	l, err := s.open(ctx, o.workspace.ID)
	if err != nil {
		return err
	}
	target := queue.Target{Workspace: o.workspace.ID, Address: o.workspace.Address, Conversation: ledger.ConversationKey(o.ref)}
	if err := l.NoteEndUser(ctx, o.workspace.Caller); err != nil {
		return err
	}
	if l.IsNameless(o.owner()) {
		s.options.Count("nameless", 1)
		return nil
	}
	if l.Knows(target.Conversation, o.turns) && !o.tried {
		return nil
	}
	o.tried = true
	turns, err := s.withEchoes(ctx, l, o)
	if err != nil {
		return err
	}
	idle := time.Now().Add(s.options.Settings.Idle)
	route, err := s.route(ctx, o, target, idle)
	if err != nil {
		return err
	}
	o.kept = o.kept || route != ledger.Nowhere
	receipt, err := l.Offer(ctx, target.Conversation, o.owner(), turns, route)
	if err != nil {
		return err
	}
	s.options.Count("written", receipt.Written)
	if receipt.NoRoom {
		s.fault(ctx, "no_room", "turns are not remembered in workspace "+o.workspace.Name, ledger.ErrFull)
	}
	if receipt.Waiting {
		due := idle
		if receipt.Full {
			due = time.Now()
		}
		if err := s.queue.Push(ctx, target, due, idle); err != nil {
			return err
		}
		signal(s.wake)
	}
	if err := s.undoIfDeleted(ctx, l, o); err != nil {
		return err
	}
	return s.wantEmbeddings(ctx, l, target)
}

// withEchoes returns the offer's turns, with whose they are and what the reply repeats.
func (s *Service) withEchoes(ctx context.Context, l *ledger.Ledger, o *offer) ([]ledger.Turn, error) {
	turns := slices.Clone(o.turns)
	for i := range turns {
		turns[i].Person = ledger.PersonOf(o.workspace.Caller)
	}
	if o.replied == 0 || o.noteKey == "" {
		return turns, nil
	}
	notes, err := s.readNotes(ctx, o.ref, o.workspace.ID, []string{o.noteKey})
	if err != nil || notes[0] == nil {
		return turns, err
	}
	attached := l.Kept(readerIn(o.workspace), notes[0].Facts)
	for i := len(turns) - o.replied; i < len(turns); i++ {
		turns[i].Echoes = source.Echoes(turns[i].Text, o.question, attached)
		if len(attached) < len(notes[0].Facts) {
			turns[i].Text = "" // it may repeat one that was deleted meanwhile
		}
	}
	return turns, nil
}

// route admits a conversation to the queue before its turns are stored, so that
// a crash between the two leaves no turn without a job.
func (s *Service) route(ctx context.Context, o *offer, target queue.Target, idle time.Time) (ledger.Route, error) {
	if deleted, err := s.deletedMeanwhile(ctx, o); deleted || err != nil {
		return ledger.Nowhere, err
	}
	if !s.options.Model.CanChat() {
		return ledger.Verbatim, nil
	}
	err := s.queue.Admit(ctx, target, idle)
	if errors.Is(err, queue.ErrFull) {
		s.fault(ctx, "queue_full", "turns are indexed verbatim", err)
		return ledger.Verbatim, nil
	}
	return ledger.ToModel, err
}

// undoIfDeleted covers a deletion that ran between the look and the write.
func (s *Service) undoIfDeleted(ctx context.Context, l *ledger.Ledger, o *offer) error {
	current, err := s.options.Workspaces.At(ctx, o.workspace.Address)
	if err != nil {
		return err
	}
	if current.ID != o.workspace.ID {
		return s.forgetWorkspace(ctx, o.workspace)
	}
	deleted, err := s.deletedMeanwhile(ctx, o)
	if deleted && o.kept {
		_, err = l.DeleteConversation(store.ForDeletion(ctx), ledger.ConversationKey(o.ref))
	}
	return err
}
