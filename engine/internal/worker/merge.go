package worker

import "drover/engine/internal/wire"

// merges is the worker's part in merging.
type merges struct{}

func (w *worker) openMerges()  {}
func (w *worker) closeMerges() {}

// inspect checks the merge inputs of an attempt that has succeeded.
func (w *worker) inspect(*attempt, site, *wire.End) {}

// obeyMerge must not wait. It is called without the lock.
func (w *worker) obeyMerge(*wire.MergeDown) {}

// mergeNews returns what the master has yet to hear. The caller holds the lock.
func (w *worker) mergeNews(bool) *wire.MergeUp { return nil }

// holdsResults is called without the lock.
func (w *worker) holdsResults() bool { return false }
