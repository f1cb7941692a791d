package core

import (
	"time"

	"drover/engine/api"
	"drover/engine/internal/ledger"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A Demand is one run's call for a profile's workers.
type Demand struct {
	Run     api.RunID
	Profile string
	Needs   runfile.Resources
	// Waiting counts the tasks that could start now, and Running those under way.
	Waiting, Running int
	// Launch is the run's launch timeout.
	Launch time.Duration
}

// Demands lists the live runs that name a profile.
func (c *Core) Demands() (demands []Demand) {
	for _, r := range c.live {
		if r.Profile == "" {
			continue
		}
		d := Demand{Run: r.ID, Profile: r.Profile, Needs: r.job().Resources, Running: len(r.slots), Launch: c.limit(r, timeouts.Launch)}
		if c.wantsRoom(r) {
			d.Waiting = r.Tasks.Count(ledger.Waiting) - r.Tasks.Held()
			if split := r.job().Split; r.uncut() {
				d.Waiting = int(min(split.Last-split.First+1, runfile.MaxTasks))
			}
			d.Waiting = max(d.Waiting, 1)
		}
		demands = append(demands, d)
	}
	return demands
}

// Launched says how long a worker took from its start to its joining. The local
// worker's profile is "".
func (c *Core) Launched(profile string, took time.Duration) {
	for _, r := range c.live {
		if r.Profile == profile {
			r.time(phaseLaunch, took)
			c.closeCall(r, timeouts.Launch, took)
		}
	}
}

// LaunchFailed says that a profile will start no more workers. Its runs fail,
// unless they have one already.
func (c *Core) LaunchFailed(profile, reason string) {
	for _, w := range c.workers {
		if w.Profile == profile && !w.Gone && !w.leaving && w.Aside == "" {
			c.Notify(reason)
			return
		}
	}
	for _, r := range c.live {
		if r.Profile == profile && c.wantsRoom(r) {
			c.Fail(r.ID, reason)
		}
	}
}

// Fail ends a run for a cause outside its tasks.
func (c *Core) Fail(id api.RunID, reason string) {
	if r := c.findLive(id); r != nil {
		c.abandon(r, api.Failed, reason)
	}
}
