package api

import "time"

// An Overview is all that is going on at one moment. It is never changed once made.
type Overview struct {
	Version uint64
	// Runs holds the live runs and the latest ended ones, newest first.
	Runs     []Run
	Attempts []Attempt
	Workers  []Worker
	Launches []Launch
	// Notices are the master's warnings, oldest first.
	Notices []Notice
	// Alerts holds the latest ones, oldest first.
	Alerts []Alert
	// Edits counts changes to timeouts, settings, panels and profiles.
	Edits uint64
}

// A Notice is a warning that should be shown to the user once.
type Notice struct {
	Time time.Time
	Text string
}

// A WorkerState is where a worker stands.
type WorkerState string

// The states of a worker. An away worker has no connection, but does not count as lost yet. A worker is set aside
// when tasks fail on it and then succeed elsewhere.
const (
	WorkerReady    WorkerState = "ready"
	WorkerAway     WorkerState = "away"
	WorkerDraining WorkerState = "draining"
	WorkerSetAside WorkerState = "set aside"
	WorkerLost     WorkerState = "lost"
)

// A Worker is a process that runs tasks on one host.
type Worker struct {
	ID    string      `json:"id"`
	Name  string      `json:"name"`
	Host  string      `json:"host"`
	State WorkerState `json:"state"`
	// Note explains the state, or why the worker has no GPUs.
	Note  string `json:"note,omitempty"`
	Local bool   `json:"local"`
	PID   int    `json:"pid"`
	// Profile and Launch say what started it, if drover did.
	Profile string `json:"profile,omitempty"`
	Launch  string `json:"launch,omitempty"`
	Slots   int    `json:"slots"`
	Running int    `json:"running"`
	GPUs    []GPU  `json:"gpus"`
	// Heartbeat is when the master last heard from it.
	Heartbeat time.Time `json:"heartbeat"`
	// Leaves is when an idle worker that a profile has started will end, unless work comes first.
	Leaves time.Time `json:"leaves,omitzero"`
	// DriverPending is set until its NVIDIA driver has said which GPUs there are, or has refused to start.
	DriverPending bool `json:"driver_pending,omitempty"`
	// MemoryTotal is the host memory that its tasks may have, under the lowest of its limits. MemoryFree is what they
	// can still take. MemoryTotal is zero, and both are left out, where that is unknown.
	MemoryTotal int64  `json:"memory_total,omitempty"`
	MemoryFree  *int64 `json:"memory_free,omitempty"`
}

// A GPU is one card or MIG instance. Readings are null where unknown.
type GPU struct {
	Worker      string `json:"worker"`
	Index       int    `json:"index"`
	UUID        string `json:"uuid"`
	Name        string `json:"name"`
	MemoryTotal *int64 `json:"memory_total"`
	MemoryFree  *int64 `json:"memory_free"`
	Utilization *int   `json:"utilization"`
	// Temperature is in degrees Celsius, and Power in watts.
	Temperature *int     `json:"temperature"`
	Power       *float64 `json:"power"`
	// MemoryOurs is what drover's tasks use, and MemoryPromised what they declared.
	MemoryOurs     *int64 `json:"memory_ours"`
	MemoryPromised int64  `json:"memory_promised"`
	// Others are the processes on the card that are not drover's tasks.
	Others []Process `json:"others"`
	// Off is set when the user has switched the GPU off for drover.
	Off bool `json:"off"`
	// Problem says why the GPU is set aside.
	Problem string `json:"problem,omitempty"`
	// SetAside is set if the GPU stays out of use until the user switches it on.
	SetAside bool `json:"set_aside,omitempty"`
	// MemoryReserved is the part of the total that the driver keeps, if it says so.
	MemoryReserved int64 `json:"memory_reserved,omitempty"`
	// HeldByOthers is set while other processes hold more of its memory than a desktop would.
	HeldByOthers bool `json:"held_by_others,omitempty"`
}

// A Process uses a GPU.
type Process struct {
	PID    int    `json:"pid"`
	Name   string `json:"name"`
	User   string `json:"user"`
	Memory *int64 `json:"memory"`
	// Command is its whole command line, and Since when it started. Both are absent if its host does not show them.
	Command string    `json:"command,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// A Launch is one attempt to start a worker with a profile.
type Launch struct {
	ID      string `json:"id"`
	Profile string `json:"profile"`
	// Target is the host, the Slurm job or the copy's number.
	Target string `json:"target"`
	// State is starting, queued, joined, ended or failed.
	State  string `json:"state"`
	Reason string `json:"reason"`
	// Log is the end of what the launcher printed.
	Log     string    `json:"log"`
	Started time.Time `json:"started"`
}

// A WorkerAction is something to do to a worker.
type WorkerAction string

// The actions. A drained worker finishes its tasks and takes no more. Enable gives tasks again to a worker that
// was drained or set aside. Remove ends a worker, and its tasks run elsewhere.
const (
	Drain  WorkerAction = "drain"
	Enable WorkerAction = "enable"
	Remove WorkerAction = "remove"
)

// The actions on one GPU. GPUOff lets its tasks finish, and gives it no more.
// GPUOffNow also moves its tasks away.
// GPUOn gives tasks again to a GPU that was switched off or set aside.
const (
	GPUOff    WorkerAction = "gpu off"
	GPUOffNow WorkerAction = "gpu off now"
	GPUOn     WorkerAction = "gpu on"
)

// A WorkerControl applies an action to the worker with that id or name.
type WorkerControl struct {
	Worker string
	Action WorkerAction
	// GPU is an index or the start of a UUID. With it, Worker may also be a host, or be left out.
	GPU string
}

// A TokenQuery asks for the join token.
type TokenQuery struct {
	// Replace makes a new secret. Workers that have joined stay.
	Replace bool
}

// A Step is one stage of testing a profile.
type Step struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Output string `json:"output"`
}
