// Package api is what a master offers its users: one [Client] interface, and
// the values that pass through it. The window and the command line both use
// it, and its JSON is what the commands print.
package api

import (
	"context"

	"drover/engine/runfile"
)

// A Client reaches a master, embedded or attached. Every method may be called
// from any goroutine, and returns when its context ends.
type Client interface {
	Runs
	Monitor
	Files
	Tuning
	Library
	Fleet
}

// Runs starts and steers runs.
type Runs interface {
	// Check loads a submission without running it.
	Check(ctx context.Context, s Submission) (Preview, error)
	// Plan predicts a submission's time under each strategy.
	Plan(ctx context.Context, s Submission) (Plan, error)
	// Submit returns once the run is in the journal.
	Submit(ctx context.Context, s Submission) (Run, error)
	// Control applies an action to a run or to some of its tasks.
	Control(ctx context.Context, c Control) (Run, error)
	// Wait returns once the run has ended and its report is written.
	Wait(ctx context.Context, id RunID) (Run, error)
}

// Monitor reads the state of runs.
type Monitor interface {
	// Watch returns the overview once it differs from the given version, or
	// unchanged after two seconds, so a longer silence means that the master is in trouble.
	// Version zero returns at once.
	Watch(ctx context.Context, version uint64) (Overview, error)
	// History lists runs, newest first.
	History(ctx context.Context, q HistoryQuery) ([]Run, error)
	// Run describes one run, without its tasks.
	Run(ctx context.Context, id RunID) (Run, error)
	// Report is like Run, and adds the timings and the failures by cause. It does not list the tasks.
	Report(ctx context.Context, id RunID) (Report, error)
	// Tasks returns a page of a run's tasks.
	Tasks(ctx context.Context, q TaskQuery) (TaskPage, error)
}

// Files reads a run's output folder, also where a task is still writing it on
// another host.
type Files interface {
	// ListFiles lists the folder at the path.
	ListFiles(ctx context.Context, p RunPath) ([]File, error)
	// ReadFile reads part of a file. A log that is absent reads as empty.
	ReadFile(ctx context.Context, q ReadQuery) (Chunk, error)
}

// Tuning shows and changes timeouts and settings, with effect at once.
type Tuning interface {
	Timeouts(ctx context.Context, s Scope) ([]Timeout, error)
	SetTimeouts(ctx context.Context, c TimeoutChange) ([]Timeout, error)
	Settings(ctx context.Context) (Settings, error)
	SetSettings(ctx context.Context, s Settings) error
}

// Library keeps the panels and profiles of the master's home.
type Library interface {
	Documents(ctx context.Context, k Kind) ([]Document, error)
	// SaveDocument refuses a text that does not parse.
	SaveDocument(ctx context.Context, d Document) error
	// DeleteDocument of a changed bundled panel brings back the original.
	DeleteDocument(ctx context.Context, d Document) error
}

// Fleet manages workers and their GPUs.
type Fleet interface {
	// Workers lists the workers. If the local worker should be running, it first starts it and waits for it to join.
	Workers(ctx context.Context) ([]Worker, error)
	ControlWorker(ctx context.Context, c WorkerControl) error
	// Token returns a join token, and lets other hosts reach the master.
	Token(ctx context.Context, q TokenQuery) (string, error)
	// TestProfile starts the named profile's workers and ends them again.
	TestProfile(ctx context.Context, name string) ([]Step, error)
}

// A Submission asks for a run.
type Submission struct {
	runfile.Source
	// Output is the absolute output folder. Empty picks a new one in
	// "drover-runs" under Dir.
	Output string
}

// A Preview is what a submission would run.
type Preview struct {
	Name string `json:"name"`
	// Count is zero while the inputs are still to come.
	Count int `json:"count"`
	// Commands holds the first few tasks' commands, as one would type them.
	Commands []string `json:"commands"`
	// Warnings are the doubts that the run would start with, and Notes are hints.
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// PeakGPUMemory is the most that a task of the panel's last run used.
	PeakGPUMemory int64 `json:"peak_gpu_memory,omitempty"`
	// ShortLimit is set if the task timeout is below what a task of this program's last run took.
	ShortLimit *CloseCall `json:"short_limit,omitempty"`
}

// An Action is something to do to a run.
type Action string

// The actions. Pause suspends running tasks and starts no others; they keep
// their GPUs. Retry runs again what did not succeed. StopWatching lets a
// watching run end. Delete forgets an ended run and leaves its folder.
// Release pauses a whole run and frees its GPUs: the running tasks checkpoint, end, and go on after Resume.
const (
	Cancel       Action = "cancel"
	Pause        Action = "pause"
	Resume       Action = "resume"
	Retry        Action = "retry"
	StopWatching Action = "stop-watching"
	Delete       Action = "delete"
	Release      Action = "release"
)

// A Control applies an action to the given tasks, or to the whole run if Tasks is empty.
type Control struct {
	Run    RunID
	Action Action
	Tasks  []int
	// In a run with steps, Tasks are those of Step. Without a step they are items, and mean the task in every step
	// that has one for each item. A step with no tasks means all of its own.
	Step string
}

// A UsageError is a request that was wrong, as opposed to one that failed. A
// mistake in a run file is a [*runfile.Error] instead.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

// A TimeoutPreviewer is a [Client] that can tell what a change would do.
type TimeoutPreviewer interface {
	// WouldEnd counts the running tasks that the change would end at once.
	WouldEnd(ctx context.Context, c TimeoutChange) (int, error)
}
