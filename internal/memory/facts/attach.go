package facts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/source"
	"winnow/internal/memory/replica"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
	"winnow/internal/turn"
)

// attach gives earlier questions the facts that they had, and a new one its own.
// It never fails a request, and returns by the deadline with what it has.
func (s *Service) attach(ctx context.Context, ws workspace.Workspace, prompt turn.Prompt, additions *turn.Additions) {
	if !ws.Facts {
		return
	}
	questions := questionsIn(prompt.History)
	if len(questions) == 0 {
		return
	}
	limited, cancel := context.WithTimeout(ctx, s.options.Settings.Deadline)
	defer cancel()
	a := &attacher{s: s, ws: ws, prompt: prompt, rules: additions.Rules, ref: store.Ref{Tenant: prompt.Caller.Tenant, Conversation: prompt.Conversation}}
	found := make(chan attachment, len(questions))
	failed := make(chan error, 1)
	// A goroutine, as a ledger that is taking in many facts heeds no deadline.
	go func() { failed <- a.run(limited, questions, found) }()
	var err error
	select {
	case err = <-failed:
	case <-limited.Done():
		err = limited.Err()
	}
	for range len(found) {
		next := <-found
		additions.Attachments = append(additions.Attachments, turn.Attachment{Message: next.message, Text: block(next.facts)})
		for _, fact := range next.facts {
			additions.Quotes = append(additions.Quotes, ws.Quote(fact.ID, blockLine(fact)))
		}
	}
	if err != nil && ctx.Err() == nil {
		s.fault(ctx, "read_failed", "a request goes on without facts", err)
	}
}

// quoted returns a fact's line in a block, unless the fact has been deleted.
func (s *Service) quoted(ctx context.Context, ws workspace.Workspace, id string) (string, bool, error) {
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return "", false, err
	}
	kept := l.Kept(ledger.Reader{Operator: true}, []string{id})
	if len(kept) == 0 {
		return "", false, nil
	}
	return blockLine(kept[0]), true, nil
}

type attachment struct {
	message int
	facts   []*ledger.Fact
}

// An attacher works on one request.
type attacher struct {
	s      *Service
	ws     workspace.Workspace
	prompt turn.Prompt
	rules  string
	ref    store.Ref
}

func (a *attacher) run(ctx context.Context, questions []question, found chan<- attachment) error {
	l, err := a.s.open(ctx, a.ws.ID)
	if err != nil {
		return err
	}
	if err := l.NoteEndUser(ctx, a.ws.Caller); err != nil {
		return err
	}
	var keys []string
	for _, q := range questions {
		keys = append(keys, cmp.Or(q.answeredKey, q.key), q.key)
	}
	notes, err := a.s.readNotes(ctx, a.ref, a.ws.ID, keys)
	if err != nil {
		return err
	}
	send := func(q question, facts []*ledger.Fact) {
		if len(facts) > 0 {
			found <- attachment{q.messages[len(q.messages)-1], facts}
		}
	}
	last := -1 // of the answered questions
	for i, q := range questions {
		if q.answeredKey != "" {
			last = i
			send(q, l.Kept(readerIn(a.ws), cmp.Or(notes[2*i], notes[2*i+1], &note{}).Facts))
		}
	}
	if last >= 0 && notes[2*last] == nil {
		// From now on, another conversation that asks the same cannot change it.
		if err := a.put(ctx, questions[last].answeredKey, *cmp.Or(notes[2*last+1], &note{})); err != nil {
			return err
		}
	}
	if last == len(questions)-1 {
		return nil
	}
	q := questions[len(questions)-1]
	facts, err := a.answer(ctx, l, q, notes[len(notes)-1])
	send(q, facts)
	return err
}

// answer searches anew even if the question has a note: a new conversation that
// opens like an old one must see what has been learnt since.
func (a *attacher) answer(ctx context.Context, l *ledger.Ledger, q question, before *note) ([]*ledger.Fact, error) {
	h, maxTokens := a.prompt.History, a.room()
	present := map[string]bool{}
	for i := range h.Messages {
		present[h.ID(i)] = true
	}
	candidates := a.s.find(ctx, l, a.ws, readerIn(a.ws), q.text(h), maxTokens)
	turns, _ := source.Exchange{History: h, Person: speakerOf(a.ws.Caller), Time: time.Now(), ToolOutput: a.s.options.Settings.ToolOutput}.Turns()
	retracted := l.Abandoned(ledger.ConversationKey(a.ref), turns)
	candidates = slices.DeleteFunc(candidates, func(fact *ledger.Fact) bool {
		// What comes from this history alone would only say it twice.
		repeats := len(fact.Origins) > 0 && !slices.ContainsFunc(fact.Origins, func(o ledger.Origin) bool { return !present[o.Message] })
		return repeats || retracted[fact.ID]
	})
	facts := fillBlock(candidates, maxTokens, h.Encoding)
	var now note
	for _, fact := range facts {
		now.Facts = append(now.Facts, fact.ID)
	}
	if !slices.Equal(now.Facts, cmp.Or(before, &note{}).Facts) {
		// Facts without a note would be gone on the next turn, and move the prefix.
		if err := a.put(ctx, q.key, now); err != nil {
			return nil, err
		}
	}
	a.s.options.Count("attached", len(facts))
	return facts, nil
}

// room is the most that a block may take. The first question's block and the
// newest's are the last to be evicted, so each gets at most a third of the room.
func (a *attacher) room() int {
	h := a.prompt.History
	left := a.prompt.Budget - h.Fixed - h.Encoding.Count(a.rules)
	newest := h.End(max(len(h.Units)-1, 0))
	for i, m := range h.Messages {
		if i < h.Head || m.Pinned || i >= newest {
			left -= m.Tokens
		}
	}
	return min(a.s.options.Settings.MaxTokens, left/3)
}

func (a *attacher) put(ctx context.Context, key string, n note) error {
	return a.s.options.Store.PutNotes(ctx, store.Note{Ref: a.ref, Kind: noteKind(a.ws.ID), Key: key, Value: replica.Encode(key, n).Value})
}
