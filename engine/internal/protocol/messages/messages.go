// Package messages holds the messages between the master and its workers. Every message about a task names its attempt,
// so one that comes late or twice is harmless. A field may be added without a new [Protocol]; any other change needs
// one.
package messages

import (
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/poll"
	"drover/engine/timeouts"
)

// Protocol is the version of these messages.
const Protocol = 2

// Revision counts the additions to the protocol that a worker must not ignore. A worker of an earlier revision finishes
// its tasks, but gets no run that needs those additions. Revision 1 added strict and gang = N;
// revision 2 metrics, checkpoints, revised runs and steps; and revision 3 host memory and cores.
const Revision = 3

// A worker has two connections, so that bulk data never holds up a heartbeat.
const (
	PurposeControl = "control"
	PurposeBulk    = "bulk"
)

// Up is a batch from a worker. Any batch is a heartbeat. The first one of a connection holds Hello, and every end that
// has not been acknowledged.
type Up struct {
	Hello    *Hello       `cbor:",omitempty"`
	GPUs     *GPUReading  `cbor:",omitempty"`
	Host     *HostReading `cbor:",omitempty"`
	Progress []Progress   `cbor:",omitempty"`
	Ends     []End        `cbor:",omitempty"`
	// Polls counts the polls since the last batch.
	Polls poll.Counters
	// SparePort is a free TCP port on which a gang can meet.
	SparePort int `cbor:",omitempty"`
	// Leaving says that the worker takes no more tasks. It stays until it is told to leave, so that it can hand over
	// its results.
	Leaving bool     `cbor:",omitempty"`
	Merge   *MergeUp `cbor:",omitempty"`
	// Beat marks a heartbeat that the master must answer. Its bytes are padding: a restarted master can send a QUIC
	// stateless reset only in reply to a packet of some size.
	Beat []byte `cbor:",omitempty"`
}

// Down is a batch from the master. Its fields take effect in their order here.
type Down struct {
	Welcome *Welcome    `cbor:",omitempty"`
	Policy  *Policy     `cbor:",omitempty"`
	Runs    []Run       `cbor:",omitempty"`
	Acks    []AttemptID `cbor:",omitempty"`
	Gangs   []Gang      `cbor:",omitempty"`
	Starts  []Start     `cbor:",omitempty"`
	Signals []Signal    `cbor:",omitempty"`
	Merge   *MergeDown  `cbor:",omitempty"`
	// Forget lists runs that have ended.
	Forget []api.RunID `cbor:",omitempty"`
	// Leave, if set, tells the worker to end its tasks and exit, and gives the reason.
	Leave string `cbor:",omitempty"`
}

// Welcome is the master's first message on a connection.
type Welcome struct {
	// MeshSecret is the secret with which this master's workers authenticate each other.
	MeshSecret string
	// Revive asks the local worker to start a new master should this one die.
	Revive bool
}

// Hello says who a worker is and what it holds.
type Hello struct {
	Name string
	// Host is the host id: workers that share one share GPUs and scratch space.
	Host string
	// Machine is the host's own name, and CPU its processor's model.
	Machine, CPU string
	PID, Slots   int
	Revision     int `cbor:",omitempty"`
	Local        bool
	// Launch is the id of the launch that started it, if one did.
	Launch string
	// Addrs are where other workers reach it.
	Addrs []string
	// TimeLeft is how much longer it can run tasks; zero means no limit.
	TimeLeft time.Duration
	// Held lists the worker's attempts. Those of one slot are in the order in which they run.
	Held []Held
}

// Held is an attempt that a worker has not yet ended.
type Held struct {
	ID                 AttemptID
	Started, Suspended bool
	Elapsed, Silent    time.Duration
}

// Policy is what the master's settings mean for one worker.
type Policy struct {
	// Timeouts holds, for each timeout, the longest value among the runs that the worker serves.
	Timeouts  timeouts.Values
	Heartbeat time.Duration
	Polls     poll.Policy
	// WatchMemory asks for prompt readings, since tasks wait for GPU memory.
	WatchMemory bool
}

// A GPUReading is the state of all of a worker's GPUs.
type GPUReading struct {
	GPUs []GPU
	// Note says why there are no GPUs, or no fresh readings.
	Note string
	// Unsure means that the driver does not answer, so there may be more GPUs than are listed.
	Unsure bool
	// Broken means that the driver has refused to start.
	Broken bool `cbor:",omitempty"`
	// Cards are all that the worker can open, whatever its CUDA_VISIBLE_DEVICES.
	Cards []visible.Card `cbor:",omitempty"`
	// Slots replaces [Hello.Slots], which is too low if the driver had not yet listed the GPUs.
	Slots int `cbor:",omitempty"`
	// Driver is the version of the NVIDIA driver.
	Driver string `cbor:",omitempty"`
}

// A GPU is one card's readings. Others lists the processes that do not belong to the worker's tasks.
type GPU struct {
	api.GPU
	// Exclusive is set when the card admits only one process.
	Exclusive bool
	// Broken is set if the card's Problem also ends the tasks that run on it.
	Broken bool
	Uses   []Use
	MIG    bool `cbor:",omitempty"`
	// Fault is its latest hardware fault. FaultSerial counts the worker's faults from 1.
	Fault       string `cbor:",omitempty"`
	FaultSerial int    `cbor:",omitempty"`
}

// A Use is an attempt's process on a GPU.
type Use struct {
	ID     AttemptID
	PID    int
	Memory int64
}

// A Peer says how to reach a node. The zero Peer is the master.
type Peer struct {
	// ID is the worker's fingerprint.
	ID    string
	Addrs []string
}
