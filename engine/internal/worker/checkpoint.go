package worker

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// checkpointSpec returns nil for a job without a checkpoint.
func checkpointSpec(job *runfile.Job, task runfile.Task, at site) *supervisor.Checkpoint {
	c := job.Checkpoint
	if c == nil {
		return nil
	}
	return &supervisor.Checkpoint{
		Signal: unix.SignalNum("SIG" + c.Signal), Wait: c.Wait, Folder: at.out, Patterns: task.CheckpointFiles,
		Atomic: c.Atomic,
	}
}

func (a *attempt) store() checkpoint.Store {
	return checkpoint.Store{Output: a.run.Output, Index: a.task()}
}

// resume puts the task's last whole checkpoint into an attempt's folder, and returns its files.
func (a *attempt) resume(at site, c *supervisor.Checkpoint) (checkpoint.Listing, error) {
	if at.workspace != nil {
		if err := at.workspace.Resume(a.ctx, a.ID, at.out, c.Patterns); errors.Is(err, staging.ErrMasterDisk) {
			return nil, diskError{err}
		} else if err != nil {
			return nil, fmt.Errorf("cannot fetch its checkpoint: %w", err)
		}
		return c.Patterns.List(at.out)
	}
	begun := checkpoint.Attempt{Serial: a.ID.Serial, Row: a.ID.Index, Folder: a.Folder, Patterns: c.Patterns}
	if c.Atomic {
		begun.Backup = checkpoint.NoBackup
	}
	if err := a.store().Begin(begun); err != nil {
		if staging.DiskAtFault(a.run.Output, err) {
			err = diskError{err}
		}
		return nil, err
	}
	return c.Patterns.List(at.out)
}

// vouch puts in force the files that an attempt has left, unless they may be half written. before is from
// [attempt.resume].
func (a *attempt) vouch(at site, c *supervisor.Checkpoint, before checkpoint.Listing, end *messages.End) {
	if !c.Atomic && (end.Unfinished != "" || end.Outcome == messages.DiskTrouble || end.Code < 0) {
		return
	}
	succeeded := end.Outcome == messages.Succeeded
	if at.workspace != nil {
		at.workspace.Vouch(a.ID, at.out)
	} else if a.store().Vouch(a.ID.Serial, []int{a.ID.Index}, succeeded) != nil {
		return
	}
	files, _ := c.Patterns.List(at.out)
	for _, f := range files {
		end.Saved = end.Saved || !succeeded && !before.Has(f)
	}
}

// slowTransfer is the rate, in bytes per second, at which a checkpoint is assumed to reach the master.
const slowTransfer = 30 << 20

// saveInTime has an attempt save so early that its files are with the master before the worker's deadline.
func (w *worker) saveInTime(a *attempt, at site, c *supervisor.Checkpoint) {
	timeLeft := func() time.Duration {
		needed := c.Wait
		if at.workspace != nil {
			files, _ := c.Patterns.List(at.out)
			for _, f := range files {
				needed += time.Duration(float64(f.Size) / slowTransfer * float64(time.Second))
			}
		}
		return time.Until(w.config.Deadline) - min(needed, w.allocation/2)
	}
	vacate := func() { w.table.vacate(a, w.timeout(timeouts.KillGrace)) }
	left := timeLeft()
	if left <= 0 {
		vacate()
		return
	}
	w.work.Go(func() {
		// The files grow, so the time is worked out anew as it nears.
		for left > time.Second && poll.Sleep(a.ctx, left/2) {
			left = timeLeft()
		}
		if poll.Sleep(a.ctx, left) {
			vacate()
		}
	})
}
