package master

import "drover/engine/internal/core"

// merges is the master's part in merging.
type merges struct{}

// openMerges is called before the loop starts, and closeMerges after it has stopped.
func (m *Master) openMerges()  {}
func (m *Master) closeMerges() {}

// runErrands is called on the loop, in order, once the batch is in the journal.
func (m *Master) runErrands([]core.Errand) {}
