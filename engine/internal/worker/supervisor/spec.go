// Package supervisor runs tasks so that none of their processes is left behind. Each slot of a worker has one
// long-lived supervisor process, which adopts a task's orphans. A task's whole process tree ends soon after its first
// process does, when the task is killed, and when the worker dies.
//
// The supervisor also copies the task's output, byte for byte, to its logs, and reads progress and metrics from it.
// While the task is silent, it wakes only to poll the task's files.
package supervisor

import (
	"sync"
	"syscall"
	"time"

	"drover/engine/internal/files/outputs"
	"drover/engine/internal/observe/metrics"
	"drover/engine/internal/observe/progress"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/limits"
	"drover/engine/internal/worker/cores"
	"drover/transport"
)

// A Spec describes one attempt.
type Spec struct {
	// Argv[0] is looked up in the PATH of Env.
	Argv []string
	// Env is the whole environment. Of two values for a name, the later counts.
	Env   []string
	Dir   string
	Stdin string
	// Out is the folder for the logs, made if needed. Root, if set, is the run's folder above it, and must exist.
	Out, Root string
	// Attempt counts from 1. It is used to number the logs of earlier attempts.
	Attempt int
	// Terminal makes standard output and standard error pseudo-terminals.
	Terminal bool
	Progress Progress
	Metrics  metrics.Config
	// Outputs are the paths that must exist after an exit with status 0, and Patterns is as in [outputs.Declared].
	Outputs, Patterns []string
	// Grace, if set, is how long the other processes may outlast a first process that succeeds. Zero means no limit.
	Grace *time.Duration
	// Limits, if set, replace those that the task would inherit from the supervisor.
	Limits *limits.Limits
	// Marker, if set, names a file that Root must hold to count as the run's folder.
	Marker string
	// Checkpoint is nil for a task that has none.
	Checkpoint *Checkpoint `cbor:",omitempty"`
	// Offered makes the task the first choice of the kernel's OOM killer.
	Offered bool `cbor:",omitempty"`
	// Cores, if set, are the only ones on which the task may run.
	Cores cores.Set `cbor:",omitempty"`
}

// Progress says how to read an attempt's progress.
type Progress struct {
	Format, Pattern string
	// File, if set, is polled by Policy and read in place of the output.
	File   string
	Policy poll.Policy
}

// An Update says that an attempt has printed something or made progress. Updates come at most every 100 ms, and none in
// the first 100 ms.
type Update struct {
	progress.Status
	LastLine string
	// Measures has only what has changed.
	Measures
	// Polls counts the polls of files since the last update.
	Polls poll.Counters
}

// An Exit is how an attempt ended.
type Exit struct {
	// Code is the exit status: 128 + N after signal N, and 126 or 127 after a StartError, as in a shell.
	Code   int
	Signal syscall.Signal
	// StartError says why the program could not be started.
	StartError string
	// MissingOutput is the first of the outputs that an exit with 0 left out.
	MissingOutput string
	// Fault says why the attempt failed, where its exit status does not.
	Fault string
	// Unfinished names a file of the checkpoint that may be half written.
	Unfinished string `cbor:",omitempty"`
	// Doubts are the reasons to distrust an exit with 0.
	Doubts []string
	// Empty and Filled are as in [outputs.Findings].
	Empty, Filled outputs.Set
	// DiskError says why the attempt's folder or logs could not be written. It is not the task's fault, whatever the
	// other fields say.
	DiskError string
	// Outcome is filled in only if the attempt failed or is doubted.
	progress.Outcome
	Measures
	Duration time.Duration
	// PeakResident is the largest resident size that one of its processes has had. It is zero for a very small task.
	PeakResident int64 `cbor:",omitempty"`
	// Polls counts the polls of files since the last update.
	Polls poll.Counters
}

// Succeeded reports whether nothing went wrong, doubts aside.
func (e Exit) Succeeded() bool {
	return e.Code == 0 && e.MissingOutput == "" && e.Fault == "" && e.DiskError == ""
}

// A request goes from the worker to the supervisor process. It holds an attempt to start, or a signal for the running
// attempt. Both travel in order on one socket, so a late signal is dropped before the next attempt is read.
type request struct {
	Spec   *Spec          `cbor:"1,keyasint,omitempty"`
	Signal syscall.Signal `cbor:"2,keyasint,omitempty"`
	// Save turns a SIGTERM into a request for a checkpoint.
	Save bool `cbor:"3,keyasint,omitempty"`
}

// A report goes from the supervisor process to the worker. An attempt has any number of updates, and then one exit.
type report struct {
	Update *Update `cbor:"1,keyasint,omitempty"`
	Exit   *Exit   `cbor:"2,keyasint,omitempty"`
	// Retiring says that the process takes no more attempts.
	Retiring bool `cbor:"3,keyasint,omitempty"`
}

// A Control signals the whole process tree of one attempt, from any goroutine. A signal that is sent before
// [Supervisor.Run] takes effect when Run starts, and one that is sent after Run has returned is dropped. The zero value
// is ready for use.
type Control struct {
	mu        sync.Mutex
	process   *process
	ended     syscall.Signal
	suspended bool
}

// Terminate sends SIGTERM, also to a suspended attempt. The attempt then lasts until all its processes have left or
// Kill is called.
func (c *Control) Terminate() { c.signal(syscall.SIGTERM) }

// Checkpoint is like Terminate, but first sends the signal of [Spec.Checkpoint] and lets the programs answer it. They
// have until Terminate is called.
func (c *Control) Checkpoint() { c.send(request{Signal: syscall.SIGTERM, Save: true}) }

// Kill sends SIGKILL.
func (c *Control) Kill() { c.signal(syscall.SIGKILL) }

// Suspend sends SIGSTOP.
func (c *Control) Suspend() { c.signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (c *Control) Resume() { c.signal(syscall.SIGCONT) }

func (c *Control) signal(signal syscall.Signal) { c.send(request{Signal: signal}) }

func (c *Control) send(r request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Signal == syscall.SIGTERM || r.Signal == syscall.SIGKILL {
		c.ended = r.Signal
	} else {
		c.suspended = r.Signal == syscall.SIGSTOP
	}
	if c.process != nil {
		// If the supervisor is gone, Run says so.
		_ = transport.Write(c.process.socket, r)
	}
}

// attach starts the attempt, unless a signal has ended it already.
func (c *Control) attach(p *process, spec *Spec) (ended syscall.Signal, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended != 0 {
		return c.ended, nil
	}
	if err := transport.Write(p.socket, request{Spec: spec}); err != nil {
		return 0, err
	}
	c.process = p
	if c.suspended {
		_ = transport.Write(p.socket, request{Signal: syscall.SIGSTOP})
	}
	return 0, nil
}

func (c *Control) detach() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.process = nil
}
