package scheduler

import (
	"drover/engine/internal/master/record"
	"drover/engine/internal/merge/plan"
)

// An Event is something that has happened to a run. The exported events are the master's answers to effects, and are
// declared beside the parts that wait for them. An event that is a number holds a task's index.
type Event interface{ event() }

type (
	// opened says that the run has become live: it was submitted, restored or retried.
	opened struct{}
	// restored follows for each task that has been started before, and then retried if that is the cause.
	restored int
	retried  struct{}
	// admitting is heard at each placement until the run's first task starts. sure is set if all workers that
	// could serve the run are known.
	admitting struct{ sure bool }
	// In each flush, parts hear flushing and then whether all tasks are over. If those have all succeeded
	// and are merged, and the run is not paused, they also hear resultsReady.
	flushing     struct{}
	tasksOver    bool
	resultsReady struct{}
	ticked       struct{}
	// stopWatching is the user's wish.
	stopWatching struct{}
	// runStopping and runEnding come with the moves to stopping and ended.
	runStopping struct{}
	runEnding   struct{}

	// revised says that the run's job has been replaced, and tasksAdded that it has more tasks.
	revised    struct{}
	tasksAdded struct{}
	// measured says that a task's metrics have changed.
	measured       int
	rowsChanged    struct{ first, count int }
	attemptStarted int
	// attemptRejoined says that its worker has connected again.
	attemptRejoined int
	attemptTimedOut int
	attemptEnded    int
	// taskSucceeded is heard for gang = N once all members have succeeded.
	taskSucceeded int
	taskCollected int
	// gangSucceeded says that all tasks of gang = true have succeeded in one round, and are collected.
	gangSucceeded struct{}
	// takenBack says that a result counts no more, and withdrawn follows unless a new one will soon replace it.
	takenBack struct {
		index int
		was   record.Task
	}
	withdrawn int

	// workerJoined lists the pieces of the run's merge that the worker holds.
	workerJoined struct {
		worker *worker
		held   []plan.ID
	}
	workerGone string
)

func (opened) event()          {}
func (restored) event()        {}
func (retried) event()         {}
func (admitting) event()       {}
func (flushing) event()        {}
func (tasksOver) event()       {}
func (resultsReady) event()    {}
func (ticked) event()          {}
func (stopWatching) event()    {}
func (runStopping) event()     {}
func (runEnding) event()       {}
func (revised) event()         {}
func (tasksAdded) event()      {}
func (measured) event()        {}
func (rowsChanged) event()     {}
func (attemptStarted) event()  {}
func (attemptRejoined) event() {}
func (attemptTimedOut) event() {}
func (attemptEnded) event()    {}
func (taskSucceeded) event()   {}
func (taskCollected) event()   {}
func (gangSucceeded) event()   {}
func (takenBack) event()       {}
func (SetAsideDone) event()    {}
func (CallerGone) event()      {}
func (withdrawn) event()       {}
func (workerJoined) event()    {}
func (workerGone) event()      {}
func (Listed) event()          {}
func (Grown) event()           {}
func (Incomplete) event()      {}
func (WatchEnded) event()      {}
func (Collected) event()       {}
func (FilesGone) event()       {}
func (DiskMended) event()      {}
func (Folded) event()          {}
func (MergeTimed) event()      {}
func (Tidied) event()          {}
func (Finalized) event()       {}
