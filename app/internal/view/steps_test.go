package view

import (
	"context"
	"testing"
	"time"

	"drover/engine/api"
)

func TestALineChangesOnlyItsOwnNumber(t *testing.T) {
	c := api.Cutoff{Keep: "1 < a < 60 or b > 60", Metrics: map[string]string{"a": "a", "fit.ns/day": "ns_day"}}
	c.Limits = []api.Limit{{Metric: "a", Value: 1, From: 0, To: 1}, {Metric: "a", Upper: true, Value: 60, From: 8, To: 10}}
	for want, line := range map[string]Line{
		"1 < a < 7 or b > 60":                    Lines(c, "a")[1].Moved(123.5).Moved(7),
		"-0.5 < a < 60 or b > 60":                Lines(c, "a")[0].Moved(-0.5),
		"(1 < a < 60 or b > 60) and ns_day > 25": NewLine(c, "fit.ns/day", false, 3).Moved(25),
	} {
		if line.Keep != want {
			t.Errorf("got %q, want %q", line.Keep, want)
		}
	}
}

// byStep lists tasks as a master does that has each step's in the right order.
type byStep []api.Task

func (all byStep) Tasks(_ context.Context, q api.TaskQuery) (api.TaskPage, error) {
	tasks := Filter(all, func(t api.Task) bool { return q.Step == "" || t.Step == q.Step })
	return api.TaskPage{Total: len(tasks), Tasks: tasks}, nil
}

func TestTheTimelineTakesEachStepByItself(t *testing.T) {
	var tasks byStep
	for step, took := range map[string][]api.Seconds{"quick": {1, 1, 1, 1, 5}, "slow": {50, 50, 50}} {
		for _, seconds := range took {
			tasks = append(tasks, api.Task{Step: step, State: api.Succeeded, Started: time.Now(), Elapsed: seconds})
		}
		tasks = append(tasks, api.Task{Step: step, State: api.Waiting})
	}
	line, err := LoadTimeline(t.Context(), tasks, 1, api.RunStep{Name: "quick"}, api.RunStep{Name: "slow"})
	stragglers := Filter(line.Longest, func(s Span) bool { return s.Straggler })
	if err != nil || len(line.Longest) != 8 || len(stragglers) != 1 || stragglers[0].Task.Elapsed != 5 {
		t.Errorf("%d spans, stragglers %+v, %v", len(line.Longest), stragglers, err)
	}
}
