package core

import (
	"drover/engine/internal/wire"
)

// merging is a live run's merge.
type merging struct{}

// openMerge is called when a run becomes live: submitted, restored or retried.
func (c *Core) openMerge(*run) {}

// mergeTask is called when a task's success is accepted.
func (c *Core) mergeTask(*run, int) {}

// stepMerge is called for every live run in each Flush, and reports whether
// nothing is left to merge. over says that no task waits or runs.
func (c *Core) stepMerge(_ *run, _ bool) (done bool) { return true }

// closeMerge is called when a run ends.
func (c *Core) closeMerge(*run) {}

// mergeHeard is called for every batch from a worker, after its ends.
func (c *Core) mergeHeard(*worker, *wire.Up) {}

// mergeLost is called when a worker is lost or has left.
func (c *Core) mergeLost(*worker) {}

// holdsResults reports whether a worker holds or awaits a result.
func (c *Core) holdsResults(*worker) bool { return false }
