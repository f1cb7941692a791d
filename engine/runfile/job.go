package runfile

import (
	"sync/atomic"
	"time"

	"drover/engine/timeouts"
)

// A Job is a checked run file with its inputs listed: all that is needed to
// make any of its tasks, without holding all tasks in memory.
// Its methods are safe for concurrent use, as long as nobody changes it.
type Job struct {
	Name  string
	Panel string
	// Text is the run file with its overrides applied and its paths made absolute.
	Text string
	// Dir is the absolute folder in which tasks start.
	Dir string

	Command Command
	Setup   string
	Stdin   string
	Env     map[string]string
	Outputs []string
	Retries int
	// Strict turns each doubt into a failure, and ends a shell line at its first
	// command that fails.
	Strict bool
	// Doubts are the warnings that are known before the start, and Notes are hints on how
	// the run file was read.
	Doubts, Notes []string
	// TaskDoubts are the Doubts that also become a warning of each task.
	TaskDoubts []string
	// SharedOutputs lists the outputs that several tasks have.
	SharedOutputs []string
	// Terminal gives each task a pseudo-terminal.
	Terminal bool
	// Direct is set when a shell line only starts a program, so that the
	// shell can be left out.
	Direct bool

	// Constants holds [values], the placeholders that all tasks share.
	Constants map[string]string
	// Axes are the keys of [tasks]; the last varies fastest.
	Axes []Axis
	// Split, if set, is a range that drover cuts into tasks, in place of Axes.
	Split *Range
	// Blocks, unless zero, is how many equal tasks Split is cut into.
	Blocks int
	// Watch, if set, lets the first axis grow while the run goes on.
	Watch *Watch
	// Weight is a template for a task's relative cost; empty means equal.
	Weight string
	// WeightList stands in for Weight, with one number for each task.
	WeightList []float32

	Resources Resources
	// Threads is set if the run file gives cpus or pin. Its tasks' libraries are then held to Resources.CPUs threads.
	Threads  bool
	Timeouts timeouts.Values
	Progress Progress
	Plot     Plot

	Strategy Strategy
	Priority int
	// After holds the ids or names of runs that must succeed first.
	After   []string
	Profile string
	// Gang makes one gang of all tasks. GangSize, if above zero, instead makes
	// each task a gang of that many members, each of which needs Resources.
	Gang     bool
	GangSize int
	// ExcludeGPUs holds indices and UUIDs, each with an optional "HOST:" in front.
	ExcludeGPUs []string

	// Stage holds templates for the inputs that a worker needs a copy of when
	// it does not share the run's folder.
	Stage   []string
	Collect *Collect
	Merges  []Merge
	// Final, if set, runs once beside the master, after all tasks have
	// succeeded and their results are merged.
	Final *Command

	// Sample, unless zero, is how many combinations of the axes are run.
	Sample int
	// Boxes says which combinations the tasks have. Without any, they have all, the last axis varying fastest.
	Boxes []Box
	// MaxRunning and MaxFailures are zero for no limit.
	MaxRunning, MaxFailures int
	// Metrics are read from the tasks beside those that need no set-up. Plot is among them.
	Metrics    []Metric
	Tune       Tune
	Checkpoint *Checkpoint
	// Scripts holds the absolute paths of the scripts that the command names, if they are the same for all tasks.
	Scripts []string

	// Keep is a condition on a task's metrics. A task that does not meet it is rejected.
	Keep string
	// Steps, if there are any, have the tasks, and the job itself has only their items. Each is without axes;
	// [Job.StepJob] makes it whole. Step is set in those.
	Steps []*Job
	Step  *Step

	// cache holds a *compiled.
	cache atomic.Value
}

// A Command is a template for either a shell line or an argument list.
type Command struct {
	Shell string
	Argv  []string
}

// An Axis is one key of [tasks].
type Axis struct {
	Key string
	// Values holds a list's items or a glob's paths.
	Values []string
	// Range stands in for Values, in steps of Step or else of 1.
	Range *Range
	Step  int64
	// Columns and Rows hold a table, read from the absolute path Table if set.
	Table   string
	Columns []string
	Rows    [][]string
	// Block picks a table of a STAR file.
	Block string
	// Packed, if not nil, takes the place of Rows: see [Source.Pack].
	Packed *PackedRows
	// Lines is the absolute path of the file whose lines Values holds.
	Lines string
	// Glob is the absolute pattern that Values came from.
	Glob string
	// Pending marks a glob, a table or a list that an earlier run will write.
	Pending bool
	// Spread, if set, is the interval from which [Job.Sample] has drawn Values.
	Spread *Spread `cbor:",omitempty"`
	// Split is set where a run with steps has cut a range into rows of first and last.
	Split bool `cbor:",omitempty"`
	// Added holds the positions of values that were added and are not in [Job.Text]. Retired holds those of
	// values that are no longer wanted. Both are in order.
	Added   []int `cbor:",omitempty"`
	Retired []int `cbor:",omitempty"`
}

// A Step says how one step of a run follows the others.
type Step struct {
	Name string
	// Per holds the keys of [tasks], and "count", for whose combinations it has a task.
	Per []string
	// After names the steps that it follows. Each comes before it in [Job.Steps].
	After []string
	// Inputs are the steps whose folders its tasks are given.
	Inputs []Input
	// Merges combine the files of the step in After.
	Merges []Merge
	// A step with EveryCount or EveryTime also runs while the tasks before it are not all there.
	EveryCount int
	EveryTime  time.Duration
	// Partial lets it go on without the tasks before it that have failed.
	Partial bool
}

// Repeats reports whether the step has an every.
func (s *Step) Repeats() bool { return s.EveryCount > 0 || s.EveryTime > 0 }

// An Input is the folders of an earlier step: one for {{STEP.out}}, and with List a file of them for {{STEP.list}}.
type Input struct {
	Step string
	List bool
}

// A Spread is an interval of numbers, which is covered evenly or, with Log, evenly by factors.
type Spread struct {
	Low, High float64
	Log       bool
}

// A Range is a span of whole numbers with both ends included.
type Range struct{ First, Last int64 }

// Watch says when a growing glob is complete.
type Watch struct {
	// Settle is how long a file must keep its size to count as written.
	Settle time.Duration
	// Idle ends the watch after this long with no new file; zero never does.
	Idle time.Duration
}

// Collect gathers the tasks' outputs in one flat folder.
type Collect struct {
	// Dir is absolute, or empty for "collected" in the output folder.
	Dir string
	// SkipExisting leaves out tasks whose outputs are in Dir already.
	SkipExisting bool
}

// AutoGPUs asks for one GPU on a worker that has some, and none elsewhere.
const AutoGPUs = -1

// Resources is what each task needs.
type Resources struct {
	GPUs int
	// GPUMemory is in bytes per GPU; zero means a GPU alone, unless AutoMemory or PerGPU is set.
	GPUMemory int64
	CPUs      int
	// AlsoCPUs lets tasks with AutoGPUs use CPU slots beside a worker's GPUs.
	AlsoCPUs bool
	// Memory is host memory in bytes; zero means that none is set aside.
	Memory int64 `cbor:",omitempty"`
	// Pin gives each task CPUs cores of its own.
	Pin bool `cbor:",omitempty"`
	// AutoMemory has drover measure the GPU memory, and share cards for as long as that is faster.
	AutoMemory bool `cbor:",omitempty"`
	// PerGPU, unless zero, is the most tasks of the run on one card. With neither GPUMemory nor AutoMemory, each
	// task gets that part of a card.
	PerGPU int `cbor:",omitempty"`
}

// Progress says how to read a task's progress.
type Progress struct {
	// Format is a format's name; empty means auto.
	Format  string
	Pattern string
	// File is a template for a file to read in place of the task's output.
	File string
}

// Plot names a number in a task's output that the window draws.
type Plot struct {
	// Pattern is a regular expression with a group named "value".
	Pattern string
	Label   string
}

// A Metric names a number in a task's output or in one of its files.
type Metric struct {
	Name string
	// Pattern is a regular expression with a group named "value".
	Pattern string
	// File is a template for the file to read, or empty for the task's output.
	File string
}

// Tune says how a run's settings are compared.
type Tune struct {
	Metric string
	// Maximize is set if higher is better.
	Maximize bool
	// Over is the key of [tasks] over which a setting's mean is taken, or empty.
	Over      string
	StopEarly bool
}

// Checkpoint says how a task is asked to save its state, when drover wants its place back.
type Checkpoint struct {
	// Signal is a name without SIG, as in "TERM".
	Signal string
	// Wait is how long saving may take.
	Wait time.Duration
	// Files holds templates for paths or patterns, relative to the task's folder. Empty means all of that folder.
	Files []string
	// Continue lets a task that the task timeout ends go on in a new attempt, while it makes progress.
	Continue bool
	// Atomic says that the program can go on from its files at whatever moment it is killed.
	Atomic bool `cbor:",omitempty"`
}

// A Strategy is a way to share tasks among devices.
type Strategy string

// The strategies.
const (
	Dynamic   Strategy = "dynamic"
	Even      Strategy = "even"
	Weighted  Strategy = "weighted"
	Strongest Strategy = "strongest"
)

// Strategies lists all strategies, the default first.
func Strategies() []Strategy { return []Strategy{Dynamic, Even, Weighted, Strongest} }

// A Merge combines one file of every task into one.
type Merge struct {
	// Op is sum, min, max, mean or concat.
	Op    string
	File  string
	Carry []string
	// Half sends floats between hosts in half precision.
	Half bool
	// Discard deletes the tasks' copies once the merged file stands.
	Discard bool
	// BringBack fetches them from workers that do not share the output folder.
	BringBack bool
}

// A Place holds what is known of a task only once it has been placed.
type Place struct {
	Index, Count int
	// Out is the task's folder; for the final step, the run's output folder.
	Out string
	// GPUs is the number of GPUs that the task was given.
	GPUs int
	// FirstGPU is the number of the task's first GPU among the visible ones. In a
	// gang, the GPUs of lower ranks on the same host come before it.
	FirstGPU int
	// Block is the task's part of [Job.Split].
	Block Range
	// Inputs has a path for each of [Step.Inputs]. It is a pointer so that places can be compared.
	Inputs *[]string
}

// A Task is a job's templates filled in.
type Task struct {
	// Argv is ready to execute: a shell and its script, or the user's list.
	Argv []string
	// Dir is the absolute folder to start in.
	Dir string
	// Env holds PWD and the run file's variables as NAME=VALUE.
	Env   []string
	Stdin string
	// Outputs and ProgressFile are absolute.
	Outputs      []string
	ProgressFile string
	// Patterns, unless it is empty, has an entry for each of Outputs: the glob
	// pattern for an output with wildcards, and "" for any other.
	Patterns []string
	// MetricFiles has an entry for each of [Job.Metrics]: an absolute path, or "" for the task's output.
	MetricFiles []string
	// CheckpointFiles holds glob patterns for [Checkpoint.Files], relative to the task's folder.
	CheckpointFiles []string
}
