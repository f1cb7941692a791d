package scheduler

import (
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// Settings come from the user's files and the master's environment. The scheduler never changes them.
type Settings struct {
	Timeouts, Environment timeouts.Values
	Panels                map[string]timeouts.Values
	Polls                 poll.Policy
	FanIn                 int
	GPUsOff               []string
	WaitForOthers         bool
}

// Timeouts works out the limits from their layers, and keeps the workers' policies in step with them.
type Timeouts struct {
	s *Scheduler
	// memoryWanted is set while tasks may be waiting for GPU memory. Workers then read their GPUs more often.
	memoryWanted bool
}

// stack returns the layers of a panel, and of a run if one is given.
func (t *Timeouts) stack(panel string, r *run) timeouts.Stack {
	settings := &t.s.settings
	stack := timeouts.Stack{Settings: settings.Timeouts, Environment: settings.Environment, Panel: settings.Panels[panel]}
	if r != nil {
		stack.Environment, stack.Run, stack.Live = r.Environment, r.Own, r.Live
	}
	return stack
}

// longest returns the longest value of each timeout among some runs. For no runs, it returns the settings.
func (t *Timeouts) longest(runs []*run) timeouts.Values {
	if len(runs) == 0 {
		return t.stack("", nil).Values()
	}
	values := t.stack(runs[0].Panel, runs[0]).Values()
	for _, r := range runs[1:] {
		for name, d := range values {
			values[name] = timeouts.Longest(d, r.limit(name))
		}
	}
	return values
}

// OfAll returns a timeout for what the master does for all live runs at once.
func (t *Timeouts) OfAll(name timeouts.Name) time.Duration { return t.longest(t.s.Runs.live)[name] }

// Of returns one of a run's timeouts, which is off for a run that has ended.
func (t *Timeouts) Of(id api.RunID, name timeouts.Name) time.Duration {
	if r := t.s.Runs.findLive(id); r != nil {
		return r.limit(name)
	}
	return timeouts.Off
}

// Set changes a run's own timeouts. A run that has ended keeps them for a retry.
func (t *Timeouts) Set(change api.TimeoutChange) error {
	r, err := t.s.Runs.find(change.Run)
	if err != nil {
		return err
	}
	for _, member := range append(r.steps(), r) {
		member.Live = Changed(member.Live, change)
		member.record()
	}
	t.s.stale.policies = true
	t.s.out.edits++
	return nil
}

// Changed returns a copy of a layer of timeouts with a change made.
func Changed(layer timeouts.Values, change api.TimeoutChange) timeouts.Values {
	values := timeouts.Values{}
	maps.Copy(values, layer)
	maps.Copy(values, change.Set)
	for _, name := range change.Unset {
		delete(values, name)
	}
	return values
}

// WouldEnd counts the running tasks that a change would end at once, or before the user could undo it.
func (t *Timeouts) WouldEnd(change api.TimeoutChange) (count int) {
	const moment = 5 * time.Second
	for _, r := range t.s.Runs.live {
		now := t.stack(r.Panel, r)
		then := now
		switch {
		case change.Run == r.number():
			then.Live = Changed(now.Live, change)
		case change.Run == 0 && change.Panel == r.Panel:
			then.Panel = Changed(now.Panel, change)
		case change.Run == 0 && change.Panel == "":
			then.Settings = Changed(now.Settings, change)
		}
		ends := func(name timeouts.Name, used time.Duration) bool {
			before, _ := now.Resolve(name)
			after, _ := then.Resolve(name)
			return timeouts.Longest(before, after) != after && timeouts.Expired(used+moment, after)
		}
		tasks := map[int]bool{}
		for _, s := range r.slots {
			a := s.queue[0]
			lost := !s.worker.connected() && ends(timeouts.WorkerLost, s.worker.silence())
			if a.stopped == 0 && (ends(timeouts.Task, a.elapsed) || ends(timeouts.Stall, a.silent) || lost) {
				tasks[r.Layout().Task(a.id.Index)] = true
			}
		}
		count += len(tasks)
	}
	return count
}

const longestBeat, shortestBeat = 3 * time.Second, 50 * time.Millisecond

func (t *Timeouts) sendPolicies() {
	for _, w := range t.s.Fleet.workers {
		t.sendPolicy(w)
	}
}

// sendPolicy works out a worker's timeouts and heartbeat, and sends them if they have changed.
func (t *Timeouts) sendPolicy(w *worker) {
	runs := slices.DeleteFunc(slices.Clone(t.s.Runs.live), func(r *run) bool { return !w.mayServe(r) })
	var limits []time.Duration
	for _, r := range runs {
		limits = append(limits, r.limit(timeouts.Stall))
	}
	if len(runs) == 0 {
		runs = slices.Collect(maps.Values(w.served))
	}
	p := messages.Policy{Timeouts: t.longest(runs), Polls: t.s.settings.Polls, WatchMemory: t.memoryWanted}
	p.Heartbeat = longestBeat
	for _, limit := range append(limits, p.Timeouts[timeouts.WorkerLost]) {
		if limit != timeouts.Off {
			p.Heartbeat = min(p.Heartbeat, max(limit/5, shortestBeat))
		}
	}
	old := w.policy
	same := p.Heartbeat == old.Heartbeat && p.Polls == old.Polls && p.WatchMemory == old.WatchMemory
	if same && maps.Equal(p.Timeouts, old.Timeouts) {
		return
	}
	if p.Heartbeat < old.Heartbeat {
		w.excused = max(w.excused, t.s.clock.now+old.Heartbeat)
	}
	w.policy, w.down().Policy = p, &p
}

// watchMemory is given the runs that have tasks to place.
func (t *Timeouts) watchMemory(placing []*run) {
	wanted := slices.ContainsFunc(placing, func(r *run) bool { return r.job().Resources.GPUs != 0 }) ||
		slices.ContainsFunc(t.s.Runs.live, func(r *run) bool { return len(r.delays.starved) > 0 })
	if wanted != t.memoryWanted {
		t.memoryWanted = wanted
		t.s.stale.policies = true
	}
}
