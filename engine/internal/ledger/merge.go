package ledger

// Merge is the stored state of a run's merge.
type Merge struct{}

// A MergeChange changes it.
type MergeChange struct{}

// Apply replays a change.
func (m *Merge) Apply(MergeChange) {}

// Clone returns a copy that later changes leave as it is.
func (m *Merge) Clone() Merge { return *m }

// Whole returns the change that rebuilds the merge, or nil for none.
func (m *Merge) Whole() *MergeChange { return nil }
