package facts

import (
	"context"
	"errors"
	"sync"
	"time"

	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/model"
	"winnow/internal/memory/workspace"
)

const (
	workers = 4
	// poll is how soon a replica notices a job that another one left.
	poll = time.Second
	// slowPoll is for a replica with no model, whose queue holds only what was
	// left from other settings.
	slowPoll = time.Minute
	// handBack is how long a worker may take to return its job at shutdown.
	handBack      = 2 * time.Second
	maxWorkerRest = 5 * time.Second
)

// dispatch hands ready jobs to workers until ctx ends.
func (s *Service) dispatch(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	busy := make(chan struct{}, workers)
	interval := slowPoll
	if s.options.Model.CanChat() || s.options.Model.EmbeddingModel() != "" {
		interval = poll
	}
	for ctx.Err() == nil {
		busy <- struct{}{}
		job, next := s.claim(ctx)
		if job != nil {
			working.Go(func() {
				s.work(ctx, job)
				<-busy
				signal(s.wake)
			})
			continue
		}
		<-busy
		if next.IsZero() {
			wait(ctx, interval, s.wake)
		} else {
			wait(ctx, min(time.Until(next), interval), s.wake)
		}
	}
}

func (s *Service) claim(ctx context.Context) (*queue.Job, time.Time) {
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	job, next, err := s.queue.Claim(limited, time.Now())
	if err != nil && ctx.Err() == nil {
		s.options.Logger.DebugContext(ctx, "the queue of facts cannot be read", "error", err)
	}
	return job, next
}

// work runs a job under its lease, and returns it to the queue or ends it.
func (s *Service) work(ctx context.Context, job *queue.Job) {
	leased, release := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for wait(leased, queue.Lease/3, nil); leased.Err() == nil; wait(leased, queue.Lease/3, nil) {
			if errors.Is(s.queue.Renew(leased, job, time.Now()), queue.ErrLost) {
				release()
			}
		}
	})
	partial, err := s.run(leased, job)
	interrupted := leased.Err() != nil
	release()
	renewing.Wait()

	var pause time.Duration
	if err != nil && !interrupted {
		job.Failures++
		pause = pauseAfter(job.Failures)
		if refusal, ok := errors.AsType[*model.StatusError](err); ok {
			pause = max(pause, min(refusal.RetryAfter, time.Hour))
		}
		s.fault(ctx, "write_failed", "facts could not be written; trying again in "+pause.String(), err)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBack)
	defer cancel()
	// If either fails, the lease runs out and the job is run again.
	if err == nil {
		_ = s.queue.Finish(closing, job, partial)
	} else {
		_ = s.queue.Postpone(closing, job, time.Now().Add(pause))
	}
	// The next job would most likely fail too.
	wait(ctx, min(pause, maxWorkerRest), nil)
}

// run reports whether a partial window is left.
func (s *Service) run(ctx context.Context, job *queue.Job) (partial bool, err error) {
	ws, err := s.options.Workspaces.At(ctx, job.Address)
	if err != nil {
		return false, err
	}
	if ws.ID != job.Workspace {
		return false, s.forgetWorkspace(ctx, workspace.Workspace{ID: job.Workspace})
	}
	l, err := s.open(ctx, ws.ID)
	switch {
	case err != nil:
		return false, err
	case job.Conversation == "":
		return false, s.embedAll(ctx, l)
	case !ws.Facts:
		return false, l.Withdraw(ctx, job.Conversation)
	}
	if partial, err = s.writeWindows(ctx, l, job); err != nil {
		return false, err
	}
	return partial, s.wantEmbeddings(ctx, l, job.Target)
}
