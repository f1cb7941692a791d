package record

// A Share is what has been found out about how many of a run's tasks should share a card of one model.
type Share struct {
	// Best is the number of tasks per card, and Peak the most memory that a recent task has used.
	Best int
	Peak int64
	// Gains holds the card's speed with 2 tasks over that with 1, with 3 over that with 2, and so on.
	// It is replaced, never changed.
	Gains []float64 `cbor:",omitempty"`
	// Rough is set if one of the gains rests on too few tasks.
	Rough bool `cbor:",omitempty"`
	// Limit says why Best is no higher. It is zero while that is still being found out.
	Limit ShareLimit `cbor:",omitempty"`
	// Ceiling, unless zero, is the most that may share a card since an OOM.
	Ceiling int `cbor:",omitempty"`
}

// A ShareLimit keeps one more task from a card.
type ShareLimit uint8

// The limits.
const (
	LimitSpeed ShareLimit = iota + 1
	LimitMemory
	LimitOOM
	LimitPerGPU
	LimitCPUs
	LimitMaxRunning
	// LimitCard is a card that admits one process, or does not report its memory.
	LimitCard
	// LimitHost is host memory, or cores to pin.
	LimitHost
)

// GPUUse adds up the time and energy of a run's cards.
type GPUUse struct {
	// Metered is the part of Seconds in which the card reported its power, and Joules is the energy in that part.
	Seconds, Metered, Joules float64
}

// Add returns the sum.
func (u GPUUse) Add(other GPUUse) GPUUse {
	return GPUUse{u.Seconds + other.Seconds, u.Metered + other.Metered, u.Joules + other.Joules}
}
