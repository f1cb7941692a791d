package scheduler

import (
	"time"

	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// An attempt is a task's row that has been handed to a worker.
type attempt struct {
	id   messages.AttemptID
	run  *run
	slot *slot
	// started is when the master heard of the start. exited is set while the attempt's files are on their way.
	started time.Time
	exited  bool
	// What the worker has been told.
	suspended, recalled bool
	stopped             messages.Order
	// The clocks of the timeouts task, stall and kill_grace, and the longest silence so far.
	elapsed, silent, grace, longestSilence time.Duration
	gauge                                  gauge
	// inputs is as in [messages.Start].
	inputs [][]int
	// saving is the time since it was asked for a checkpoint.
	saving time.Duration
	// reported and curves are the latest that its worker has sent.
	reported []series.Metric
	curves   []series.Curve
	// uses is its GPU memory by UUID, and peak the most that it has had on one card.
	uses map[string]int64
	peak int64
	// grown is how long it had run when its peak last grew markedly.
	grown time.Duration
	// shelved is set while it is suspended because its card is faster without it.
	shelved bool
	// onHost is its host memory.
	onHost messages.MemoryUse
}

func (r *run) attemptID(index int) messages.AttemptID {
	return messages.AttemptID{Run: r.ID, Index: index, Serial: r.Tasks.Get(index).Serial}
}

// attempt returns nil for a row that is not active.
func (r *run) attempt(index int) *attempt { return r.s.Fleet.attempts[r.attemptID(index)] }

// attemptsIn returns a list that stays as it is when the attempts end.
func attemptsIn(slots []*slot) (all []*attempt) {
	for _, s := range slots {
		all = append(all, s.queue...)
	}
	return all
}

func (a *attempt) row() record.Task { return a.run.Tasks.Get(a.id.Index) }

// job returns the job with which the attempt was started.
func (a *attempt) job() *runfile.Job { return a.run.Order.JobOf(a.row()) }

// finality ranks the reasons to stop. A cancel overrides any other, and the end of a task the end of an attempt.
func finality(why record.Stop) int {
	switch why {
	case 0:
		return 0
	case record.StopTuned, record.StopDiverged:
		return 2
	case record.StopCancel:
		return 3
	}
	return 1
}

// stop has the attempt ended. Of reasons that are equally final, the first counts.
func (a *attempt) stop(why record.Stop, reason string) {
	if finality(why) > finality(a.row().Troubles().Stop) {
		a.run.rows.edit(a.id.Index, func(t *record.Trouble) { t.Stop, t.Reason, t.Timeout = why, reason, "" })
		if why == record.StopMove {
			a.moveTogether(reason)
		}
	}
	a.steer()
}

// steer sends the signals that bring the attempt's processes in line with its row.
func (a *attempt) steer() {
	ending := a.row().Troubles().Stop != 0
	switch {
	case !ending || a.stopped == messages.Terminate || a.stopped == messages.Kill:
	case !a.mayCheckpoint():
		a.escalate(messages.Terminate)
	case a.stopped == 0:
		a.escalate(messages.Checkpoint)
	}
	// A suspended process cannot act on SIGTERM.
	suspend := !ending && (a.shelved || a.paused())
	if suspend && !a.suspended {
		a.signal(messages.Suspend)
	} else if !suspend && a.suspended {
		a.signal(messages.Resume)
	}
	a.suspended = suspend
}

// paused reports whether the user or a full disk has paused the attempt.
func (a *attempt) paused() bool {
	return a.row().Held || a.run.Pause == record.PausedByUser || a.run.Pause == record.PausedByDisk
}

func (a *attempt) escalate(order messages.Order) {
	a.stopped = order
	a.signal(order)
}

func (a *attempt) signal(order messages.Order) {
	down := a.slot.worker.down()
	down.Signals = append(down.Signals, messages.Signal{ID: a.id, Order: order})
}

// tick runs the clocks of the attempt at the head of a slot.
func (a *attempt) tick(step time.Duration) {
	r, w, clock := a.run, a.slot.worker, &a.run.s.clock
	if a.stopped == messages.Terminate {
		a.grace += step
		if clock.watch(a.grace, r.limit(timeouts.KillGrace)) {
			a.escalate(messages.Kill)
		}
	}
	a.awaitCheckpoint(step)
	if a.started.IsZero() || a.suspended || a.exited {
		return
	}
	a.elapsed += step
	a.silent += step
	if a.elapsed >= leasePatience || !w.available() {
		a.slot.recall()
	}
	if limit := r.limit(timeouts.Task); clock.watch(a.elapsed+a.timeToSave(limit), limit) && w.connected() {
		a.timeOut(timeouts.Task, "ran longer than the task timeout of "+units.FormatDuration(limit))
	}
}

// checkStall is called on a message from the worker, and not on a tick: a silent network says nothing about the task.
func (a *attempt) checkStall() {
	limit := a.run.limit(timeouts.Stall)
	if timeouts.Expired(a.silent, limit) && !a.suspended && !a.exited && fellowsSilent(a, limit) {
		a.timeOut(timeouts.Stall, "was silent for longer than the stall timeout of "+units.FormatDuration(limit))
	}
}

func (a *attempt) timeOut(name timeouts.Name, reason string) {
	if a.row().Troubles().Stop == 0 {
		a.run.rows.edit(a.id.Index, func(t *record.Trouble) {
			t.Stop, t.Reason, t.Timeout = record.StopTimeout, reason, name
		})
		a.steer()
		a.run.tell(attemptTimedOut(a.id.Index))
	}
}

// progressed takes the news that the attempt has started, printed or advanced.
func (a *attempt) progressed(p messages.Progress) {
	r := a.run
	// The next tick adds all the time since the last one, of which this much has passed already.
	early := r.s.clock.sinceTick()
	if a.started.IsZero() {
		a.started, a.elapsed = r.s.clock.wall, -early
	}
	a.longestSilence = max(a.longestSilence, a.silent)
	a.silent, a.exited = -early, p.Exited
	if p.Exited {
		return
	}
	if p.Restarts != a.gauge.Restarts {
		a.gauge = gauge{odometer: a.gauge.odometer}
		r.estimate.restartBar()
	} else if p.Fraction != nil && *p.Fraction < a.gauge.latest.fraction {
		r.estimate.keepBar()
	}
	a.gauge.take(p, a.elapsed+early)
	r.s.out.version++
}
