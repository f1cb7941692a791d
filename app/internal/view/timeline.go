package view

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"drover/engine/api"
)

const (
	// MaxSpans is how many tasks a timeline shows: those that started last.
	MaxSpans = 20_000
	// A straggler takes over stragglerFactor times the median of its step, and at least a second.
	stragglerFactor = 2
)

// A Timeline shows when each device ran which task.
type Timeline struct {
	Lanes []Lane
	// Length runs from the first start to the last end.
	Length api.Seconds
	// Longest holds the spans that took longest, the longest first.
	Longest []Span
	// Partial is set when earlier tasks were left out.
	Partial bool
}

// A Lane is a row of tasks that do not overlap. Tasks that shared a device take a lane each.
type Lane struct {
	Name  string
	Spans []Span
	// Busy is the share of the timeline that its spans cover.
	Busy float64
}

// A Span is a task's latest attempt.
type Span struct {
	Task      *api.Task
	From, To  api.Seconds
	Straggler bool
}

// LoadTimeline reads a run's tasks and lays them out.
func LoadTimeline(ctx context.Context, l TaskLister, run api.RunID, steps ...api.RunStep) (Timeline, error) {
	if len(steps) == 0 {
		steps = []api.RunStep{{}}
	}
	var tasks []api.Task
	partial := false
	for _, step := range steps {
		q, before := api.TaskQuery{Run: run, Step: step.Name, Order: api.ByStarted, Descending: true}, len(tasks)
		// A step's tasks that never started sort last, so the first of them ends its list.
		err := EachTask(ctx, l, q, func(t api.Task) bool {
			if !t.Started.IsZero() {
				tasks = append(tasks, t)
			}
			return !t.Started.IsZero() && len(tasks)-before <= MaxSpans
		})
		if err != nil {
			return Timeline{}, err
		}
		if len(tasks) > MaxSpans {
			slices.SortStableFunc(tasks, func(a, b api.Task) int { return b.Started.Compare(a.Started) })
			tasks, partial = tasks[:MaxSpans], true
		}
	}
	line := layOut(tasks)
	line.Partial = partial
	return line, nil
}

func layOut(tasks []api.Task) (line Timeline) {
	if len(tasks) == 0 {
		return line
	}
	slices.SortStableFunc(tasks, func(a, b api.Task) int { return a.Started.Compare(b.Started) })
	slow := map[string]api.Seconds{}
	devices := map[string][]Lane{}
	for i := range tasks {
		t := &tasks[i]
		if slow[t.Step] == 0 {
			slow[t.Step] = max(stragglerFactor*medianTime(tasks, t.Step), 1)
		}
		from := api.SecondsOf(t.Started.Sub(tasks[0].Started))
		span := Span{t, from, from + t.Elapsed, t.Elapsed > slow[t.Step]}
		line.Length = max(line.Length, span.To)
		line.Longest = append(line.Longest, span)
		for _, name := range deviceNames(*t) {
			devices[name] = place(devices[name], name, span)
		}
	}
	slices.SortStableFunc(line.Longest, func(a, b Span) int { return cmp.Compare(b.Task.Elapsed, a.Task.Elapsed) })
	for _, name := range slices.SortedFunc(maps.Keys(devices), Natural) {
		for _, lane := range devices[name] {
			lane.Busy = min(1, lane.Busy/max(float64(line.Length), 1e-9))
			line.Lanes = append(line.Lanes, lane)
		}
	}
	return line
}

// medianTime is the median time of a step's tasks that succeeded. It is infinite while there are too few of those.
func medianTime(tasks []api.Task, step string) api.Seconds {
	done := Filter(tasks, func(t api.Task) bool { return t.State == api.Succeeded && t.Step == step })
	if len(done) < 3 {
		return api.Seconds(math.Inf(1))
	}
	times := Map(done, func(t api.Task) api.Seconds { return t.Elapsed })
	slices.Sort(times)
	return times[len(times)/2]
}

func deviceNames(t api.Task) []string {
	if len(t.GPUs) == 0 {
		return []string{t.Worker + " CPU"}
	}
	return Map(t.GPUs, func(gpu int) string { return Place(api.Task{Worker: t.Worker, GPUs: []int{gpu}}) })
}

// place puts a span in the first lane that is free. Start and length come from
// two clocks, so a slight overlap is no reason for another lane.
func place(lanes []Lane, name string, s Span) []Lane {
	i := slices.IndexFunc(lanes, func(l Lane) bool {
		last := l.Spans[len(l.Spans)-1]
		return last.To-min(0.25, (last.To-last.From)/2) <= s.From
	})
	if i < 0 {
		i = len(lanes)
		lanes = append(lanes, Lane{Name: name})
	}
	lanes[i].Spans = append(lanes[i].Spans, s)
	lanes[i].Busy += float64(s.To - s.From)
	return lanes
}
