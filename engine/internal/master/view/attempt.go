package view

import (
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// An Attempt is a copy of an attempt that is under way.
type Attempt struct {
	// Progress is the latest that was reported, and always has the attempt's ID.
	Progress messages.Progress
	Order    *record.Order
	Row      record.Task
	Place    record.Place
	// Task is the index that users see, and Slot the number of its CPU slot.
	Task, Slot            int
	Started               time.Time
	Elapsed, Silent       time.Duration
	TaskLimit, StallLimit time.Duration
	TimeLeft              *api.Seconds
	Peak                  int64
	OnHost                messages.MemoryUse
	// Shelved says that it is suspended because its card is faster without it.
	Suspended, Shelved bool
}

const (
	// warnAt is the part of a timeout after which an attempt shows its deadline.
	warnAt = 0.8
	// silentAfter is how long a task may print nothing before that is pointed out.
	silentAfter = time.Minute
)

func (a Attempt) describe() api.Attempt {
	p := a.Progress
	d := api.Attempt{
		Task: describeTask(a.Order, a.Task, a.Row, a.Place), Run: messages.WholeRun(p.ID.Run),
		WorkerID: a.Place.Worker, UUIDs: a.Place.UUIDs, Slot: a.Slot, Silent: api.SecondsOf(max(a.Silent, 0)),
	}
	d.Started, d.Elapsed, d.TimeLeft = a.Started, api.SecondsOf(max(a.Elapsed, 0)), a.TimeLeft
	d.Progress, d.Phase, d.LastLines = p.Fraction, p.Phase, p.LastLine
	d.Metrics, d.MainMetric = numbers(p.Metrics), mainMetric(a.Order.Job, namesOf(p.Metrics))
	d.PeakGPUMemory, d.Advice = a.Peak, a.advice()
	d.Memory, d.PeakMemory = a.OnHost.Now, a.OnHost.Peak
	d.ExitCode, d.Cause = nil, "" // the row has those of the attempt before
	if _, reported := d.Metrics[d.MainMetric]; !reported {
		d.MainMetric = ""
	}
	if a.Suspended {
		d.State = api.Paused
	}
	if a.Row.Troubles().Stop != 0 {
		return d
	}
	d.Reason, d.Timeout = "", ""
	if a.Silent >= silentAfter {
		d.Reason = "silent for " + units.Approx(a.Silent)
		if p.LastLine != "" {
			d.Reason += ", since: " + p.LastLine
		}
	}
	if a.Shelved {
		d.State, d.Reason = api.Waiting, `suspended while its GPU runs fewer tasks (gpu_memory = "auto")`
	}
	d.Deadline = a.Deadline()
	return d
}

// Deadline returns the timeout that is in sight, or nil.
func (a Attempt) Deadline() *api.Deadline {
	// An estimate is trusted once the task has run for a while, or for a good part of its limit.
	const settled = 30 * time.Second
	expected := a.Elapsed
	if a.TimeLeft != nil && a.Elapsed >= min(settled, a.TaskLimit/10) {
		expected += a.TimeLeft.Duration()
	}
	var d *api.Deadline
	if c := a.Order.Job.Checkpoint; c == nil || !c.Continue {
		d = nearer(nil, timeouts.Task, a.Elapsed, expected, a.TaskLimit)
	}
	return nearer(d, timeouts.Stall, a.Silent, 0, a.StallLimit)
}

// nearer returns a timeout's deadline if that is in sight and comes before the other deadline.
func nearer(other *api.Deadline, name timeouts.Name, used, expected, limit time.Duration) *api.Deadline {
	left, inSight := api.SecondsOf(max(limit-used, 0)), expected > limit || used.Seconds() >= warnAt*limit.Seconds()
	if limit == timeouts.Off || !inSight || other != nil && other.Left <= left {
		return other
	}
	enough := 2 * limit
	if expected > limit {
		enough = max(enough, roomyLimit(expected*2/3))
	}
	return &api.Deadline{Timeout: name, Limit: api.SecondsOf(limit), Left: left, Enough: api.SecondsOf(enough)}
}

// advice says how to get a bar, for an attempt that shows no progress at all.
func (a Attempt) advice() string {
	switch {
	case a.Progress.Fraction != nil || a.Progress.Phase != "":
		return ""
	case a.Order.Job.Terminal:
		return `For a bar, print lines like "drover: progress 21/50", or give a pattern under [progress].`
	}
	return `For a bar, set terminal = true if the program draws one only on a terminal, as Rich does, ` +
		`or print lines like "drover: progress 21/50".`
}

// Attempts describes what runs on one worker. The members of a task that hold GPUs
// there are shown as one attempt with all of those GPUs.
func Attempts(onWorker []Attempt) (all []api.Attempt) {
	for _, a := range onWorker {
		d, at := a.describe(), -1
		if a.Order.Job.GangSize > 1 && len(d.UUIDs) > 0 {
			at = slices.IndexFunc(all, func(other api.Attempt) bool { return other.Run == d.Run && other.Name() == d.Name() })
		}
		if at < 0 {
			all = append(all, d)
			continue
		}
		all[at].UUIDs, all[at].GPUs = slices.Concat(all[at].UUIDs, d.UUIDs), slices.Concat(all[at].GPUs, d.GPUs)
		slices.Sort(all[at].GPUs)
		all[at].Memory, all[at].PeakMemory = max(all[at].Memory, d.Memory), max(all[at].PeakMemory, d.PeakMemory)
	}
	return all
}
