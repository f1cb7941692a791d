package messages

// A HostReading is the state of a worker's host memory and cores. It comes when it has changed noticeably.
type HostReading struct {
	Limits []MemoryLimit
	// Uses lists the running attempts that have been measured.
	Uses []MemoryUse `cbor:",omitempty"`
	// Cores counts the cores that the worker may use, and Pinned those of them that other workers have pinned.
	Cores  int
	Pinned int `cbor:",omitempty"`
}

// A MemoryLimit is a bound on the host memory of a worker's tasks.
type MemoryLimit struct {
	// Name is for users. Workers on one host share the limits with the same Key, unless that is empty.
	Name, Key string
	// Free is what tasks may still take, and is below zero in a shortage.
	Total, Free int64
}

// Matters reports whether so much memory is a share of the limit that is worth a task's end.
func (l MemoryLimit) Matters(bytes int64) bool { return bytes > l.Total/100 }

// A MemoryUse is the host memory of an attempt's processes.
type MemoryUse struct {
	ID        AttemptID
	Now, Peak int64
}

// A Shortage says how the lack of host memory has ended an attempt.
type Shortage uint8

// The shortages.
const (
	// GaveWay means that the worker has ended the attempt, to leave its memory to older ones.
	GaveWay Shortage = iota + 1
	// KilledAlone and KilledBeside mean that the kernel has killed it. With KilledBeside, other tasks held memory.
	KilledAlone
	KilledBeside
)
