// Package queue holds the work that waits for a model, for all replicas.
//
// A job only points at work, which stays in its workspace's ledger until it is
// done. So a job that runs twice wastes a call, and does no other harm.
package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

const table = "facts-queue"

// ErrFull means that as many conversations wait as are allowed to.
var ErrFull = errors.New("the queue of conversations is full")

// A Target is what a job works on.
type Target struct {
	Workspace string `json:"workspace"` // its ID
	Address   string `json:"address"`
	// Conversation is a ledger's key for it. If it is empty, the job is to embed
	// the workspace's facts.
	Conversation string `json:"conversation,omitempty"`
}

func (t Target) key() string { return t.Workspace + "/" + t.Conversation }

// A Job is a target that waits.
type Job struct {
	Target
	Due  time.Time `json:"due"`
	Idle time.Time `json:"idle"` // from then on, a partial window is written too
	// Pushed changes with each Push, so that a worker can tell that there is more.
	Pushed string `json:"pushed"`

	Holder    string    `json:"holder,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"` // the end of a lease or of a pause
	Failures  int       `json:"failures,omitempty"`  // in a row
	Strikes   int       `json:"strikes,omitempty"`   // the failures that the window itself may have caused
}

func (j Job) ready() time.Time {
	if j.NotBefore.After(j.Due) {
		return j.NotBefore
	}
	return j.Due
}

func (j Job) rows() []store.Row { return []store.Row{replica.Encode(j.key(), j)} }

// A Queue is safe for concurrent use.
type Queue struct {
	copy  *replica.Copy
	limit int

	jobs          map[string]Job
	conversations int
}

// New returns the store's queue, which admits limit conversations.
func New(tables store.Tables, limit int) *Queue {
	q := &Queue{limit: limit, jobs: map[string]Job{}}
	q.copy = replica.New(tables, table, q.apply)
	return q
}

func (q *Queue) apply(changes store.Changes) (err error) {
	jobs := make([]*Job, len(changes.Rows))
	for i, row := range changes.Rows {
		if jobs[i], err = replica.Decode[Job](row); err != nil {
			return err
		}
	}
	if changes.Reset {
		q.jobs, q.conversations = map[string]Job{}, 0
	}
	for i, row := range changes.Rows {
		if q.jobs[row.Key].Conversation != "" {
			q.conversations--
		}
		delete(q.jobs, row.Key)
		if job := jobs[i]; job != nil {
			q.jobs[row.Key] = *job
			if job.Conversation != "" {
				q.conversations++
			}
		}
	}
	return nil
}

// Admit makes sure that a target has a job, or gives [ErrFull].
func (q *Queue) Admit(ctx context.Context, target Target, due time.Time) error {
	return q.copy.Update(ctx, func() ([]store.Row, error) {
		if _, waiting := q.jobs[target.key()]; waiting {
			return nil, nil
		}
		if target.Conversation != "" && q.conversations >= q.limit {
			return nil, ErrFull
		}
		return Job{Target: target, Due: due, Idle: due, Pushed: rand.Text()}.rows(), nil
	})
}

// Push says that an admitted target has new work.
func (q *Queue) Push(ctx context.Context, target Target, due, idle time.Time) error {
	return q.copy.Update(ctx, func() ([]store.Row, error) {
		job := q.jobs[target.key()]
		job.Target, job.Due, job.Idle, job.Pushed = target, due, idle, rand.Text()
		return job.rows(), nil
	})
}

// Remove drops the jobs whose targets match.
func (q *Queue) Remove(ctx context.Context, match func(Target) bool) error {
	return q.copy.Update(ctx, func() (rows []store.Row, _ error) {
		for key, job := range q.jobs {
			if match(job.Target) {
				rows = append(rows, store.Row{Key: key})
			}
		}
		return rows, nil
	})
}
