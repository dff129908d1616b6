package facts

import (
	"context"
	"errors"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/prompts"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/facts/search"
	"winnow/internal/memory/model"
)

const (
	// maxStrikes is how often a model may fail at a window before its turns are
	// indexed verbatim. From the third try on, the window is halved each time.
	maxStrikes = 5
	// maxShown is how many known facts the model may merge or replace.
	maxShown      = 12
	maxShownBytes = 1000
)

// writeWindows writes a conversation's full windows and, if it is idle, the
// rest. It reports whether turns are left.
func (s *Service) writeWindows(ctx context.Context, l *ledger.Ledger, job *queue.Job) (bool, error) {
	for {
		size := ledger.WindowTurns
		verbatim := job.Strikes >= maxStrikes || !s.options.Model.CanChat()
		if !verbatim {
			size >>= max(job.Strikes-1, 0)
		}
		window := l.NextWindow(job.Conversation, size)
		if len(window.New) == 0 || !window.Full && !verbatim && time.Now().Before(job.Idle) {
			return len(window.New) > 0, nil
		}
		var written int
		var err error
		if verbatim {
			written, err = l.CommitVerbatim(ctx, window)
		} else {
			written, err = s.writeWindow(ctx, l, window)
		}
		switch {
		case errors.Is(err, ledger.ErrStale):
			continue
		case errors.Is(err, model.ErrMalformed), model.RefusedInput(err), errors.Is(err, model.ErrTooSlow):
			job.Strikes++
			return false, err
		case err != nil:
			return false, err
		case job.Strikes >= maxStrikes:
			s.fault(ctx, "window_verbatim", "a window is indexed verbatim", errors.New("the model gave no usable answer"))
			job.Strikes = 0
		}
		job.Failures = 0
		s.options.Count("written", written)
	}
}

func (s *Service) writeWindow(ctx context.Context, l *ledger.Ledger, window ledger.Window) (int, error) {
	var related search.Query
	for _, turn := range window.New {
		related.Terms = append(related.Terms, search.Plan(turn.Text, "", turn.Time).Terms...)
	}
	var shown []*ledger.Fact
	for _, fact := range l.Revisable(window.Conversation, !s.options.Workspaces.HasClients(), related, maxShown) {
		if len(fact.Text) <= maxShownBytes {
			shown = append(shown, fact)
		}
	}
	drafts, err := prompts.Write(ctx, s.options.Model, window, shown)
	if err != nil {
		return 0, err
	}
	return l.Commit(ctx, window, shown, drafts)
}
