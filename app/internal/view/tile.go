package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// silentAfter is how long a task may print nothing before its tile says so.
const silentAfter api.Seconds = 120

// Name is "GPU 0" or "CPU 0".
func (t *Tile) Name() string {
	if t.GPU == nil {
		return "CPU " + strconv.Itoa(t.Slot)
	}
	return "GPU " + strconv.Itoa(t.GPU.Index)
}

// Due returns the attempt that is nearest to a timeout, if one is near.
func (t *Tile) Due() (due *api.Attempt) {
	for _, a := range t.Attempts {
		if a.Deadline != nil && (due == nil || a.Deadline.Left < due.Deadline.Left) {
			due = a
		}
	}
	return due
}

// Deadline says which timeout is about to end an attempt, and when.
func Deadline(d *api.Deadline) string {
	if d.Timeout == timeouts.Stall {
		return "silent: will be ended in " + Countdown(d.Left)
	}
	return "time limit in " + Countdown(d.Left)
}

// Flag is the thing about the tile that most needs a look, or nothing.
func (t *Tile) Flag() string {
	switch due := t.Due(); {
	case t.GPU != nil && t.GPU.Problem != "":
		return t.GPU.Problem
	case due != nil:
		return Deadline(due.Deadline)
	case t.Worker.State == api.WorkerAway:
		return "no contact with its worker"
	case t.Idle > 0:
		return "holds a task, idle for " + Countdown(api.SecondsOf(t.Idle))
	}
	for _, a := range t.Attempts {
		if a.Warning != "" {
			return a.Warning
		}
		if a.State == api.Running && a.Silent >= silentAfter {
			return Join("silent for "+Countdown(a.Silent), a.LastLines)
		}
	}
	return ""
}

// Vacancy says why a tile holds no task.
func (t *Tile) Vacancy() string {
	switch {
	case t.GPU != nil && t.GPU.Problem != "":
		return "set aside"
	case t.GPU != nil && t.GPU.Off:
		return "switched off"
	case t.Worker.State != api.WorkerReady:
		return string(t.Worker.State)
	case t.GPU != nil && len(t.GPU.Others) > 0:
		return "in use by " + process(t.Others()[0])
	}
	return "free"
}

// Brief is the word or two for which a small tile has room.
func (t *Tile) Brief() string {
	switch due := t.Due(); {
	case due != nil:
		return Countdown(due.Deadline.Left)
	case t.Idle > 0:
		return "idle"
	case len(t.Attempts) == 1:
		return Standing(t.Attempts[0].State, t.Attempts[0].Progress)
	case len(t.Attempts) > 1:
		return Count(len(t.Attempts), "task")
	}
	vacancy, _, _ := strings.Cut(t.Vacancy(), " by ")
	return vacancy
}

// Company names who else is working on a GPU that runs tasks, if anyone is.
func (t *Tile) Company() string {
	if t.GPU == nil || !t.GPU.HeldByOthers || len(t.GPU.Others) == 0 || len(t.Attempts) == 0 {
		return ""
	}
	return "with " + process(t.Others()[0])
}

// Subtitle is shown beside a GPU's name: its other users, or else its model.
func (t *Tile) Subtitle() string {
	if t.GPU != nil && t.GPU.Off && len(t.Attempts) > 0 {
		return "off once this ends"
	}
	return cmp.Or(t.Company(), Model(t.GPU))
}

func process(p api.Process) string {
	if p.User == "" {
		return p.Name
	}
	return p.User + " (" + p.Name + ")"
}

// Memory returns the shares of a GPU's memory that drover's tasks and that
// others use. All use counts as others' where ours is unknown and no task runs.
func (t *Tile) Memory() (ours, others float64, known bool) {
	g := t.GPU
	if g == nil || g.MemoryTotal == nil || g.MemoryFree == nil || *g.MemoryTotal <= 0 {
		return 0, 0, false
	}
	total := float64(*g.MemoryTotal)
	used := max(0, total-float64(*g.MemoryFree+g.MemoryReserved))
	if g.MemoryOurs != nil {
		ours = min(float64(*g.MemoryOurs), used)
	}
	return ours / total, (used - ours) / total, true
}

// MemoryUse is "6.1 of 24 GiB".
func MemoryUse(g *api.GPU) string {
	if g.MemoryTotal == nil || g.MemoryFree == nil {
		return "memory unknown"
	}
	const gib = 1 << 30
	used := max(*g.MemoryTotal-*g.MemoryFree-g.MemoryReserved, 0)
	return fmt.Sprintf("%.1f of %.0f GiB", float64(used)/gib, float64(*g.MemoryTotal)/gib)
}

// Utilization is "87%".
func Utilization(g *api.GPU) string {
	if g.Utilization == nil {
		return Unknown
	}
	return strconv.Itoa(*g.Utilization) + "%"
}

// Climate gives a GPU's temperature and power, as far as they are known.
func Climate(g *api.GPU) string {
	var heat, power string
	if g.Temperature != nil {
		heat = strconv.Itoa(*g.Temperature) + " °C"
	}
	if g.Power != nil {
		power = strconv.Itoa(int(*g.Power+0.5)) + " W"
	}
	return Join(heat, power)
}

// Model is a GPU's name without its maker's.
func Model(g *api.GPU) string {
	return strings.TrimPrefix(strings.TrimPrefix(g.Name, "NVIDIA "), "GeForce ")
}

// TaskName is "#3 temperature=300".
func TaskName(t api.Task) string {
	if t.Step != "" {
		return strings.TrimSpace(t.Name() + " " + t.Label)
	}
	return strings.TrimSpace("#" + t.Name() + " " + t.Label)
}

// Describe says all that is known of a tile, in several lines.
func (t *Tile) Describe() string {
	lines := []string{t.Worker.Host + " " + t.Name()}
	if g := t.GPU; g != nil {
		lines[0] = Join(lines[0], g.Name)
		lines = append(lines, Join(MemoryUse(g), "utilisation "+Utilization(g), Climate(g)))
		if g.MemoryOurs != nil && *g.MemoryOurs > 0 {
			lines = append(lines, "drover's tasks use "+units.FormatSize(*g.MemoryOurs))
		}
		for _, p := range t.Others() {
			lines = append(lines, Owner(p, time.Now()), "    "+CommandOf(p))
		}
	}
	for _, a := range t.Attempts {
		name := fmt.Sprintf("run %d, task %s", a.Run, TaskName(a.Task))
		lines = append(lines, Join(name, MainMetric(a), a.Phase, Percent(a.Progress), Left(a.TimeLeft)))
		if memory := HostMemory(a.Task); memory != "" {
			lines = append(lines, "    host memory "+memory)
		}
	}
	if len(t.Attempts) == 0 {
		lines = append(lines, t.Vacancy())
	}
	return strings.TrimSpace(strings.Join(append(lines, t.Flag()), "\n"))
}
