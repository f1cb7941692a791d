package supervisor

import (
	"cmp"
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drover/engine/internal/files/outputs"
	"drover/transport"
)

// When a task's first process ends, its other processes get time to finish by themselves: [Spec.Grace] after a success,
// and otherwise linger, which is enough for a "tee". They then get SIGTERM, after strayGrace SIGKILL, and that again
// every killAgain. The supervisor gives up on them after killTimeout.
const (
	linger      = 250 * time.Millisecond
	strayGrace  = time.Second
	killAgain   = 250 * time.Millisecond
	killTimeout = 30 * time.Second
	// termStep is how often a [termination] checks which processes to signal next.
	termStep = 100 * time.Millisecond
)

// An attempt is the supervisor process's state while a task runs.
type attempt struct {
	*server
	spec    *Spec
	started time.Time
	logs    [2]log
	watcher *watcher
	outputs outputs.Baseline
	// terminals holds the task's ends of its pseudo-terminals. They are kept open, so that a program that closes its
	// own descriptors causes no hangup.
	terminals [2]descriptor

	pid int
	// pidfd is closed on kernels before 5.3, and once the process has ended.
	pidfd descriptor
	// input is the pipe to the task's standard input, and unsent is what remains to be written to it.
	input  descriptor
	unsent []byte

	// status is that of the first process, once exited is set.
	status syscall.WaitStatus
	exited bool
	// largest is the highest resident size that the kernel has reported for an ended process.
	largest int64
	// termination is set if the worker has asked for the end. The worker then times the grace period itself.
	termination *termination
	// saver is nil unless the task has a checkpoint.
	saver *saver
	// killed names the programs that the task left running for too long.
	killed []string
	// nextSignal is due at nextSignalAt, unless that is zero.
	nextSignal   syscall.Signal
	nextSignalAt time.Time
	killedAt     time.Time
}

// run runs an attempt to its end. clean is false if some process would not die.
func (s *server) run(spec *Spec) (exit Exit, clean bool) {
	a := &attempt{server: s, spec: spec, started: time.Now(), pidfd: closed, input: closed, logs: newLogs(spec)}
	a.terminals = [2]descriptor{closed, closed}
	a.saver = newSaver(spec.Checkpoint)
	defer a.release()
	defer spec.Limits.Mask()()
	fresh, err := prepareFolder(spec)
	if err != nil {
		return Exit{Code: 1, DiskError: err.Error()}, true
	}
	a.outputs = outputs.Declared{Paths: spec.Outputs, Patterns: spec.Patterns, Folder: spec.Out}.Before()
	a.watcher, err = newWatcher(spec, a.started, fresh)
	if err == nil {
		spec.Limits.Start(func() int {
			err = a.start()
			return a.pid
		})
	}
	if err != nil {
		exit = Exit{Code: cannotRun, StartError: err.Error()}
		if errors.Is(err, errNotFound) {
			exit.Code = notFound
		}
		return exit, true
	}
	clean = a.follow()
	return a.conclude(), clean
}

// follow copies the task's output and obeys the worker until the task's last process is gone.
func (a *attempt) follow() (clean bool) {
	for {
		fds := [...]unix.PollFd{
			a.logs[0].source.readable(), a.logs[1].source.readable(), a.input.writable(),
			a.pidfd.readable(), a.children.event.readable(), workerSocket.readable(),
		}
		if a.workerGone {
			fds[5] = closed.readable()
		}
		switch {
		case a.requests.Buffered() > 0 && !a.workerGone:
			fds[5].Revents = unix.POLLIN
		case a.pidfd != closed && !a.children.on && time.Since(a.started) < updateInterval-brief:
			awaitBriefly(fds[:])
		default:
			a.children.start()
			await(fds[:], earliest(earliest(a.nextSignalAt, a.saver.due()), a.watcher.due()))
		}

		for i := range a.logs {
			a.logs[i].serve(fds[i].Revents, a.buffer, a.watcher)
		}
		if fds[2].Revents != 0 {
			a.feed()
		}
		if fds[4].Revents != 0 {
			a.children.clear()
		}
		if fds[3].Revents != 0 {
			_ = a.pidfd.close()
		}
		if fds[3].Revents|fds[4].Revents != 0 && a.reap() {
			return true
		}
		if fds[5].Revents != 0 {
			a.obey()
		}

		now := time.Now()
		if !a.killedAt.IsZero() && now.Sub(a.killedAt) > killTimeout {
			return a.reap()
		}
		a.escalate(now)
		a.saver.tick(now)
		a.watcher.tick(now, a.tell)
	}
}

// reap collects the processes that have ended, and reports whether none is left.
func (a *attempt) reap() bool {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, &usage)
		a.largest = max(a.largest, usage.Maxrss<<10)
		a.saver.collected(pid, status)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			return true
		case pid == a.pid && !a.exited:
			a.status, a.exited = status, true
		case pid == 0:
			if a.exited && a.nextSignal == 0 {
				a.nextSignal = syscall.SIGTERM
				if grace := a.grace(); grace > 0 {
					a.nextSignalAt = time.Now().Add(grace)
				}
			}
			return false
		}
	}
}

// grace is how long the task's other processes may outlast the first. Zero means no limit.
func (a *attempt) grace() time.Duration {
	if a.spec.Grace == nil || a.status != 0 {
		return linger
	}
	return *a.spec.Grace
}

// obey carries out the worker's next request.
func (a *attempt) obey() {
	r, err := transport.Read[request](a.requests)
	switch {
	case err != nil || r.Signal == syscall.SIGKILL:
		a.workerGone = err != nil
		a.saver.killing()
		a.nextSignal, a.nextSignalAt = syscall.SIGKILL, time.Now()
	case r.Signal == syscall.SIGTERM:
		a.terminate(r.Save)
	case a.saver.isAsking():
		// The saver decides which processes stand still.
	case r.Signal == syscall.SIGSTOP && (a.termination != nil || a.exited):
		// Processes that are ending must not be stopped, or they would never exit.
	default:
		signalTree(r.Signal)
	}
}

func (a *attempt) escalate(now time.Time) {
	switch {
	case a.nextSignalAt.IsZero() || now.Before(a.nextSignalAt):
	case a.saver.isAsking():
		a.nextSignalAt = now.Add(termStep)
		if a.saver.step(now) {
			a.terminate(false)
		}
	case a.nextSignal == syscall.SIGTERM && a.termination != nil:
		a.termination.step()
		a.nextSignalAt = now.Add(termStep)
		if a.termination.done {
			a.nextSignalAt = time.Time{}
		}
	case a.nextSignal == syscall.SIGTERM:
		a.killed = leftRunning()
		terminateTree()
		a.nextSignal, a.nextSignalAt = syscall.SIGKILL, now.Add(strayGrace)
	default:
		signalTree(syscall.SIGKILL)
		a.nextSignalAt = now.Add(killAgain)
		a.killedAt = earliest(a.killedAt, now)
	}
}

func terminateTree() {
	signalTree(syscall.SIGTERM)
	signalTree(syscall.SIGCONT)
}

// feed writes as much of the standard input as the task will take now.
func (a *attempt) feed() {
	n, err := a.input.Write(a.unsent)
	a.unsent = a.unsent[n:]
	if !errors.Is(err, syscall.EAGAIN) {
		_ = a.input.close()
	}
}

// tell sends an update, unless the worker is not reading. The task must never wait for the worker.
func (a *attempt) tell(u Update) (sent bool) {
	fds := []unix.PollFd{workerSocket.writable()}
	await(fds, time.Now())
	return fds[0].Revents == unix.POLLOUT && transport.Write(workerSocket, report{Update: &u}) == nil
}

func (a *attempt) conclude() Exit {
	exit := Exit{Code: a.status.ExitStatus(), Duration: time.Since(a.started), Polls: a.watcher.unreportedPolls()}
	exit.PeakResident = a.peakResident()
	if !a.exited {
		exit.Signal = syscall.SIGKILL
	} else if a.status.Signaled() {
		exit.Signal = a.status.Signal()
	}
	if exit.Signal != 0 {
		exit.Code = 128 + int(exit.Signal)
	}
	trouble := cmp.Or(a.logs[0].finish(a.buffer, a.watcher), a.logs[1].finish(a.buffer, a.watcher))
	a.findDoubts(&exit)
	exit.Unfinished = a.saver.unfinished(exit.Code)
	exit.Measures = a.watcher.finish(exit.Code == 0)
	if trouble == nil {
		trouble = checkFolder(a.spec, !exit.Succeeded() || len(exit.Doubts) > 0)
	}
	if trouble != nil {
		exit.DiskError = trouble.Error()
	}
	if !exit.Succeeded() || len(exit.Doubts) > 0 {
		exit.Outcome = a.watcher.output.Finish()
	}
	return exit
}

func (a *attempt) release() {
	// Switching the child watch off wakes several threads, which pays only if short tasks follow.
	if time.Since(a.started) < updateInterval {
		a.children.stop()
	}
	closeAll(&a.pidfd, &a.input, &a.logs[0].source, &a.logs[1].source, &a.terminals[0], &a.terminals[1])
}

// earliest returns the earlier of two times, where the zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
