package worker

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/gpu"
	"drover/engine/units"
)

// A gpuTracker follows the worker's GPUs, and says which attempt uses what on them.
type gpuTracker struct {
	config  *Config
	log     *slog.Logger
	table   *table
	outbox  *outbox
	monitor *gpu.Monitor
	// known is closed after the first reading.
	known chan struct{}

	// The table's lock guards these, so that no reading names an attempt whose end has been reported.
	devices []gpu.Device
	reading *messages.GPUReading
	owners  owners
}

func trackGPUs(w *worker) *gpuTracker {
	t := &gpuTracker{config: &w.config, log: w.log, table: w.table, outbox: w.outbox, known: make(chan struct{})}
	// The local worker ignores its CUDA_VISIBLE_DEVICES, which is that of whichever command started it. The master
	// holds each run to the cards of the run's own submitter instead.
	var limit *string
	if w.config.Local == nil {
		limit = visible.In(os.Environ())
	}
	t.monitor = gpu.Watch(w.ctx, w.exe, limit, w.poller, t.update)
	return t
}

// update tells the worker's own processes on each card from the others, and has the reading sent.
func (t *gpuTracker) update(reading gpu.Reading) {
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	var running []*attempt
	for _, s := range t.table.slots {
		if a := s.queue[0]; a.supervisor != nil {
			running = append(running, a)
		}
	}
	owners := t.owners.find(reading.Devices, running)
	if reading.Note != "" && (t.reading == nil || reading.Note != t.reading.Note) {
		t.log.Info(reading.Note)
	}
	if t.reading == nil {
		defer close(t.known)
	}
	t.devices = reading.Devices
	t.reading = &messages.GPUReading{
		Note: reading.Note, Unsure: reading.Stale, Broken: reading.Broken, Cards: reading.Cards, Driver: reading.Driver,
		Slots: cmp.Or(t.config.Slots, max(runtime.NumCPU(), len(t.devices))),
	}
	for _, d := range reading.Devices {
		t.reading.GPUs = append(t.reading.GPUs, describeGPU(d, owners))
	}
	t.outbox.addReading(t.reading)
}

func describeGPU(d gpu.Device, owners map[gpuProcess]*attempt) messages.GPU {
	g := messages.GPU{
		Exclusive: d.Exclusive, Broken: d.Problem != "", MIG: d.MIG, Fault: d.Fault.Reason, FaultSerial: d.Fault.Serial,
		GPU: api.GPU{
			Index: d.Index, UUID: d.UUID, Name: d.Name, Problem: d.Problem,
			MemoryTotal: d.MemoryTotal, MemoryFree: d.MemoryFree, MemoryReserved: d.MemoryReserved,
			Utilization: d.Utilization, Temperature: d.Temperature, Power: d.Power,
		},
	}
	var ours int64
	known := d.MemoryFree != nil
	for _, p := range d.Processes {
		a := owners[gpuProcess{d.UUID, p.PID}]
		if a == nil {
			name := cmp.Or(p.Name, fmt.Sprint("process ", p.PID))
			g.Others = append(g.Others, api.Process{
				PID: p.PID, Name: name, User: p.User, Memory: p.Memory, Command: p.Command, Since: p.Since,
			})
			continue
		}
		a.usedGPU = true
		use := messages.Use{ID: a.ID, PID: p.PID}
		if p.Memory != nil {
			use.Memory = *p.Memory
		}
		g.Uses = append(g.Uses, use)
		ours += use.Memory
		known = known && p.Memory != nil
	}
	if known {
		g.MemoryOurs = &ours
	}
	return g
}

// lacksMemory reads the GPUs once more, just before an attempt starts. If the memory that the master counted on is not
// free, it returns the reason.
func (t *gpuTracker) lacksMemory(a *attempt) string {
	t.monitor.Now(a.ctx)
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	for _, g := range t.reading.GPUs {
		if !slices.Contains(a.GPUs, g.UUID) || g.MemoryFree == nil {
			continue
		}
		free := *g.MemoryFree
		for _, s := range t.table.slots {
			// Memory is promised in the order of the slots' numbers, so a later slot counts only once it has started.
			other := s.queue[0]
			if !slices.Contains(other.GPUs, g.UUID) || other.Slot >= a.Slot && !other.hasStarted() {
				continue
			}
			pending := other.Memory
			if other.ID.Run == a.ID.Run {
				pending = min(pending, a.Memory) // the master may have measured less since
			}
			for _, use := range g.Uses {
				if use.ID == other.ID {
					pending -= use.Memory
				}
			}
			free -= max(pending, 0)
		}
		if free < a.Memory {
			return fmt.Sprintf("needs %s; GPU %d had only %s free just before the start",
				units.FormatSize(a.Memory), g.Index, units.FormatSize(max(free, 0)))
		}
	}
	return ""
}

// brokenAmong names the first of the given GPUs that is unusable, or has had a fault since the given time.
func brokenAmong(reading gpu.Reading, uuids []string, started time.Time) string {
	for _, d := range reading.Devices {
		problem := d.Problem
		if d.Fault.Seen.After(started) {
			problem = d.Fault.Reason
		}
		if problem != "" && slices.Contains(uuids, d.UUID) {
			return fmt.Sprintf("GPU %d was set aside: %s", d.Index, problem)
		}
	}
	return ""
}

// visibleDevices is the value of CUDA_VISIBLE_DEVICES for those GPUs.
func (t *gpuTracker) visibleDevices(uuids []string) (string, error) {
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	ids := make([]string, len(uuids))
	for i, uuid := range uuids {
		at := slices.IndexFunc(t.devices, func(d gpu.Device) bool { return d.UUID == uuid })
		if at < 0 {
			return "", fmt.Errorf("%s is no longer among the GPUs of %s", uuid, t.config.Name)
		}
		ids[i] = t.devices[at].ID
	}
	return strings.Join(ids, ","), nil
}
