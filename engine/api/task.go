package api

import (
	"strconv"
	"strings"
	"time"

	"drover/engine/timeouts"
)

// A Task is one command of a run, with its latest attempt.
type Task struct {
	Index    int   `json:"index"`
	State    State `json:"state"`
	Attempts int   `json:"attempts"`
	// ExitCode is null until an attempt has exited, and 128 + N after signal N.
	ExitCode *int `json:"exit_code"`
	// Reason says why the task waits or failed.
	Reason   string   `json:"reason"`
	Worker   string   `json:"worker"`
	GPUs     []int    `json:"gpus"`
	Progress *float64 `json:"progress"`
	// Label shows the values that set this task apart.
	Label string `json:"label"`
	// Device is the GPU's model, or "CPU".
	Device string `json:"device,omitempty"`
	// Block holds the first and last item of a divisible job's task.
	Block    *[2]int64 `json:"block,omitempty"`
	Phase    string    `json:"phase,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Elapsed  Seconds   `json:"elapsed"`
	TimeLeft *Seconds  `json:"time_left,omitempty"`
	// Timeout names the timeout that ended the task, if one did.
	Timeout       timeouts.Name `json:"timeout,omitempty"`
	PeakGPUMemory int64         `json:"peak_gpu_memory,omitempty"`
	Warning       string        `json:"warning,omitempty"`
	// Memory is the host memory of a running task's processes, and PeakMemory the most that they have had. Each is left
	// out until it has been measured.
	Memory     int64 `json:"memory,omitempty"`
	PeakMemory int64 `json:"peak_memory,omitempty"`
	// LastLines is the end of a failed task's output, or the last line of a
	// running one's.
	LastLines string `json:"last_lines,omitempty"`
	// Cause is the line of a failed task's output that says why.
	Cause string `json:"cause,omitempty"`
	// Advice says what to do about the cause, or how to give a running task a bar.
	Advice string `json:"advice,omitempty"`
	// Members says, with gang = N, where each rank runs. Worker and GPUs are then
	// rank 0's worker and the task's cards there.
	Members []Member `json:"members,omitempty"`
	// Values holds its placeholders: the keys of [tasks], a table's as KEY.COLUMN, and those of [values].
	Values map[string]string `json:"values"`
	// Metrics holds the latest value of each number that it has reported.
	Metrics map[string]Number `json:"metrics"`
	// Revision is that of the run's settings with which it ran, or will run.
	Revision int `json:"revision,omitempty"`
	// Retired says that a redo has set it aside, since its values are no longer in the run file.
	Retired bool `json:"retired,omitempty"`
	// Step is set in a run with steps, where Index counts within the step.
	Step string `json:"step,omitempty"`
	// Way is set for an item, and holds its task in each step.
	Way []Stage `json:"way,omitempty"`
}

// A Stage is an item's task in one step.
type Stage struct {
	Step  string `json:"step"`
	Index int    `json:"index"`
	State State  `json:"state"`
	// Slice says that the task is one of several for the item, which a later step merges.
	Slice bool `json:"slice,omitempty"`
}

// Name is how users name the task: "3", or "ctf:3" in a step.
func (t Task) Name() string { return TaskName(t.Step, t.Index) }

// Dir is the path of the task's folder inside the output folder.
func (t Task) Dir() string { return StepTaskDir(t.Step, t.Index) }

// LogDir is like the function [LogDir], and also right for a task of a step.
func (t Task) LogDir(rank int) string {
	return t.Dir() + strings.TrimPrefix(LogDir(t.Index, rank), TaskDir(t.Index))
}

// TaskName is like [Task.Name].
func TaskName(step string, index int) string {
	if step == "" {
		return strconv.Itoa(index)
	}
	return step + ":" + strconv.Itoa(index)
}

// A Member is one process of a task with gang = N.
type Member struct {
	Rank   int    `json:"rank"`
	Worker string `json:"worker"`
	GPUs   []int  `json:"gpus"`
}

// An Attempt is a task while it runs, or with gang = N its part on one worker or CPU slot.
type Attempt struct {
	Task
	Run      RunID
	WorkerID string
	// UUIDs names the GPUs that it holds. With none, it runs in CPU slot Slot.
	UUIDs []string
	Slot  int
	// Silent is the time since its last output or progress.
	Silent Seconds
	// Deadline is set once the attempt has used 80% of its task or stall timeout, or is not expected to end within
	// its task timeout.
	Deadline *Deadline
	// MainMetric names the one of its Metrics to show, if it has any.
	MainMetric string
}

// A Deadline is a timeout that is about to end an attempt.
type Deadline struct {
	Timeout     timeouts.Name
	Limit, Left Seconds
	// Enough is a limit that should do.
	Enough Seconds
}

// A TaskOrder is a column to sort tasks by.
type TaskOrder string

// The orders. Ties go by index.
const (
	ByIndex    TaskOrder = ""
	ByState    TaskOrder = "state"
	ByWorker   TaskOrder = "worker"
	ByAttempts TaskOrder = "attempts"
	ByProgress TaskOrder = "progress"
	ByElapsed  TaskOrder = "elapsed"
	ByStarted  TaskOrder = "started"
)

// MaxPage is the most tasks that one query returns.
const MaxPage = 10_000

// A TaskQuery selects a page of a run's tasks.
type TaskQuery struct {
	Run RunID
	// State, if set, keeps the tasks in that state.
	State State
	// Text, if set, must occur in a task's label, worker or reason.
	Text       string
	Order      TaskOrder
	Descending bool
	// Limit zero means [MaxPage].
	Offset, Limit int
	// In a run with steps, the tasks come step by step. Step, if set, keeps those of one.
	Step string
	// Items asks for a row for each item of a run with steps. It has the metrics of all the item's tasks, and the
	// state, reason and place of the first that has not succeeded, or else of the last. With Step, Offset is a task of
	// that step, and the page starts at the first item that the task works on.
	Items bool
}

// A TaskPage is part of the tasks that a query selects.
type TaskPage struct {
	// Total counts all that match.
	Total int
	Tasks []Task
}
