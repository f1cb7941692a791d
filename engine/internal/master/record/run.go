package record

import (
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/files/outputs"
	"drover/engine/internal/protocol/limits"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A Run is all that is stored of one run.
type Run struct {
	RunRow
	// Order is nil, and the rest empty, while the run is only in its archive.
	Order  *Order
	Places []Place
	// Metrics names all that its tasks have reported, in the order in which they first came.
	Metrics []string
	Tasks   Table
	Merge   Merge
	// Broken is set if replaying the run caused a panic. Only its RunRow is valid then.
	Broken *contain.Panic
}

// A RunRow is the part of a run that changes as the run goes on.
type RunRow struct {
	ID                        api.RunID
	Name, Panel               string
	Profile, Output           string
	Submitted, Started, Ended time.Time
	// Outcome is set once the run has ended, and Counts with it.
	Outcome api.State  `cbor:",omitempty"`
	Counts  api.Counts `cbor:",omitzero"`
	// Reason says why it is paused or has failed.
	Reason string `cbor:",omitempty"`
	Pause  Pause  `cbor:",omitempty"`
	// Warning holds the doubts about the run as a whole.
	Warning string `cbor:",omitempty"`
	// ScriptWarning says which tasks ran which version of a script that has changed.
	ScriptWarning string `cbor:",omitempty"`
	// Versions holds the code with which attempts have started, in the order in which it first came.
	Versions []Version `cbor:",omitempty"`
	// Filled holds the outputs that have had content in some task.
	Filled outputs.Set `cbor:",omitempty"`
	// Verdict is what the run will end as, once its attempts have stopped.
	Verdict  api.State `cbor:",omitempty"`
	Watching bool      `cbor:",omitempty"`
	// LastScan is set while a watching run waits only for the files that it has seen.
	LastScan bool `cbor:",omitempty"`
	// WatchInterrupted says that the run failed or was cancelled while it watched.
	WatchInterrupted bool `cbor:",omitempty"`
	// Reported is set once report.json is written, and Alerted once the user has
	// heard of a first failure.
	Reported bool `cbor:",omitempty"`
	Alerted  bool `cbor:",omitempty"`
	// Revision counts the changes to its job, and Written is the one that its folder shows.
	Revision int `cbor:",omitempty"`
	Written  int `cbor:",omitempty"`
	// Steps lists its steps in their order, and is replaced, never changed. LastStep is the latest number.
	Steps    []Step `cbor:",omitempty"`
	LastStep int    `cbor:",omitempty"`
	// KeepFiles is as in [api.Redo], until the run ends.
	KeepFiles bool `cbor:",omitempty"`
	// Foreground is set if the order has a caller, and outlasts the order.
	Foreground bool `cbor:",omitempty"`
	// MostAtOnce is the most slots that it has had.
	MostAtOnce int `cbor:",omitempty"`
	// FailuresSeen is the number of failed tasks that do not count towards max_failures, since the user went on.
	FailuresSeen int `cbor:",omitempty"`
	// Visible, if set, replaces the CUDA_VISIBLE_DEVICES of its submitter.
	Visible *string `cbor:",omitempty"`
	// The run's own layers of timeouts: the submitter's environment, the run file, and changes made since.
	Environment timeouts.Values `cbor:",omitempty"`
	Own         timeouts.Values `cbor:",omitempty"`
	Live        timeouts.Values `cbor:",omitempty"`

	Counters  api.Counters             `cbor:",omitzero"`
	Phases    map[string]api.Stopwatch `cbor:",omitempty"`
	Work      map[string]Tally         `cbor:",omitempty"`
	Predicted float64                  `cbor:",omitempty"`
	Peak      int64                    `cbor:",omitempty"`
	// Shares holds what gpu_memory = "auto" has found, by card model. It is replaced, never changed.
	Shares map[string]Share `cbor:",omitempty"`
	GPUUse GPUUse           `cbor:",omitzero"`
	// PeakMemory is the most host memory that a task has used. HostRoom is what each task gets at the least, once one
	// has run short.
	PeakMemory int64 `cbor:",omitempty"`
	HostRoom   int64 `cbor:",omitempty"`
	// CrowdedOut counts the attempts that have lost their host memory to other tasks.
	CrowdedOut int `cbor:",omitempty"`
	// Shapes are the descriptions of merge inputs that tasks have reported.
	Shapes []string         `cbor:",omitempty"`
	Merged *api.MergeReport `cbor:",omitempty"`
}

// A Step names the run as which a step is scheduled and stored.
type Step struct {
	Name string
	ID   api.RunID
}

// The phases that are timed.
const (
	PhaseQueue    = "queue"
	PhaseLaunch   = "launch"
	PhaseRun      = "run"
	PhaseTransfer = "transfer"
	PhaseMerge    = "merge"
)

// Time adds a sample to the stopwatch of a phase.
func (r *RunRow) Time(phase string, d time.Duration) {
	if r.Phases == nil {
		r.Phases = map[string]api.Stopwatch{}
	}
	watch := r.Phases[phase]
	watch.Add(max(d, 0))
	r.Phases[phase] = watch
}

// A Pause says who paused a run.
type Pause uint8

// The pauses. PausedByDisk ends by itself once the folder can be written again.
// PausedByFailures lets the running tasks finish.
const (
	PausedByUser Pause = iota + 1
	PausedByDisk
	PausedByReboot
	PausedByFailures
)

// Clone returns a row that shares nothing that changes.
func (r *RunRow) Clone() RunRow {
	c := *r
	c.Live, c.Phases, c.Work = maps.Clone(r.Live), maps.Clone(r.Phases), maps.Clone(r.Work)
	c.Shapes, c.Versions = slices.Clip(r.Shapes), slices.Clip(r.Versions)
	return c
}

// An Order is what was submitted. It is replaced, never changed.
type Order struct {
	// Job is stored as a [StoredJob].
	Job *runfile.Job `cbor:"-"`
	// Env is the submitter's environment.
	Env []string
	// Limits are the submitter's, if known.
	Limits *limits.Limits `cbor:",omitempty"`
	// Checkouts describes the git repositories of its code at the submission.
	Checkouts []api.Checkout `cbor:",omitempty"`
	// Marker tells this run's output folder from any other.
	Marker string
	After  []api.RunID
	// Elsewhere is set if the master that took it had no local worker.
	Elsewhere bool
	// Weights is nil when all tasks weigh the same.
	Weights []float32
	// Blocks are the tasks of a divisible job, once it has been cut.
	Blocks []runfile.Range
	// Stamps says how the watched files were when they were taken.
	Stamps []Stamp `cbor:",omitempty"`
	// Caller is set for `drover exec`.
	Caller *messages.Caller `cbor:",omitempty"`
	// Folder is the output folder of a step.
	Folder string `cbor:",omitempty"`
	// Revisions holds the changes since the submission. The first one made revision 1.
	Revisions []Revision `cbor:",omitempty"`
}

// Count is the number of tasks so far. A run with steps has none of its own.
func (o *Order) Count() int {
	if o.Job.Split != nil || len(o.Job.Steps) > 0 {
		return len(o.Blocks)
	}
	return o.Job.Count()
}

// Weight is a task's relative cost.
func (o *Order) Weight(index int) float64 {
	if o.Job.GangSize > 0 {
		index = ranks.Of(o.Job, 0).Task(index)
	}
	if index < len(o.Weights) {
		return float64(o.Weights[index])
	}
	return 1
}

// Copy returns a copy that later changes to the run do not affect.
func (r *Run) Copy() *Run {
	return &Run{
		RunRow: r.Clone(), Order: r.Order, Places: slices.Clip(r.Places), Tasks: r.Tasks.Copy(),
		Metrics: slices.Clip(r.Metrics),
		Merge:   Merge{r.Merge.First, maps.Clone(r.Merge.Pieces)},
	}
}

// PlaceOf returns where a task's latest attempt was, or the zero Place.
func (r *Run) PlaceOf(t Task) Place {
	if t.Place == 0 {
		return Place{}
	}
	return r.Places[t.Place-1]
}

// TaskCount is the number of tasks that users see. With gang = N the table has more rows.
func (r *Run) TaskCount() int { return r.Tasks.tasks.size }

// AddRows gives the table a row for each task of the order, and for each member.
func (r *Run) AddRows() { r.Tasks.Grow(r.Order.Count(), max(r.Order.Job.GangSize, 1)) }

// Layout maps the table's rows to tasks, gangs and ranks.
func (r *Run) Layout() ranks.Layout { return ranks.Of(r.Order.Job, r.TaskCount()) }
