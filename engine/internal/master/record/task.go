package record

import (
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/filemark"
	"drover/engine/internal/files/outputs"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A Status is a task's stored state.
type Status uint8

// The statuses. An active task has been handed to a worker, which may not have
// started it yet.
const (
	Waiting Status = iota
	Active
	Succeeded
	Failed
	Cancelled
	Stopped
	Rejected
	statuses
)

// State is the status in the users' words.
func (s Status) State() api.State {
	return [...]api.State{
		api.Waiting, api.Running, api.Succeeded, api.Failed, api.Cancelled, api.Stopped, api.Rejected,
	}[s]
}

// A Task is one task's row. The zero Task has never been touched. A run may
// have millions, so what few tasks need is in Trouble.
type Task struct {
	Status Status `cbor:"1,keyasint,omitempty"`
	// Held is set while the user has paused this task.
	Held bool `cbor:"2,keyasint,omitempty"`
	// Exited says that Code is the latest attempt's exit code.
	Exited bool  `cbor:"3,keyasint,omitempty"`
	Code   uint8 `cbor:"4,keyasint,omitempty"`
	// Uncollected is set from its success until its outputs are gathered.
	Uncollected bool `cbor:"5,keyasint,omitempty"`
	// Apart is set when its folder was on the worker's own disk.
	Apart bool `cbor:"6,keyasint,omitempty"`
	// Replaces is set once an earlier success of the task has been collected, whose
	// files the next one may overwrite.
	Replaces bool `cbor:"21,keyasint,omitempty"`
	// Changes counts the times that it ran again because its input had changed.
	Changes uint8 `cbor:"22,keyasint,omitempty"`
	// Spared is set once the user has continued it, after which early stopping leaves it alone.
	Spared bool `cbor:"23,keyasint,omitempty"`
	// Kept says that its folder holds a result, although a cut-off or the step before keeps it from counting.
	Kept bool `cbor:"40,keyasint,omitempty"`
	// Aside is set until its folder has been moved out of the way of a new result.
	Aside bool `cbor:"41,keyasint,omitempty"`
	// Retired is as in [runfile.Job.Retired].
	Retired bool `cbor:"42,keyasint,omitempty"`
	// Revision is that of the job with which its latest attempt started.
	Revision uint16 `cbor:"24,keyasint,omitempty"`
	// Version indexes [RunRow.Versions], from 1.
	Version uint8 `cbor:"30,keyasint,omitempty"`
	// Shape indexes [RunRow.Shapes], from 1.
	Shape    uint16 `cbor:"7,keyasint,omitempty"`
	Attempts uint32 `cbor:"8,keyasint,omitempty"`
	Serial   uint32 `cbor:"9,keyasint,omitempty"`
	// Place indexes [Run.Places], from 1.
	Place uint32 `cbor:"10,keyasint,omitempty"`
	// Peak is the most GPU memory that it used, in MiB.
	Peak uint32 `cbor:"11,keyasint,omitempty"`
	// PeakMemory is the same for host memory.
	PeakMemory uint32 `cbor:"100,keyasint,omitempty"`
	// Empty holds the outputs that its success left empty.
	Empty outputs.Set `cbor:"20,keyasint,omitempty"`
	// Took is in seconds, and Started in Unix milliseconds.
	Took    float32         `cbor:"12,keyasint,omitempty"`
	Started int64           `cbor:"13,keyasint,omitempty"`
	Slot    messages.SlotID `cbor:"14,keyasint,omitempty"`
	Trouble *Trouble        `cbor:"15,keyasint,omitempty"`
	// Basis is a checksum of the results of earlier steps with which its latest attempt started.
	Basis uint64 `cbor:"43,keyasint,omitempty"`
	// Measures is replaced, never changed.
	Measures *Measures `cbor:"25,keyasint,omitempty"`
}

// Measures are what a task's latest attempt has reported and read.
type Measures struct {
	Metrics []series.Metric `cbor:"1,keyasint,omitempty"`
	// Continues says that the next attempt starts from a checkpoint, so that its numbers follow these.
	Continues bool `cbor:"2,keyasint,omitempty"`
	// Mixed, if set, says what had changed when the task went on from a checkpoint.
	Mixed string `cbor:"4,keyasint,omitempty"`
	// Files is as in [messages.End].
	Files []filemark.Mark `cbor:"3,keyasint,omitempty"`
}

// Metrics returns the numbers on record.
func (t Task) Metrics() []series.Metric {
	if t.Measures == nil {
		return nil
	}
	return t.Measures.Metrics
}

// Continues is as in [Measures].
func (t Task) Continues() bool { return t.Measures != nil && t.Measures.Continues }

// Warned reports whether the task has a warning.
func (t Task) Warned() bool { return t.Trouble != nil && t.Trouble.Warning != "" }

// Skipped reports whether the task counts as done without having run.
func (t Task) Skipped() bool { return t.Status == Succeeded && t.Attempts == 0 }

// Troubles returns a copy of the task's trouble, or the zero value.
func (t Task) Troubles() Trouble {
	if t.Trouble == nil {
		return Trouble{}
	}
	return *t.Trouble
}

// SetTrouble replaces the task's trouble. The old one is never changed, since
// copies of the table may share it.
func (t *Task) SetTrouble(trouble Trouble) {
	t.Trouble = nil
	if trouble != (Trouble{}) {
		t.Trouble = new(trouble)
	}
}

// With returns the row with a changed copy of its trouble.
func (t Task) With(change func(*Trouble)) Task {
	trouble := t.Troubles()
	change(&trouble)
	t.SetTrouble(trouble)
	return t
}

// Because returns the row with another reason.
func (t Task) Because(reason string) Task {
	return t.With(func(trouble *Trouble) { trouble.Reason = reason })
}

// Trouble is what has gone wrong with a task.
type Trouble struct {
	Reason    string        `cbor:",omitempty"`
	LastLines string        `cbor:",omitempty"`
	Cause     string        `cbor:",omitempty"`
	Warning   string        `cbor:",omitempty"`
	Timeout   timeouts.Name `cbor:",omitempty"`
	// Stop is why the active attempt is being ended.
	Stop Stop `cbor:",omitempty"`

	// Each kind of bad end is counted against a limit of its own.
	Failures  int `cbor:",omitempty"`
	Deferrals int `cbor:",omitempty"`
	Overflows int `cbor:",omitempty"`
	Losses    int `cbor:",omitempty"`

	// Folder counts the folders that lost attempts may still be writing in, and
	// Lost says that the latest attempt is one of those.
	Folder int  `cbor:",omitempty"`
	Lost   bool `cbor:",omitempty"`
	// Until is when a task that was put off is due, in Unix milliseconds. With
	// ForMemory it is when the task was put off, and memory_retry applies.
	Until     int64 `cbor:",omitempty"`
	ForMemory bool  `cbor:",omitempty"`
	// After an OOM, Room is the GPU memory that the task should get, and Alone says
	// that it should not share a card.
	Room  int64 `cbor:",omitempty"`
	Alone bool  `cbor:",omitempty"`
	// HostRoom is the host memory that the task should get, after it has run short of that.
	HostRoom int64 `cbor:",omitempty"`
	// Dropped says that it has ended only because of a task before it, and Unjudged that it has failed only because
	// its cut-off could not be worked out.
	Dropped  bool `cbor:",omitempty"`
	Unjudged bool `cbor:",omitempty"`
	// Reached is how far it had come when a task timeout last let it continue.
	Reached float64 `cbor:",omitempty"`
	// Avoid is a worker that may be to blame for its failure.
	Avoid string `cbor:",omitempty"`
}

// A Stop is a reason to end an attempt.
type Stop uint8

// The reasons.
const (
	StopCancel Stop = iota + 1
	StopTimeout
	// StopMove puts the task back in the queue at no cost to it.
	StopMove
	// StopOutdated does so even if the attempt succeeds, since its input has changed.
	StopOutdated
	// StopGang is like StopMove, for a member whose gang has broken and can save no checkpoint.
	StopGang
	// StopTuned ends the task as stopped, by the user's choice or by early stopping. StopDiverged does so without
	// a checkpoint, which would be of no use.
	StopTuned
	StopDiverged
)

// EndsAsStopped reports whether the reason ends the task, and not only its attempt, without failing or cancelling it.
func (s Stop) EndsAsStopped() bool { return s == StopTuned || s == StopDiverged }

// A Place is where attempts ran.
type Place struct {
	Worker, Name, Host string
	// Model is the device's, by which speeds are learned.
	Model string
	GPUs  []int
	UUIDs []string
}

// CPUModel starts the model of a place without GPUs. A space and the processor's name follow.
const CPUModel = "CPU"

// A Tally adds up finished work.
type Tally struct{ Weight, Seconds float64 }

// Add counts one task.
func (t Tally) Add(weight float64, took time.Duration) Tally {
	return Tally{t.Weight + weight, t.Seconds + took.Seconds()}
}

// Rate is in weight per second, and zero while unknown.
func (t Tally) Rate() float64 {
	if t.Seconds <= 0 {
		return 0
	}
	return t.Weight / t.Seconds
}
