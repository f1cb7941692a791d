package view

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// Longer is the value that Extend and "raise and retry" give a timeout.
func Longer(limit api.Seconds) time.Duration { return 2 * limit.Duration() }

// TimeoutWords returns what users call a timeout, and a sentence on what it does.
func TimeoutWords(name timeouts.Name) (title, help string) {
	switch name {
	case timeouts.Task:
		return "Time limit for each task", "A task that runs for longer is ended."
	case timeouts.Stall:
		return "Time limit for silence", "A task with no output for this long is ended."
	case timeouts.KillGrace:
		return "Time to save before a forced stop", "A program that is told to stop has this long to end by itself."
	case timeouts.MemoryRetry:
		return "Wait after running out of GPU memory", "The task is tried again after this long, at the latest."
	case timeouts.Launch:
		return "Time for a worker to start", "A worker that has not joined by then has failed."
	case timeouts.WorkerLost:
		return "Time until a silent worker is lost", "Its tasks then run again elsewhere."
	case timeouts.JobWait:
		return "Time an idle worker stays", "It then ends, and frees its machine or cluster job."
	case timeouts.Result:
		return "Time until a stuck copy starts again", "Results are then sent on, by another route if need be."
	case timeouts.Reconnect:
		return "Time a worker goes on when cut off", "A worker that cannot reach drover for this long ends its tasks."
	}
	return string(name), ""
}

// LimitName is a timeout's title for use inside a sentence.
func LimitName(name timeouts.Name) string {
	title, _ := TimeoutWords(name)
	return strings.ToLower(title[:1]) + title[1:]
}

// Origin says where the value in force was set.
func Origin(layer timeouts.Layer) string {
	switch layer {
	case timeouts.LayerSettings:
		return "all panels"
	case timeouts.LayerPanel:
		return "the panel"
	case timeouts.LayerRun:
		return "the run's file"
	case timeouts.LayerLive:
		return "this run"
	}
	return string(layer)
}

// Suggestion is a higher limit for a timeout that past runs came close to, or zero. It is never a lower one, nor a
// limit where there is none: that runs were quick so far does not show that they will stay so.
func Suggestion(t api.Timeout) time.Duration {
	if t.Closest == nil || t.Value == 0 || t.Closest.Suggested <= t.Value {
		return 0
	}
	return t.Closest.Suggested.Duration()
}

// CloseCall says how near past runs came to a timeout: "longest silence 4m10s of 5m".
func CloseCall(t api.Timeout) string {
	c := t.Closest
	if c == nil {
		return ""
	}
	what := "longest wait"
	switch t.Name {
	case timeouts.Task:
		what = "longest task"
	case timeouts.Stall, timeouts.WorkerLost:
		what = "longest silence"
	}
	text := what + " " + Time(c.Used)
	if c.Limit > 0 {
		text += " of " + Time(c.Limit)
	}
	return text
}

// Overrides names the live runs that have a value of their own, or is empty.
func Overrides(t api.Timeout) string {
	if len(t.OverriddenBy) == 0 {
		return ""
	}
	runs := Map(t.OverriddenBy, func(id api.RunID) string { return fmt.Sprintf("#%d", id) })
	return "overridden by run " + strings.Join(runs, ", ")
}

// OwnLayer is the layer that a change in the scope writes to.
func OwnLayer(s api.Scope) timeouts.Layer {
	switch {
	case s.Run != 0:
		return timeouts.LayerLive
	case s.Panel != "":
		return timeouts.LayerPanel
	}
	return timeouts.LayerSettings
}

// A Client reaches a master, and can change its runs.
type Client interface {
	api.Client
	api.Tuner
}

// Raise doubles one of a run's timeouts for the tasks of some steps, or more to reach least, and returns the last new
// value. A step that has a value of its own keeps it to itself: as the run's, it could end the other steps' tasks.
func Raise(
	ctx context.Context, c Client, run api.RunID, name timeouts.Name, least time.Duration, steps ...string,
) (time.Duration, error) {
	all, err := c.Timeouts(ctx, api.Scope{Run: run})
	shared, known := Find(all, func(t api.Timeout) bool { return t.Name == name })
	if !known {
		return 0, err
	}
	report, err := c.Report(ctx, run)
	_, present := Changeable(report)
	var raised time.Duration
	for i := 0; i < len(steps) && err == nil; i++ {
		key := "step." + steps[i] + ".timeouts." + string(name)
		if own, notOwn := name.ParseValue(present[key]); notOwn == nil && shared.Layer != timeouts.LayerLive {
			raised = max(least, Longer(api.SecondsOf(own)))
			_, err = c.Change(ctx, api.Change{Run: run, Set: []string{key + "=" + units.FormatDuration(raised)}})
		} else {
			raised = max(least, Longer(shared.Value))
			_, err = c.SetTimeouts(ctx, api.TimeoutChange{Scope: api.Scope{Run: run}, Set: timeouts.Values{name: raised}})
		}
	}
	return raised, err
}

// RaiseAndRetry doubles one of a run's timeouts, retries the tasks that timed out, and returns the new value.
func RaiseAndRetry(ctx context.Context, c Client, run api.RunID, name timeouts.Name) (time.Duration, error) {
	ended := map[string][]int{}
	err := EachTask(ctx, c, api.TaskQuery{Run: run, State: api.Failed}, func(t api.Task) bool {
		if t.Timeout == name {
			ended[t.Step] = append(ended[t.Step], t.Index)
		}
		return true
	})
	if err != nil {
		return 0, err
	}
	if len(ended) == 0 {
		return 0, fmt.Errorf("no task of run %d is left that the %s timeout ended", run, name)
	}
	steps := slices.Sorted(maps.Keys(ended))
	raised, err := Raise(ctx, c, run, name, 0, steps...)
	for i := 0; i < len(steps) && err == nil; i++ {
		_, err = c.Control(ctx, api.Control{Run: run, Action: api.Retry, Step: steps[i], Tasks: ended[steps[i]]})
	}
	return raised, err
}
