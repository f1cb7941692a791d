package view

import (
	"cmp"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// A Worker is a copy of what is known of a worker.
type Worker struct {
	record.Worker
	Connected, Leaving, DriverPending bool
	Note                              string
	Running                           int
	Heard, Leaves                     time.Time
	GPUs                              []api.GPU
	// HostCards is what an entry of CUDA_VISIBLE_DEVICES can name on its host.
	HostCards []visible.Card
	Limits    []messages.MemoryLimit
}

// Describe shows a worker to a client. Of the local worker's GPUs, the client sees only those that its own
// CUDA_VISIBLE_DEVICES allows, if it has one.
func (w Worker) Describe(allows *string) api.Worker {
	d := api.Worker{
		ID: w.ID, Name: w.Hello.Name, Host: w.Hello.Host, State: w.state(), Note: cmp.Or(w.Aside, w.Note),
		Local: w.Hello.Local, PID: w.Hello.PID, Profile: w.Profile, Launch: w.Hello.Launch, Slots: w.Hello.Slots,
		Running: w.Running, Heartbeat: w.Heard, GPUs: append([]api.GPU{}, w.GPUs...), DriverPending: w.DriverPending,
		Leaves: w.Leaves,
	}
	for i, l := range w.Limits {
		if i == 0 {
			d.MemoryTotal, d.MemoryFree = l.Total, new(l.Total)
		}
		d.MemoryTotal, *d.MemoryFree = min(d.MemoryTotal, l.Total), min(*d.MemoryFree, max(l.Free, 0))
	}
	if allows != nil && d.Local && len(d.GPUs) > 0 {
		allowed := visible.Select(*allows, w.HostCards)
		d.GPUs = slices.DeleteFunc(d.GPUs, func(g api.GPU) bool { return !slices.Contains(allowed, g.UUID) })
		if len(d.GPUs) == 0 {
			d.Note = visible.NoneNote(*allows)
		}
	}
	return d
}

func (w Worker) state() api.WorkerState {
	switch {
	case w.Gone:
		return api.WorkerLost
	case !w.Connected:
		return api.WorkerAway
	case w.Aside != "":
		return api.WorkerSetAside
	case w.Drained || w.Leaving:
		return api.WorkerDraining
	}
	return api.WorkerReady
}
