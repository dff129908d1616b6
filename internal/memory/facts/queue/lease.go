package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"winnow/internal/store"
)

// Lease is how long a job stays with a worker that has gone silent.
const Lease = 10 * time.Second

// ErrLost means that the job was removed, or passed to another worker.
var ErrLost = errors.New("the job is no longer held")

// Claim leases the job that has been ready longest. If none is ready, job is
// nil, and next is when one will be: zero if none waits.
func (q *Queue) Claim(ctx context.Context, now time.Time) (job *Job, next time.Time, err error) {
	err = q.copy.Update(ctx, func() ([]store.Row, error) {
		var first Job
		job, next = nil, time.Time{}
		for _, waiting := range q.jobs {
			if next.IsZero() || waiting.ready().Before(next) {
				first, next = waiting, waiting.ready()
			}
		}
		if next.IsZero() || next.After(now) {
			return nil, nil
		}
		first.Holder, first.NotBefore = rand.Text(), now.Add(Lease)
		job = &first
		return first.rows(), nil
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return job, next, nil
}

// held changes a job that the worker still holds; false removes it.
func (q *Queue) held(ctx context.Context, claimed *Job, change func(current *Job) bool) error {
	return q.copy.Update(ctx, func() ([]store.Row, error) {
		current := q.jobs[claimed.key()]
		if current.Holder != claimed.Holder {
			return nil, ErrLost
		}
		if !change(&current) {
			return []store.Row{{Key: claimed.key()}}, nil
		}
		return current.rows(), nil
	})
}

// Renew extends a lease.
func (q *Queue) Renew(ctx context.Context, job *Job, now time.Time) error {
	return q.held(ctx, job, func(current *Job) bool {
		current.NotBefore = now.Add(Lease)
		return true
	})
}

// Finish ends a lease that went well. The job stays if it was pushed meanwhile,
// or if a partial window is left for when the conversation is idle.
func (q *Queue) Finish(ctx context.Context, job *Job, partial bool) error {
	return q.held(ctx, job, func(current *Job) bool {
		current.Holder, current.NotBefore, current.Failures, current.Strikes = "", time.Time{}, 0, 0
		if current.Pushed != job.Pushed {
			return true
		}
		current.Due = current.Idle
		return partial
	})
}

// Postpone ends a lease until the given time, and keeps the job's counts of failures.
func (q *Queue) Postpone(ctx context.Context, job *Job, until time.Time) error {
	return q.held(ctx, job, func(current *Job) bool {
		current.Holder, current.NotBefore, current.Failures, current.Strikes = "", until, job.Failures, job.Strikes
		return true
	})
}
