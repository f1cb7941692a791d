package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

// Page answers a query about the run's tasks.
func (v *Run) Page(q api.TaskQuery) api.TaskPage {
	if len(v.StepViews) > 0 {
		return v.pageOfSteps(q)
	}
	total, at := v.TaskCount(), func(i int) int { return i }
	if q.State != "" || q.Text != "" || q.Order != api.ByIndex {
		selected := v.selectTasks(q)
		total, at = len(selected), func(i int) int { return int(selected[i].index) }
	}
	page := api.TaskPage{Total: total, Tasks: []api.Task{}}
	first := max(q.Offset, 0)
	for i := first; i < total && i-first < min(cmp.Or(q.Limit, api.MaxPage), api.MaxPage); i++ {
		if q.Descending {
			page.Tasks = append(page.Tasks, v.Task(at(total-1-i)))
		} else {
			page.Tasks = append(page.Tasks, v.Task(at(i)))
		}
	}
	return page
}

type ranked struct {
	key   float64
	index int32
}

func (v *Run) selectTasks(q api.TaskQuery) (selected []ranked) {
	text, key := strings.ToLower(q.Text), v.sortKey(q.Order)
	for index := range v.TaskCount() {
		if q.State != "" && v.State(index) != q.State {
			continue
		}
		if text != "" {
			t := v.Task(index)
			words := t.Label + "\n" + t.Worker + "\n" + t.Reason
			if t.Warning != "" {
				words += "\nwarning: " + withoutOwnFolder(index, t.Warning) + "\n" + t.Warning
			}
			if t.State == api.Failed {
				words += "\n" + causeOf(index, t.Reason, t.Cause, t.LastLines).names()
			}
			if !strings.Contains(strings.ToLower(words), text) {
				continue
			}
		}
		selected = append(selected, ranked{key(index, v.Tasks.Get(index)), int32(index)})
	}
	slices.SortFunc(selected, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.index, b.index))
	})
	return selected
}

func (v *Run) sortKey(order api.TaskOrder) func(int, record.Task) float64 {
	// The states that need the user's attention come first.
	states := []api.State{
		api.Failed, api.Running, api.Paused, api.Waiting, api.Cancelled, api.Stopped, api.Rejected, api.Succeeded,
	}
	names := make([]string, len(v.Places))
	for i, p := range v.Places {
		names[i] = p.Name
	}
	slices.Sort(names)
	return func(index int, row record.Task) float64 {
		t, running := v.running[index]
		switch {
		case order == api.ByState:
			return float64(slices.Index(states, v.State(index)))
		case order == api.ByWorker && row.Place != 0:
			rank, _ := slices.BinarySearch(names, v.PlaceOf(row).Name)
			return float64(rank + 1)
		case order == api.ByAttempts:
			return float64(row.Attempts)
		case order == api.ByProgress && t.Progress != nil:
			return *t.Progress
		case order == api.ByProgress && row.Status == record.Succeeded:
			return 1
		case order == api.ByElapsed && running:
			return float64(t.Elapsed)
		case order == api.ByElapsed:
			return float64(row.Took)
		case order == api.ByStarted && running:
			return float64(cmp.Or(t.Started, v.now).UnixMilli())
		case order == api.ByStarted:
			return float64(row.Started)
		}
		return 0
	}
}

// Report sums the run up.
func (v *Run) Report() api.Report {
	job := v.Order.Job
	r := api.Report{
		Run: v.Summary, Strategy: cmp.Or(job.Strategy, runfile.Dynamic), PeakGPUMemory: v.Peak, Merge: v.Merged,
		Failures: v.failures(), Warnings: v.warnings(), RunFile: job.Text, Dir: job.Dir, Plot: job.Plot,
		PeakMemory: v.PeakMemory, CrowdedOut: v.CrowdedOut,
		Phases: map[string]api.Stopwatch{
			record.PhaseQueue: {}, record.PhaseLaunch: {}, record.PhaseRun: {}, record.PhaseTransfer: {}, record.PhaseMerge: {},
		},
	}
	maps.Copy(r.Phases, v.Phases)
	r.Steering, r.Revisions, r.Code = v.steering(), v.revisions(), v.code()
	r.Sharing = v.sharing()
	r.GPUHours, r.EnergyKWh = v.gpuUse()
	for _, step := range v.StepViews {
		addStep(&r, step.StepName(), step.Report())
	}
	if v.Predicted > 0 {
		r.Predicted = new(api.Seconds(v.Predicted))
	}
	if !v.Started.IsZero() {
		r.Actual = api.SecondsOf(max(cmp.Or(v.Ended, v.now).Sub(v.Started), 0))
	}
	return r
}
