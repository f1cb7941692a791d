package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/config/suggest"
	"drover/engine/internal/master/record"
)

// Sum adds up the counts of two steps.
func Sum(a, b api.Counts) api.Counts {
	return api.Counts{
		Total: a.Total + b.Total, Waiting: a.Waiting + b.Waiting, Running: a.Running + b.Running, Paused: a.Paused + b.Paused,
		Succeeded: a.Succeeded + b.Succeeded, Failed: a.Failed + b.Failed, Cancelled: a.Cancelled + b.Cancelled,
		Stopped: a.Stopped + b.Stopped, Rejected: a.Rejected + b.Rejected,
		Warned: a.Warned + b.Warned, Skipped: a.Skipped + b.Skipped,
	}
}

// A StepSummary describes a step as the run that it is scheduled as.
type StepSummary struct {
	Name string
	api.Run
	// Complete says that it has no more to do, although it stays live until the whole run ends.
	Complete bool
}

func (s StepSummary) describe() api.RunStep {
	step, c := api.RunStep{Name: s.Name, State: s.State, Counts: s.Counts, Reason: s.Reason}, s.Counts
	if !s.Complete && s.Ended.IsZero() {
		return step
	}
	step.State = api.Succeeded
	if c.Failed > 0 {
		step.State = api.Failed
	} else if c.Cancelled > 0 {
		step.State = api.Cancelled
	}
	if s.Complete {
		step.Reason = ""
	}
	return step
}

// WithSteps completes the summary of a run with those of its steps.
func WithSteps(run api.Run, steps []StepSummary) api.Run {
	run.Steps, run.Counts = new(api.RunSteps), api.Counts{}
	done, left, timed := 0.0, api.Seconds(0), true
	for _, s := range steps {
		*run.Steps, run.Counts = append(*run.Steps, s.describe()), Sum(run.Counts, s.Counts)
		run.Profile = cmp.Or(run.Profile, s.Profile)
		if s.Warning != "" && !strings.Contains(run.Warning, s.Warning) {
			run.Warning = strings.TrimPrefix(run.Warning+"; step "+s.Name+": "+s.Warning, "; ")
		}
		if s.SharingNote != "" {
			run.SharingNote = strings.TrimPrefix(run.SharingNote+". Step "+s.Name+", "+s.SharingNote, ". ")
		}
		run.Fill = strings.TrimSpace(run.Fill + " " + s.Fill)
		if s.Progress != nil {
			done += *s.Progress * float64(s.Counts.Total)
		}
		if s.TimeLeft != nil {
			left = max(left, *s.TimeLeft)
		}
		timed = timed && (s.TimeLeft != nil || s.Counts.Waiting <= 1)
	}
	if !run.Ended.IsZero() {
		return run
	}
	if done > 0 {
		run.Progress = new(done / float64(run.Counts.Total))
	}
	if timed && left > 0 {
		run.TimeLeft = &left
	}
	if run.State == api.Waiting {
		run.State, run.Reason = stateOfSteps(run)
	}
	return run
}

func stateOfSteps(run api.Run) (api.State, string) {
	first := func(test func(api.RunStep) bool) *api.RunStep {
		if at := slices.IndexFunc(run.Steps.All(), test); at >= 0 {
			return &run.Steps.All()[at]
		}
		return nil
	}
	if step := first(func(s api.RunStep) bool { return s.State == api.Paused }); step != nil {
		return api.Paused, "step " + step.Name + ": " + cmp.Or(step.Reason, "it is paused")
	}
	if first(func(s api.RunStep) bool { return s.State == api.Running }) != nil {
		return api.Running, ""
	}
	waits := func(s api.RunStep) bool { return s.Counts.Waiting > 0 && s.Reason != heldByEarlierSteps }
	if step := first(waits); step != nil {
		return api.Waiting, "step " + step.Name + " " + step.Reason
	}
	return api.Waiting, run.Reason
}

// NoStep is the error for a name that is none of a run's steps.
func NoStep(run record.RunRow, name string) error {
	var names []string
	for _, step := range run.Steps {
		names = append(names, step.Name)
	}
	return &api.UsageError{Message: fmt.Sprintf("run %d has no step %q%s", run.ID, name, suggest.Hint(name, names))}
}

// StepName is empty unless the run is a step.
func (v *Run) StepName() string {
	if v.Order == nil || v.Order.Job.Step == nil {
		return ""
	}
	return v.Order.Job.Step.Name
}

// Step returns the step with a name, or nil.
func (v *Run) Step(name string) *Run {
	if at := slices.IndexFunc(v.StepViews, func(step *Run) bool { return step.StepName() == name }); at >= 0 {
		return v.StepViews[at]
	}
	return nil
}

// WithTasks lists the runs that have the tasks: the steps, or else the run itself.
func (v *Run) WithTasks() []*Run {
	if len(v.StepViews) == 0 {
		return []*Run{v}
	}
	return v.StepViews
}

// Stored returns the records of the run and of its steps.
func (v *Run) Stored() []*record.Run {
	all := []*record.Run{v.Run}
	for _, step := range v.StepViews {
		all = append(all, step.Run)
	}
	return all
}

// awaited says for which earlier step a task waits, or returns "".
func (v *Run) awaited(index int) string {
	if v.Whole == nil {
		return ""
	}
	step := v.Order.Job.Step
	for _, name := range step.After {
		before := v.Whole.Step(name)
		switch {
		case !slices.Equal(before.Order.Job.Step.Per, step.Per):
			if v.why == heldByEarlierSteps {
				return "waits for step " + name
			}
		case !before.State(index).Ended():
			return "waits for " + api.TaskName(name, index)
		}
	}
	return ""
}

func (v *Run) pageOfSteps(q api.TaskQuery) api.TaskPage {
	if q.Items {
		return v.pageOfItems(q)
	}
	page, steps := api.TaskPage{Tasks: []api.Task{}}, slices.Clone(v.StepViews)
	if q.Descending {
		slices.Reverse(steps)
	}
	limit := min(cmp.Or(q.Limit, api.MaxPage), api.MaxPage)
	for _, step := range steps {
		if q.Step != "" && q.Step != step.StepName() {
			continue
		}
		own := q
		own.Offset, own.Limit = max(q.Offset-page.Total, 0), max(limit-len(page.Tasks), 1)
		part := step.Page(own)
		page.Total += part.Total
		page.Tasks = append(page.Tasks, part.Tasks[:min(len(part.Tasks), limit-len(page.Tasks))]...)
	}
	return page
}

// addStep adds a step's report to that of the whole run.
func addStep(r *api.Report, name string, step api.Report) {
	for _, script := range step.Code.Scripts {
		if script.Tasks != "" {
			script.Tasks = name + ":" + script.Tasks
		}
		r.Code.Scripts = append(r.Code.Scripts, script)
	}
	r.Code.Drivers = slices.Compact(slices.Sorted(slices.Values(append(r.Code.Drivers, step.Code.Drivers...))))
	r.Failures, r.Warnings = append(r.Failures, step.Failures...), append(r.Warnings, step.Warnings...)
	r.Sharing = append(r.Sharing, step.Sharing...)
	r.PeakGPUMemory = max(r.PeakGPUMemory, step.PeakGPUMemory)
	r.PeakMemory, r.CrowdedOut = max(r.PeakMemory, step.PeakMemory), r.CrowdedOut+step.CrowdedOut
	for phase, b := range step.Phases {
		a := r.Phases[phase]
		if a.Samples == 0 {
			r.Phases[phase] = b
		} else if n := a.Samples + b.Samples; b.Samples > 0 {
			mean := (a.Mean*api.Seconds(a.Samples) + b.Mean*api.Seconds(b.Samples)) / api.Seconds(n)
			r.Phases[phase] = api.Stopwatch{Samples: n, Min: min(a.Min, b.Min), Mean: mean, Max: max(a.Max, b.Max)}
		}
	}
}
