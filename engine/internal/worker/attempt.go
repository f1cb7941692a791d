package worker

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/internal/worker/gang"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/timeouts"
)

// An attempt is one try at a task, from the master's order until its end is in the outbox.
type attempt struct {
	messages.Start
	run     *run
	control supervisor.Control
	// ctx covers the work before and after the program runs, such as staging.
	ctx   context.Context
	abort context.CancelFunc
	// member is set once the attempt has joined a gang. Only its runner uses it.
	member *gang.Member
	host   onHost

	// The table's lock guards the rest.
	supervisor                 *supervisor.Supervisor
	started, active, suspended time.Time
	paused                     time.Duration
	progress                   messages.Progress
	withdrawn, usedGPU         bool
	// measures holds the latest metrics and curves, while progress has only those of the last update.
	measures supervisor.Measures
	// unshared is the folder of an attempt that runs in a workspace.
	unshared string
	// stopped is set if the master ended the attempt, and interrupted if the worker did.
	stopped, interrupted bool
	// saving is set once it has been asked for a checkpoint.
	saving bool
	// yields is set from a [messages.Yield] until the next look at the host. gaveWay says why it was killed for memory.
	yields  bool
	gaveWay string
}

func (a *attempt) hasStarted() bool { return !a.started.IsZero() }

// elapsed is how long the attempt has run, without its pauses.
func (a *attempt) elapsed() time.Duration {
	return cmp.Or(a.suspended, time.Now()).Sub(a.started) - a.paused
}

func (a *attempt) held() messages.Held {
	h := messages.Held{ID: a.ID, Started: a.hasStarted(), Suspended: !a.suspended.IsZero()}
	if h.Started {
		h.Elapsed = a.elapsed()
		h.Silent = time.Since(a.active)
	}
	return h
}

func (a *attempt) noteProgress(u supervisor.Update) {
	a.active = time.Now()
	a.progress = messages.Progress{ID: a.ID, OfPhase: u.OfPhase, Phase: u.Phase, LastLine: u.LastLine}
	a.progress.Restarts, a.progress.Metrics, a.progress.Curves = u.Restarts, u.Metrics, u.Curves
	a.measures.Update(u.Measures)
	if u.Known {
		a.progress.Fraction = &u.Fraction
	}
}

func (a *attempt) signal(order messages.Order) {
	if order == messages.Yield {
		a.yields = true
		return
	}
	if !a.suspended.IsZero() && order != messages.Suspend && order != messages.GiveBack {
		pause := time.Since(a.suspended)
		a.paused += pause
		a.active = a.active.Add(pause)
		a.suspended = time.Time{}
	}
	switch order {
	case messages.Terminate:
		a.stopped = a.stopped || !a.progress.Exited
		a.control.Terminate()
	case messages.Checkpoint:
		a.stopped = a.stopped || !a.progress.Exited
		a.saving = true
		a.control.Checkpoint()
	case messages.Kill:
		a.stopped = true
		a.control.Kill()
		if !a.saving { // a checkpoint may take longer to travel than the program had to exit
			a.abort()
		}
	case messages.Suspend:
		a.suspended = cmp.Or(a.suspended, time.Now())
		a.control.Suspend()
	case messages.Resume:
		a.control.Resume()
	}
}

// interrupt ends a running attempt for the worker's own reasons. With save, the task may first write its checkpoint.
func (a *attempt) interrupt(save bool, grace time.Duration) {
	if a.progress.Exited {
		return
	}
	terminate := func() {
		a.control.Terminate()
		if grace != timeouts.Off {
			time.AfterFunc(grace, a.control.Kill)
		}
	}
	a.interrupted = true
	if c := a.run.Recipe.Checkpoint; save && c != nil {
		a.saving = true
		a.control.Checkpoint()
		time.AfterFunc(c.Wait, terminate)
	} else {
		terminate()
	}
}

func (a *attempt) layout() ranks.Layout { return ranks.Of(a.run.Recipe, max(a.Count, 1)) }

// task is the index by which users know the attempt's task.
func (a *attempt) task() int {
	if a.run.Recipe.GangSize == 0 {
		return a.ID.Index
	}
	return a.layout().Task(a.ID.Index)
}

// ownsOutputs reports whether the task's outputs are checked when this attempt ends. With gang = N, only rank 0's are.
func (a *attempt) ownsOutputs() bool { return a.task() == a.ID.Index }

// logDir returns where in the task's folder the attempt's logs go.
func (a *attempt) logDir(out string) string {
	if a.ownsOutputs() {
		return out
	}
	return filepath.Join(out, api.RankDirPrefix+strconv.Itoa(a.layout().Rank(a.ID.Index)))
}
