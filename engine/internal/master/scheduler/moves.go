package scheduler

import (
	"fmt"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

// A task's status changes only in [taskMove.apply], and a run's stage only in [run.moveTo].
// A move that the tables below do not allow is a bug, and fails that run.

// A taskMove is a change of a task's status.
type taskMove string

const (
	taskStarts   taskMove = "start"
	taskSucceeds taskMove = "succeed"
	taskSkipped  taskMove = "be skipped"
	// taskRequeued follows an attempt that did not decide the task's fate.
	taskRequeued taskMove = "go back in the queue"
	// taskFails also follows a success whose result cannot be collected or merged.
	taskFails     taskMove = "fail"
	taskCancelled taskMove = "be cancelled"
	// taskStopped is for a task that is not worth finishing, which is no failure.
	taskStopped taskMove = "be stopped"
	// taskRejected is for a result that does not meet its cut-off, and for what would have followed it.
	taskRejected taskMove = "be rejected"
	// taskReopened has a task wait because of a change before it, or in its run file. With taskRestored, the result
	// that it had counts again.
	taskReopened taskMove = "be reopened"
	taskRestored taskMove = "get its result back"
	// taskRetried is for the user's retry, and for a failure that was not the task's fault.
	taskRetried taskMove = "be retried"
	// taskTakenBack is for a result that is lost or out of date.
	taskTakenBack taskMove = "be taken back"
	// The members of a gang share the fate of the member that fared worst.
	gangWaits     taskMove = "wait with its gang"
	gangFails     taskMove = "fail with its gang"
	gangCancelled taskMove = "be cancelled with its gang"
	gangStopped   taskMove = "be stopped with its gang"
)

const (
	waiting, active              = record.Waiting, record.Active
	succeeded, failed, cancelled = record.Succeeded, record.Failed, record.Cancelled
	stopped, rejected            = record.Stopped, record.Rejected
)

type from []record.Status

var taskMoves = map[taskMove]struct {
	from from
	to   record.Status
}{
	taskStarts:    {from{waiting}, active},
	taskSucceeds:  {from{active}, succeeded},
	taskSkipped:   {from{waiting}, succeeded},
	taskRequeued:  {from{active}, waiting},
	taskFails:     {from{waiting, active, succeeded}, failed},
	taskCancelled: {from{waiting, active}, cancelled},
	taskStopped:   {from{waiting, active, failed, cancelled}, stopped},
	taskRetried:   {from{waiting, failed, cancelled, stopped}, waiting},
	taskRejected:  {from{waiting, succeeded}, rejected},
	taskReopened:  {from{waiting, succeeded, failed, cancelled, stopped, rejected}, waiting},
	taskRestored:  {from{waiting}, succeeded},
	taskTakenBack: {from{succeeded}, waiting},
	gangWaits:     {from{waiting, succeeded}, waiting},
	gangFails:     {from{waiting, succeeded, failed, cancelled, stopped}, failed},
	gangCancelled: {from{waiting, succeeded, cancelled, stopped}, cancelled},
	gangStopped:   {from{waiting, succeeded, stopped}, stopped},
}

// apply returns the row after the move.
func (m taskMove) apply(row record.Task) record.Task {
	rule := taskMoves[m]
	if !slices.Contains(rule.from, row.Status) {
		panic(fmt.Sprintf("a task that is %s cannot %s", row.Status.State(), m))
	}
	row.Status = rule.to
	row.Held = row.Held && !row.Status.State().Ended()
	return row
}

// A stage is where a run stands for the scheduler.
type stage string

const (
	going  stage = "going"
	paused stage = "paused"
	// A stopping run has been cancelled or has failed as a whole, and waits for its attempts to end.
	stopping stage = "stopping"
	// Users see a run as ended only once its report is written.
	ended    stage = "ended"
	reported stage = "reported"
)

// runMoves lists the stages that can follow each stage.
var runMoves = map[stage][]stage{
	going:    {going, paused, stopping, ended},
	paused:   {going, paused, stopping, ended},
	stopping: {ended},
	ended:    {reported, going},
	reported: {reported, going},
}

func (r *run) stage() stage {
	switch {
	case r.Reported:
		return reported
	case r.Outcome != "":
		return ended
	case r.Verdict != "":
		return stopping
	case r.Pause != 0:
		return paused
	}
	return going
}

// details go with a run's move: by with paused, and as with stopping and ended.
type details struct {
	by     record.Pause
	as     api.State
	reason string
}

func (r *run) moveTo(to stage, d details) {
	if !slices.Contains(runMoves[r.stage()], to) {
		panic(fmt.Sprintf("a run that is %s cannot become %s", r.stage(), to))
	}
	r.record()
	r.Reported = to == reported
	if to == reported {
		return
	}
	r.Pause, r.Reason = d.by, d.reason
	r.Verdict, r.Outcome, r.Ended = "", "", time.Time{}
	switch to {
	case stopping:
		r.Verdict = d.as
	case ended:
		r.Outcome, r.Ended = d.as, r.s.clock.wall
	}
}
