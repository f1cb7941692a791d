package record

import (
	"slices"
	"sync"
	"time"

	"drover/engine/runfile"
)

// MaxRevisions is the most changes that a run can have.
const MaxRevisions = 1000

// A Revision is one change to a run's job.
type Revision struct {
	Time time.Time
	// Changes holds what was typed.
	Changes []string
	// Before is the outline of the job that it replaced.
	Before StoredJob

	before *earlierJob
}

// An earlierJob caches the job that a revision replaced, made whole with the tasks of the latest.
type earlierJob struct {
	sync.Mutex
	latest, whole *runfile.Job
}

// Revised returns the order with another job.
func (o *Order) Revised(job *runfile.Job, changes []string, now time.Time) *Order {
	revised := *o
	revised.Job = job
	revision := Revision{Time: now, Changes: changes, Before: storedJob(o.Job.Outline()), before: new(earlierJob)}
	revised.Revisions = append(slices.Clip(o.Revisions), revision)
	return &revised
}

// JobAt returns the job as it was in some revision, with all tasks that it has now.
func (o *Order) JobAt(revision int) *runfile.Job {
	if revision >= len(o.Revisions) {
		return o.Job
	}
	r := &o.Revisions[revision]
	r.before.Lock()
	defer r.before.Unlock()
	if r.before.latest != o.Job {
		r.before.latest, r.before.whole = o.Job, r.Before.restore().WithTasksOf(o.Job)
	}
	return r.before.whole
}

// RevisionOf returns the revision with which a task ran, or will run.
func (o *Order) RevisionOf(t Task) int {
	if t.Status == Waiting || t.Attempts == 0 {
		return len(o.Revisions)
	}
	return int(t.Revision)
}

// JobOf returns the job with which a task ran, or will run.
func (o *Order) JobOf(t Task) *runfile.Job { return o.JobAt(o.RevisionOf(t)) }
