package wire

// MergeUp is what a worker says about merging.
type MergeUp struct{}

// MergeDown is what the master orders about merging.
type MergeDown struct{}
