package worker

import (
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/units"
)

// exitTempFail is the exit code by which a task asks to be run again later.
const exitTempFail = 75

// A batch system ends a job by signalling all of its processes at once. When a task dies of a signal, the worker waits
// for ownSignalWait to see whether it is signalled too.
const ownSignalWait = 300 * time.Millisecond

// conclude decides who is to blame for a program's exit. lost is set if the supervisor died.
func (r *runner) conclude(a *attempt, exit supervisor.Exit, lost error) messages.End {
	end := messages.End{Code: exit.Code, Unfinished: exit.Unfinished, LastLines: exit.LastLines}
	var stopped, interrupted, usedGPU bool
	var gaveWay string
	r.table.change(a, func() {
		a.progress.Exited = true
		end.Took = a.elapsed()
		a.measures.Update(exit.Measures)
		end.Metrics, end.Curves = a.measures.Metrics, a.measures.Curves
		stopped, interrupted, usedGPU = a.stopped, a.interrupted, a.usedGPU
		gaveWay = a.gaveWay
	})
	oomKill := r.host.conclude(a, exit, lost, stopped || interrupted || gaveWay != "", &end)

	failed := lost != nil || !exit.Succeeded()
	killed := lost != nil || exit.Code == 128+int(syscall.SIGTERM) || exit.Code == 128+int(syscall.SIGKILL)
	// A program with a checkpoint may answer that signal by saving, and exit with any code.
	mayHaveSaved := a.run.Recipe.Checkpoint != nil && r.config.Local == nil
	if (killed || mayHaveSaved) && !stopped && !interrupted && gaveWay == "" && oomKill == "" {
		select {
		case <-r.table.ending.Done():
			interrupted = true
		case <-time.After(ownSignalWait):
		}
	}
	// A fresh reading lets the master see the freed memory, or the broken card, before it sees this end.
	var broken string
	if len(a.GPUs) > 0 && (failed || usedGPU || end.Took > time.Second) {
		broken = brokenAmong(r.gpus.monitor.Now(a.ctx), a.GPUs, a.started)
	}
	switch {
	case stopped:
		end.Outcome = messages.Stopped
	case interrupted:
		end.Outcome, end.Reason = messages.Interrupted, "worker "+r.config.Name+" had to leave"
	case gaveWay != "" && (failed || len(exit.Doubts) > 0):
		end.Outcome, end.Reason, end.Shortage = messages.Interrupted, gaveWay, messages.GaveWay
	case !failed && len(exit.Doubts) > 0 && a.run.Recipe.Strict:
		end.Outcome, end.Reason = messages.Failed, messages.StrictReason(exit.Doubts)
	case !failed:
		end.Outcome = messages.Succeeded
		end.Doubts, end.Warnings = exit.Doubts, exit.Warnings
		end.Empty, end.Filled = exit.Empty, exit.Filled
	case oomKill != "" && exit.DiskError == "":
		end.Outcome, end.Reason = messages.Failed, oomKill
		end.Cause = exit.Cause
		if lost != nil {
			end.Code = -1
		}
	case lost != nil:
		end.Outcome, end.Reason = messages.Crashed, lost.Error()
		end.Code = -1
	case exit.DiskError != "":
		end.Outcome, end.Reason = messages.DiskTrouble, exit.DiskError
	case broken != "":
		end.Outcome, end.Reason = messages.Interrupted, broken
	case exit.Code == exitTempFail:
		end.Outcome, end.Reason = messages.Deferred, exit.RetryReason
		if exit.RetryAfter > 0 {
			end.RetryAfter = &exit.RetryAfter
		}
	case exit.OutOfMemory && (exit.Code != 0 || !exit.OnlyReserving):
		end.Outcome, end.Reason = messages.OutOfMemory, "ran out of GPU memory"
		end.Wanted = exit.MemoryWanted
		if end.Wanted > 0 {
			end.Reason += " when it asked for " + units.FormatSize(end.Wanted) + " more"
		}
	default:
		end.Outcome, end.Reason = messages.Failed, Describe(exit)
		end.Cause = causeOf(exit)
	}
	return end
}

// causeOf returns the line of output that says why a task failed. The last line counts only if the task exited by
// itself, and not by a signal.
func causeOf(exit supervisor.Exit) string {
	const firstSignalCode = 129
	if exit.Cause == "" && exit.Code > 0 && exit.Code < firstSignalCode {
		return exit.LastWords
	}
	return exit.Cause
}

// Describe puts a failure in a sentence.
func Describe(exit supervisor.Exit) string {
	switch {
	case exit.DiskError != "":
		return exit.DiskError
	case exit.StartError != "":
		return exit.StartError
	case exit.Signal != 0:
		return fmt.Sprintf("was killed by signal %d (%s, %v)", exit.Signal, unix.SignalName(exit.Signal), exit.Signal)
	case exit.MissingOutput != "":
		return "exited with code 0, but did not write " + exit.MissingOutput
	case exit.Fault != "":
		return exit.Fault
	}
	return fmt.Sprintf("exited with code %d", exit.Code)
}
