package placement

import (
	"cmp"
	"slices"

	"drover/engine/runfile"
)

// Speeds are what is known of how fast a run's tasks go.
type Speeds struct {
	// Rates holds weight per second by device model.
	Rates map[string]float64
	// Relative is set when the rates only compare the devices, and give no times.
	Relative bool
	// Moving holds the seconds per weight that files travel, by host.
	Moving map[string]float64
}

// Known reports whether the speeds give times, and not only a comparison.
func (s Speeds) Known() bool { return len(s.Rates) > 0 && !s.Relative }

// Of returns a model's speed. A model with no measurement gets the best known speed, so that it receives a task and can
// be measured.
func (s Speeds) Of(model string) float64 {
	speed := s.Rates[model]
	if speed == 0 {
		for _, rate := range s.Rates {
			speed = max(speed, rate)
		}
	}
	return cmp.Or(speed, 1)
}

// A Device is what a strategy gives a share of the work to: a GPU, a worker's CPUs, or all GPUs of a worker if each
// task takes several.
type Device struct {
	Key, Host string
	// Lanes is how many tasks it runs at once, each at Speed.
	Lanes int
	Speed float64

	memory int64
}

// DeviceKey names the device of a task with those GPUs.
func DeviceKey(worker string, uuids []string) string {
	if len(uuids) == 1 {
		return worker + "/" + uuids[0]
	}
	return worker
}

// Devices lists where the queue's tasks can run, now or when others have ended.
func (q *Queue) Devices() (devices []Device) {
	for _, w := range q.Workers {
		slots := q.slotsOn(w)
		gpus := q.freeOnceDrained(w, Task{})
		if n := q.gpusOn(w); n == 1 {
			// If there are too few CPU slots, they are divided among the GPUs.
			each := max(slots/max(len(gpus), 1), 1)
			for _, g := range gpus[:min(len(gpus), slots)] {
				lanes := min(q.lanesOn(g), each)
				key := DeviceKey(w.ID, []string{g.UUID})
				devices = append(devices, Device{key, w.Host, lanes, q.Speeds.Of(g.Model), g.Total})
				slots -= lanes
			}
		} else if lanes := q.seatsOnceDrained(w); n > 1 && lanes > 0 {
			devices = append(devices, Device{w.ID, w.Host, lanes, q.Speeds.Of(gpus[0].Model), gpus[0].Total})
		}
		if q.onCPUs(w) && slots > 0 {
			devices = append(devices, Device{w.ID, w.Host, slots, q.Speeds.Of(w.CPU), 0})
		}
	}
	return devices
}

// strongest keeps each host's fastest device; among equals, the largest.
func strongest(devices []Device) (best []Device) {
	at := map[string]int{}
	for _, d := range devices {
		if i, seen := at[d.Host]; !seen {
			at[d.Host] = len(best)
			best = append(best, d)
		} else if cmp.Or(cmp.Compare(d.Speed, best[i].Speed), cmp.Compare(d.memory, best[i].memory)) > 0 {
			best[i] = d
		}
	}
	return best
}

// shares returns the part of the work that each device should get.
func shares(strategy runfile.Strategy, devices []Device, speeds Speeds) []float64 {
	parts, hosts := make([]float64, len(devices)), map[string]float64{}
	for _, d := range devices {
		hosts[d.Host] += d.Speed * float64(d.Lanes)
	}
	var sum float64
	for i, d := range devices {
		parts[i] = float64(d.Lanes)
		if strategy != runfile.Even {
			// A host's share depends on the time for computing and for moving files. Its devices divide that share by
			// speed.
			host := 1 / (1/hosts[d.Host] + speeds.Moving[d.Host])
			parts[i] *= host * d.Speed / hosts[d.Host]
		}
		sum += parts[i]
	}
	for i := range parts {
		parts[i] /= sum
	}
	return parts
}

// Cut divides a range into the tasks of a divisible job.
func Cut(items runfile.Range, strategy runfile.Strategy, devices []Device, speeds Speeds) (blocks []runfile.Range) {
	if strategy == runfile.Strongest {
		devices = strongest(devices)
	}
	var parts []float64
	for i, share := range shares(strategy, devices, speeds) {
		parts = append(parts, slices.Repeat([]float64{share / float64(devices[i].Lanes)}, devices[i].Lanes)...)
	}
	if strategy != runfile.Even && strategy != runfile.Weighted {
		parts = tapering(len(parts))
	}
	size, first, sum := float64(items.Last-items.First)+1, items.First, 0.0
	for i, part := range parts {
		sum += part
		last := min(items.First+int64(sum*size+0.5)-1, items.Last)
		if i == len(parts)-1 {
			last = items.Last
		}
		if last >= first {
			blocks = append(blocks, runfile.Range{First: first, Last: last})
			first = last + 1
		}
	}
	return blocks
}

// tapering returns parts that begin large, so that there are few starts, and end small, so that all lanes finish
// together whatever their speeds turn out to be.
func tapering(lanes int) (parts []float64) {
	for _, round := range []float64{4, 4, 3, 2, 1.5, 1, 0.5} {
		parts = append(parts, slices.Repeat([]float64{round / 16 / float64(lanes)}, lanes)...)
	}
	return parts
}
