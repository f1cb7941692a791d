package wire

import (
	"time"

	"drover/engine/api"
	"drover/engine/internal/courier"
	"drover/engine/internal/mergeplan"
)

// MergeUp is what a worker says about merging. A report that is lost with its
// connection is asked for again after the next Hello.
type MergeUp struct {
	// Held comes with Hello: by run, the pieces that it has or is making.
	Held    map[int][]mergeplan.ID `cbor:",omitempty"`
	Reports []courier.Report       `cbor:",omitempty"`
	Times   []MergeTime            `cbor:",omitempty"`
}

// A MergeTime is how long a fold or a transfer took.
type MergeTime struct {
	Run   api.RunID
	Phase string
	Took  time.Duration
}

// MergeDown is what the master orders about merging, in this order.
type MergeDown struct {
	Drops  []MergeDrop     `cbor:",omitempty"`
	Orders []courier.Order `cbor:",omitempty"`
}

// A MergeDrop has a piece deleted, or given up.
type MergeDrop struct {
	Run api.RunID
	ID  mergeplan.ID
}
