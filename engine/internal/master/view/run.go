// Package view builds what clients read: summaries, tasks, reports, workers and timeouts, and the words that explain
// them. It is given copies and imports no part of the scheduler, so reading cannot change anything.
package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/failure"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// A Run is a copy of a run at one moment. It is cheap to make and safe to read from any
// goroutine, so a pass over a million tasks does not hold up the master's loop.
type Run struct {
	// Run has no Order if the tasks must be read from the run's archive.
	*record.Run
	Summary api.Run
	// StepViews holds its steps, if it has any. Whole is set in those.
	StepViews []*Run
	Whole     *Run

	now     time.Time
	running map[int]api.Task
	// why is the reason that most tasks wait for, and special holds the reasons of tasks with needs of their own.
	why         string
	special     map[int]string
	memoryRetry time.Duration
}

// NewRun describes a run with these attempts under way. wait is nil if no task waits.
func NewRun(run *record.Run, summary api.Run, now time.Time, attempts []Attempt, wait *Wait) *Run {
	v := &Run{Run: run, Summary: summary, now: now, running: map[int]api.Task{}, special: map[int]string{}}
	for _, a := range attempts {
		// A gang is shown by its rank 0, or by another member once that has ended.
		if _, shown := v.running[a.Task]; shown && a.Task != a.Progress.ID.Index {
			continue
		}
		t := a.describe().Task
		if run.Order.Job.GangSize > 0 {
			t.Worker = run.PlaceOf(run.Tasks.Get(a.Task)).Name
			v.addMembers(&t)
		}
		v.running[a.Task] = t
	}
	if wait != nil {
		v.explain(*wait)
	}
	return v
}

func (v *Run) explain(wait Wait) {
	v.why, v.memoryRetry = wait.Reason(), wait.MemoryRetry
	q := wait.Queue
	if q == nil {
		return
	}
	for i, t := range slices.Backward(q.Tasks) {
		if t.Special() && len(q.Workers) > 0 {
			v.special[t.Index] = q.Explain(t)
		} else if i > 0 && q.Tasks[i-1].Special() {
			v.why = q.Explain(t)
		}
	}
}

// State is where one task stands.
func (v *Run) State(index int) api.State {
	if t, running := v.running[index]; running {
		return t.State
	}
	row := v.Tasks.Get(index)
	switch state := row.Status.State(); {
	case state.Ended():
		return state
	case row.Held || v.Pause != 0:
		return api.Paused
	}
	return api.Waiting
}

// Task describes one task.
func (v *Run) Task(index int) api.Task {
	if t, running := v.running[index]; running {
		return t
	}
	row := v.Tasks.Get(index)
	t := describeTask(v.Order, index, row, v.PlaceOf(row))
	t.State = v.State(index)
	v.addMembers(&t)
	switch {
	case row.Status == record.Active:
		t.Attempts--
		t.Reason = "is in line on " + t.Worker
	case t.State == api.Paused:
		t.Reason = cmp.Or(v.Reason, "it is paused")
	case t.State == api.Waiting:
		t.Reason = cmp.Or(v.awaited(index), v.whyWaiting(index, row.Troubles()))
	}
	return t
}

func (v *Run) whyWaiting(index int, trouble record.Trouble) string {
	if trouble.Until == 0 || trouble.Room > 0 {
		why := cmp.Or(v.special[index], v.why)
		if trouble.Reason != "" {
			why += "; its last attempt: " + trouble.Reason
		}
		return why
	}
	left := time.UnixMilli(trouble.Until).Sub(v.now)
	switch {
	case !trouble.ForMemory:
		return fmt.Sprintf("%s; it is due in %s", trouble.Reason, units.Approx(max(left, 0)))
	case v.memoryRetry == timeouts.Off:
		return trouble.Reason + "; it is due when GPU memory frees"
	}
	due := units.Approx(max(left+v.memoryRetry, 0))
	return fmt.Sprintf("%s; it is due in %s (memory_retry), or when GPU memory frees", trouble.Reason, due)
}

// addMembers says where the members of a task with gang = N are.
func (v *Run) addMembers(t *api.Task) {
	first := v.Tasks.Get(t.Index)
	if v.Order.Job.GangSize == 0 || first.Place == 0 {
		return
	}
	t.GPUs = []int{}
	for index := range v.Layout().Rows(t.Index) {
		p := v.PlaceOf(v.Tasks.Get(index))
		t.Members = append(t.Members, api.Member{Rank: len(t.Members), Worker: p.Name, GPUs: append([]int{}, p.GPUs...)})
		if p.Worker == v.PlaceOf(first).Worker {
			t.GPUs = append(t.GPUs, p.GPUs...)
		}
	}
	slices.Sort(t.GPUs)
}

func describeTask(order *record.Order, index int, row record.Task, p record.Place) api.Task {
	trouble := row.Troubles()
	t := api.Task{
		Index: index, State: row.Status.State(), Attempts: int(row.Attempts), Worker: p.Name, GPUs: p.GPUs, Device: p.Model,
		Reason: trouble.Reason, Timeout: trouble.Timeout, Warning: trouble.Warning, LastLines: trouble.LastLines,
		Cause: trouble.Cause, Advice: failure.Advice(trouble.Cause),
		Elapsed: api.Seconds(math.Round(float64(row.Took)*1e4) / 1e4), PeakGPUMemory: int64(row.Peak) << 20,
		PeakMemory: int64(row.PeakMemory) << 20,
	}
	if t.GPUs == nil {
		t.GPUs = []int{}
	}
	if strings.HasPrefix(t.Device, record.CPUModel+" ") {
		t.Device = record.CPUModel
	}
	if row.Exited {
		t.ExitCode = new(int(row.Code))
	}
	if row.Started != 0 {
		t.Started = time.UnixMilli(row.Started)
	}
	if row.Status == record.Succeeded {
		t.Progress = new(1.0)
	}
	job := order.JobOf(row)
	if job.Step != nil {
		t.Step = job.Step.Name
	}
	t.Revision, t.Values, t.Metrics = order.RevisionOf(row), job.Placeholders(index), numbers(row.Metrics())
	t.Retired = row.Retired
	if order.Blocks != nil {
		b := order.Blocks[index]
		t.Values["first"], t.Values["last"] = strconv.FormatInt(b.First, 10), strconv.FormatInt(b.Last, 10)
		t.Block, t.Label = &[2]int64{b.First, b.Last}, fmt.Sprintf("%d..%d", b.First, b.Last)
	} else {
		t.Label = job.Label(index)
	}
	return t
}
