package messages

import (
	"fmt"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/filemark"
	"drover/engine/internal/files/outputs"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/limits"
	"drover/engine/runfile"
)

// An AttemptID identifies one assignment of a task to a worker. Serial never repeats for a task.
type AttemptID struct {
	_      struct{} `cbor:",toarray"`
	Run    api.RunID
	Index  int
	Serial uint32
}

func (id AttemptID) String() string { return fmt.Sprintf("%d.%d.%d", id.Run, id.Index, id.Serial) }

// Each step of a run is scheduled as a run of its own. Its id is that of the whole run, with the step's number above.
const stepShift = 32

// StepID returns the id of a run's step with some number, from 1.
func StepID(run api.RunID, number int) api.RunID { return run | api.RunID(number)<<stepShift }

// WholeRun returns the id that users know: that of the run which a step belongs to, or any other id as it is.
func WholeRun(id api.RunID) api.RunID { return id & (1<<stepShift - 1) }

// A SlotID identifies a booking of GPUs and CPUs. The attempts of a slot run one after another.
type SlotID uint64

// A Run is what a worker needs to know of a run before its first task. It comes again when the run has been
// revised, and then holds for the starts that follow.
type Run struct {
	ID api.RunID
	// Recipe is without the lists of inputs.
	Recipe Recipe
	Output string
	// Marker is in the output folder's marker file; a worker that finds it there shares the folder.
	Marker string
	// Env is the submitter's environment, for a worker on the submitter's host.
	Env []string
	// Limits are the submitter's, and come with Env.
	Limits *limits.Limits `cbor:",omitempty"`
	// Caller is set for `drover exec`.
	Caller *Caller `cbor:",omitempty"`
}

// A Caller is a process on the master's host that runs a task's command itself.
type Caller struct {
	Socket string
	PID    int
}

// A Start adds an attempt to the end of a slot's queue.
type Start struct {
	ID   AttemptID `cbor:"1,keyasint"`
	Slot SlotID    `cbor:"2,keyasint"`
	// Number counts the task's attempts from 1, and Count the run's tasks.
	Number int            `cbor:"3,keyasint"`
	Count  int            `cbor:"4,keyasint"`
	Values []string       `cbor:"5,keyasint,omitempty"`
	Block  *runfile.Range `cbor:"6,keyasint,omitempty"`
	// GPUs holds UUIDs, and Memory the bytes promised on each.
	GPUs   []string `cbor:"7,keyasint,omitempty"`
	Memory int64    `cbor:"8,keyasint,omitempty"`
	// Folder is the number of the task's earlier attempts that were lost, and so may still be writing in their folders.
	Folder int `cbor:"9,keyasint,omitempty"`
	// Inputs holds, for each of [runfile.Step.Inputs], the indices of that step's tasks.
	Inputs [][]int `cbor:"70,keyasint,omitempty"`
	// Grace is the run's kill_grace.
	Grace time.Duration `cbor:"30,keyasint,omitempty"`
}

// A Gang tells a worker who is in a gang. It comes with the members' starts, and again whenever one of them has ended.
type Gang struct {
	Run api.RunID
	// Index tells the gangs of a run apart. With gang = N it is the task's.
	Index int
	// Round is the Serial of the members' attempts.
	Round uint32
	// Members is indexed by rank, and Groups counts their hosts.
	Members []Member
	Groups  int
	// Addr and Port are where the members meet.
	Addr string
	Port int
}

// A Member is one process of a gang.
type Member struct {
	Peer Peer
	// Group numbers its host, and LocalRank is its place among the LocalSize members there.
	Group, LocalRank, LocalSize int
	// GPUs holds the UUIDs of its own cards.
	GPUs []string
	// Gone is set once it has exited or is lost.
	Gone bool
}

// An Order is what a signal asks for.
type Order uint8

// The orders. Each applies to the attempt's whole process tree. If the attempt has not started, every order but Resume
// makes the worker give it back. GiveBack has no effect on an attempt that has started.
const (
	Terminate Order = iota + 1
	Kill
	Suspend
	Resume
	GiveBack
	// Checkpoint sends the signal of the run's [checkpoint]. Terminate follows once its wait is over.
	Checkpoint
	// Yield lets the worker end the attempt for lack of host memory, even if it has no older one.
	Yield
)

// A Signal is an order for one attempt.
type Signal struct {
	ID    AttemptID
	Order Order
}

// Progress says that an attempt has started, printed or advanced.
type Progress struct {
	ID AttemptID `cbor:"1,keyasint"`
	// Fraction is nil while unknown. With OfPhase it covers only the phase.
	Fraction *float64 `cbor:"2,keyasint,omitempty"`
	OfPhase  bool     `cbor:"3,keyasint,omitempty"`
	Phase    string   `cbor:"4,keyasint,omitempty"`
	LastLine string   `cbor:"5,keyasint,omitempty"`
	// Exited says that the program has ended, and its files may still be on their way to the master.
	Exited bool `cbor:"6,keyasint,omitempty"`
	// Restarts rises whenever the earlier fractions turn out to have covered only a part of the task.
	Restarts int `cbor:"20,keyasint,omitempty"`
	// Metrics holds all that the attempt has reported, in the order in which their names first came.
	Metrics []series.Metric `cbor:"60,keyasint,omitempty"`
	// Curves comes only now and then. It then has every metric with two points or more.
	Curves []series.Curve `cbor:"61,keyasint,omitempty"`
}

// An Outcome is how an attempt ended, as far as its worker can tell.
type Outcome uint8

// The outcomes.
const (
	// Returned attempts never started.
	Returned Outcome = iota + 1
	// NoRoom attempts never started, because the GPU memory or the cores were no longer free at the last check.
	NoRoom
	Succeeded
	Failed
	// Stopped attempts ended after the master's Terminate or Kill.
	Stopped
	// Interrupted attempts ended through the worker's fault, or its GPU's.
	Interrupted
	// Crashed attempts ended because their supervisor process died.
	Crashed
	// Deferred attempts exited with 75.
	Deferred
	OutOfMemory
	// DiskTrouble means that the output folder is full or gone.
	DiskTrouble
)

// An End reports an attempt's end. The worker repeats it on each new connection until the master has acknowledged it.
type End struct {
	ID      AttemptID `cbor:"1,keyasint"`
	Outcome Outcome   `cbor:"2,keyasint"`
	// Code is the exit code, 128 + N after signal N, or -1 if nothing ran.
	Code int `cbor:"3,keyasint,omitempty"`
	// Took is the running time, and Moved the time spent staging inputs and sending outputs.
	Took      time.Duration `cbor:"4,keyasint,omitempty"`
	Moved     time.Duration `cbor:"5,keyasint,omitempty"`
	Reason    string        `cbor:"6,keyasint,omitempty"`
	LastLines string        `cbor:"7,keyasint,omitempty"`
	// Cause is the line of its output that says why it failed.
	Cause string `cbor:"20,keyasint,omitempty"`
	// RetryAfter is the delay that a deferred attempt asked for, if any.
	RetryAfter *time.Duration `cbor:"8,keyasint,omitempty"`
	// Wanted is the size of the GPU allocation that failed, if the task printed it.
	Wanted int64 `cbor:"9,keyasint,omitempty"`
	// PeakMemory is the most host memory that it used, or zero if it was too small and brief to be measured.
	PeakMemory int64 `cbor:"100,keyasint,omitempty"`
	// Shortage is set if the lack of host memory has ended it.
	Shortage Shortage `cbor:"101,keyasint,omitempty"`
	// Shape describes its merge inputs.
	Shape string `cbor:"10,keyasint,omitempty"`
	// Apart is set if the task's folder is on the worker's own disk, and not in the run's output folder.
	Apart bool `cbor:"11,keyasint,omitempty"`
	// Doubts are the reasons to distrust a success.
	Doubts []string `cbor:"30,keyasint,omitempty"`
	// Warnings are those that the task itself printed. They do not fail a strict run.
	Warnings []string `cbor:"50,keyasint,omitempty"`
	// Empty and Filled are as in [outputs.Findings].
	Empty  outputs.Set `cbor:"31,keyasint,omitempty"`
	Filled outputs.Set `cbor:"32,keyasint,omitempty"`
	// Metrics and Curves are the last of those in [Progress], whatever the outcome.
	Metrics []series.Metric `cbor:"60,keyasint,omitempty"`
	Curves  []series.Curve  `cbor:"61,keyasint,omitempty"`
	// Files says how the files that it may have read were when it started.
	Files []filemark.Mark `cbor:"71,keyasint,omitempty"`
	// Saved says that the attempt has left a whole checkpoint, other than the one that it started from.
	Saved bool `cbor:"62,keyasint,omitempty"`
	// Unfinished names a file of its checkpoint that may be half written. The checkpoint before it then stays in force.
	Unfinished string `cbor:"70,keyasint,omitempty"`
	// Hashes holds the SHA-256 of each of the recipe's Scripts when the attempt started, or "" if it was unreadable.
	Hashes []string `cbor:"63,keyasint,omitempty"`
}

// StrictReason says why doubts fail a task of a strict run.
func StrictReason(doubts []string) string {
	return "exited with code 0, but " + strings.Join(doubts, "; ") + " (the run is strict)"
}
