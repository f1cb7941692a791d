package master

import "drover/engine/internal/core"

// merges is the master's part in merging.
type merges struct{}

// openMerges is called before the loop starts, and closeMerges after it has stopped.
func (m *Master) openMerges()  {}
func (m *Master) closeMerges() {}

// performMerge is called on the loop for the effects of merging.
func (m *Master) performMerge(core.Effect) {}
