package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// How often a task may end in each of these ways without using up its retries.
const (
	maxDeferrals = 100
	maxOverflows = 3
	maxLosses    = 3
)

const (
	maxDelay = 24 * time.Hour
	// maxLastLines is how many failed tasks of a run keep their last lines on record.
	maxLastLines = 1000
)

// An ending is the end of one attempt while the scheduler deals with it. row and trouble become the task's new row.
type ending struct {
	*attempt
	messages.End
	// stop is why drover asked for the end, if it did.
	stop    record.Stop
	row     record.Task
	trouble record.Trouble
}

// ended takes a worker's report that an attempt has ended.
func (a *attempt) ended(end messages.End) {
	r, index, before := a.run, a.id.Index, a.row().Troubles()
	e := ending{attempt: a, End: end, stop: before.Stop, row: a.row(), trouble: before}
	if e.stop == record.StopOutdated && e.ran() {
		e.Outcome = messages.Stopped // even a success is out of date
	}
	weighDoubts(r, &e.End)
	partOf[*cardSharing](r).learn(&e)
	e.account()
	e.keepMeasures()
	e.keepVersion()
	e.noteUnfinished()
	fate := e.decide()
	e.row.SetTrouble(e.trouble)
	if fate == taskRequeued && a.gauge.latest.set {
		r.estimate.keepBar()
	}
	a.slot.remove(a)
	r.rows.move(index, fate, e.row)
	if e.Outcome == messages.Succeeded || e.Outcome == messages.Failed && e.stop == 0 && e.Shortage == 0 {
		r.blame.judge(a, e.Outcome == messages.Succeeded, before.Avoid)
	}
	if e.ran() && a.peak > 0 && e.Outcome != messages.Deferred {
		memoryFreed(r.s)
	}
	afterEnd(r, index)
}

// ran reports whether the task's program was started.
func (e *ending) ran() bool { return e.Outcome != messages.Returned && e.Outcome != messages.NoRoom }

// decide says whether the task has succeeded, has failed, or runs again.
func (e *ending) decide() taskMove {
	switch {
	case e.Outcome == messages.Succeeded:
		return e.succeed()
	case e.stop == record.StopCancel:
		return taskCancelled
	case e.stop.EndsAsStopped():
		return taskStopped
	case e.stop == record.StopMove || e.stop == record.StopOutdated || e.stop == record.StopGang:
	case e.Outcome == messages.NoRoom:
		e.trouble.Reason, e.trouble.Until = e.Reason, e.run.s.clock.wall.Add(time.Second).UnixMilli()
	case e.Shortage != 0 && e.stop == 0 && e.crowdedOut():
		e.askForHostRoom()
	case e.Outcome == messages.DiskTrouble:
		diskTrouble(e.run, e.Reason)
	case e.Outcome == messages.Crashed:
		return countLoss(&e.trouble)
	case e.Outcome == messages.Deferred:
		return e.countDeferral()
	case e.Outcome == messages.OutOfMemory && e.trouble.Overflows < maxOverflows:
		e.askForRoom()
	case e.Outcome == messages.Stopped && e.continues():
	case e.Outcome == messages.Failed || e.Outcome == messages.OutOfMemory || e.ran() && e.stop == record.StopTimeout:
		return e.countFailure()
	}
	return taskRequeued
}

func (e *ending) succeed() taskMove {
	r, before := e.run, e.trouble
	e.row.Apart, e.row.Shape, e.row.Empty = e.Apart, shapeNumber(r, e.Shape), e.Empty
	e.trouble = record.Trouble{Folder: before.Folder}
	e.trouble.Warning = withDoubts(before.Warning, slices.Concat(e.Doubts, e.Warnings)...)
	if r.inGangs() {
		e.trouble.Failures = before.Failures // they still count, as another member may yet fail
	}
	return taskSucceeds
}

// countFailure fails a task that has no retry left.
// In a gang every member's failures count, since all run again for each.
func (e *ending) countFailure() taskMove {
	r := e.run
	e.trouble.Failures++
	failures, layout := 1, r.Layout()
	for member := range layout.Rows(layout.Gang(e.id.Index)) {
		failures += r.Tasks.Get(member).Troubles().Failures
	}
	if failures > r.job().Retries {
		return taskFails
	}
	return taskRequeued
}

func countLoss(trouble *record.Trouble) taskMove {
	trouble.Losses++
	if trouble.Losses < maxLosses {
		return taskRequeued
	}
	trouble.Reason = fmt.Sprintf("%d workers were lost while it ran, so it may be what kills them; the last time: %s",
		maxLosses, trouble.Reason)
	return taskFails
}

func (e *ending) countDeferral() taskMove {
	trouble, why := &e.trouble, ""
	if e.Reason != "" {
		why = ": " + e.Reason
	}
	trouble.Deferrals++
	if trouble.Deferrals >= maxDeferrals {
		trouble.Reason = fmt.Sprintf("asked to be run later (exit code 75) %d times%s", maxDeferrals, why)
		return taskFails
	}
	trouble.Reason, trouble.Room = "asked to be run later"+why, 0
	trouble.Until, trouble.ForMemory = e.run.s.clock.wall.UnixMilli(), e.RetryAfter == nil
	if e.RetryAfter != nil {
		trouble.Until += min(*e.RetryAfter, maxDelay).Milliseconds()
	}
	return taskRequeued
}

// askForRoom follows an OOM. The task first asks for a larger share of a card, then for a card of its own, and for a
// freer or larger card if there is one.
func (e *ending) askForRoom() {
	s, trouble := e.slot, &e.trouble
	trouble.Overflows++
	trouble.Alone = trouble.Alone || trouble.Overflows > 1
	room := max(s.memory+s.memory/2, e.peak+e.Wanted)
	for _, card := range s.cards {
		if s.alone && card.MemoryFree != nil {
			room = max(room, *card.MemoryFree+e.uses[card.UUID]+max(e.Wanted, 1<<30))
		}
	}
	trouble.Room = min(room, queueOf(e.run, (*worker).serves).Largest())
	if trouble.Room > 0 {
		trouble.Until, trouble.ForMemory = e.run.s.clock.wall.UnixMilli(), true
	}
}

// account enters what the attempt has cost, and what can be learned from it.
func (e *ending) account() {
	r, row, trouble := e.run, &e.row, &e.trouble
	trouble.Stop, row.Slot = 0, 0
	trouble.Cause, trouble.LastLines = e.Cause, ""
	if r.Tasks.Count(failed) < maxLastLines {
		trouble.LastLines = e.LastLines
	}
	if e.Outcome == messages.Succeeded {
		r.estimate.measure(r.PlaceOf(*row), r.Order.Weight(e.id.Index), e.End)
	} else {
		r.rows.give(*row, -r.Order.Weight(e.id.Index))
	}
	if !e.ran() {
		row.Attempts--
		if row.Attempts == 0 {
			row.Place = 0
		}
		return
	}
	// An attempt that drover has stopped keeps the reason for which it was stopped.
	if e.stop == 0 || e.Outcome != messages.Stopped && finality(e.stop) == 1 {
		trouble.Reason, trouble.Timeout = e.Reason, ""
	}
	started := cmp.Or(e.started, r.s.clock.wall.Add(-e.Took))
	row.Started, row.Took = started.UnixMilli(), float32(e.Took.Seconds())
	row.Exited, row.Code = e.Code >= 0, uint8(max(e.Code, 0))
	row.Peak, r.Peak = uint32((e.peak+1<<20-1)>>20), max(r.Peak, e.peak)
	e.accountHost()
	if row.Attempts == 1 {
		r.Time(record.PhaseQueue, started.Sub(r.Submitted))
	}
	r.Time(record.PhaseRun, e.Took)
	if e.Moved > 0 {
		r.Time(record.PhaseTransfer, e.Moved)
	}
	r.s.panels.noteClock(r, timeouts.Task, e.Took)
	r.s.panels.noteClock(r, timeouts.Stall, max(e.longestSilence, e.silent))
	r.s.panels.noteClock(r, timeouts.KillGrace, e.grace)
}

// shapeNumber returns the number under which a description of merge inputs is stored.
func shapeNumber(r *run, description string) uint16 {
	if description == "" {
		return 0
	}
	// Past the limit, all further shapes are wrong ones and may as well share a number.
	if !slices.Contains(r.Shapes, description) && len(r.Shapes) < math.MaxUint16 {
		r.Shapes = append(r.Shapes, description)
	}
	return uint16(cmp.Or(slices.Index(r.Shapes, description)+1, len(r.Shapes)))
}

// afterLoss deals with an active task whose end will never be heard of. The row keeps its slot, in case the
// attempt turns up again.
func afterLoss(r *run, index int, l loss) {
	row := r.Tasks.Get(index)
	r.rows.give(row, -r.Order.Weight(index))
	trouble, fate := row.Troubles(), taskCancelled
	if trouble.Stop.EndsAsStopped() {
		fate = taskStopped
	} else if trouble.Stop != record.StopCancel {
		fate = taskRequeued
		trouble.Reason, trouble.Timeout = l.reason, ""
		if l.suspicious {
			fate = countLoss(&trouble)
		}
	}
	row.Exited = false
	trouble.Stop, trouble.Lost = 0, !l.tasksEnded
	row.SetTrouble(trouble)
	r.rows.move(index, fate, row)
	afterEnd(r, index)
}

// afterEnd does what follows from a task's new row.
func afterEnd(r *run, index int) {
	switch status := r.Tasks.Get(index).Status; {
	case status == succeeded && r.job().GangSize == 0:
		accept(r, index)
	case status == failed:
		r.rows.alert()
	case status == waiting:
		r.delays.add(index)
	}
	r.tell(attemptEnded(index))
}
