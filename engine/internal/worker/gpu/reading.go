// Package gpu reports the GPUs that a worker may use. A faulty driver can hang or kill its caller, so NVML is read in a
// child process with a deadline. A value that a GPU does not report is nil, never zero.
package gpu

import (
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drover/engine/internal/config/visible"
	"drover/engine/internal/worker/proc"
)

// A Reading is the state of the visible GPUs at one moment. It is never changed once made.
type Reading struct {
	Devices []Device
	// Note says why there are no GPUs, or what is wrong with the driver.
	Note string
	// Stale is set while the driver does not answer. Devices then holds the devices last seen, of which only the total
	// memory is known. There may be more devices.
	Stale bool
	// Broken is set, with Stale, when the driver refuses to start.
	Broken bool
	// Cards are all that this process can open, whatever its CUDA_VISIBLE_DEVICES.
	Cards []visible.Card
	// Driver is the driver's version, if known.
	Driver string
}

// A Device is a card, or a MIG instance of one.
type Device struct {
	// Index is the card's number in nvidia-smi. Its MIG instances share it.
	Index int
	UUID  string
	// ID selects the device in CUDA_VISIBLE_DEVICES, under PCI_BUS_ID order.
	ID   string
	Name string

	// Memory is in bytes, Utilization in percent, Temperature in degrees Celsius and Power in watts.
	MemoryTotal, MemoryFree *int64
	// MemoryReserved is the part of the total that the driver keeps.
	MemoryReserved           int64
	Utilization, Temperature *int
	Power                    *float64

	// Exclusive is set if the card admits one process at a time.
	Exclusive bool
	// MIG is set for an instance.
	MIG bool
	// Problem says why the device cannot be used at present.
	Problem string
	// Fault is the card's latest hardware fault, if it has had one.
	Fault     Fault
	Processes []Process
}

// A Fault is a sign of broken hardware. The card may look healthy again right after it.
type Fault struct {
	// Serial counts the faults that a monitor has seen, from 1.
	Serial int
	Seen   time.Time
	Reason string
}

// A Process computes on a device.
type Process struct {
	PID int
	// Name and User are empty for a process that this host does not show.
	Name, User string
	Memory     *int64
	// Command is its command line, and Since when it started.
	Command string
	Since   time.Time
	// Ancestors holds the ids of the processes above it, its parent first.
	Ancestors []int
	// Foreign is set if PID is from another PID namespace, as in a container. The process may still be one of ours.
	Foreign bool
}

// identity returns the device without what is measured.
func (d Device) identity() Device {
	return Device{
		Index: d.Index, UUID: d.UUID, ID: d.ID, Name: d.Name,
		Exclusive: d.Exclusive, MIG: d.MIG, Problem: d.Problem, Fault: d.Fault,
	}
}

// A card is what the child reports of one physical GPU.
type card struct {
	Device
	// If the card is Partitioned by MIG, tasks get its Instances instead of the card.
	Partitioned bool
	Instances   []Device
	// Forbidden is set if this user may not open the card.
	Forbidden bool
	// Failed is set if Problem is a fault of the hardware.
	Failed bool
	// MPS is set if an MPS server has the card.
	MPS bool
	// Xid is a hardware error that the card has reported since the last answer.
	Xid uint64
}

// An answer is the child's reply to a request.
type answer struct {
	Cards  []card
	Driver string
	// Absent says why there will never be any cards. The child exits after such an answer.
	Absent string
	// Failure says why there are no cards this time. Broken is set if the driver did not even start.
	Failure string
	Broken  bool
}

// userNames remembers names by user id, since a look-up may go to a server.
type userNames map[uint32]string

func (u userNames) name(id uint32) string {
	if _, known := u[id]; !known {
		u[id] = strconv.Itoa(int(id))
		if account, err := user.LookupId(u[id]); err == nil {
			u[id] = account.Username
		}
	}
	return u[id]
}

func (u userNames) describe(pid int, memory *int64) Process {
	described := Process{PID: pid, Memory: memory}
	var owner syscall.Stat_t
	p, found := proc.Find(pid)
	if !found || syscall.Stat("/proc/"+strconv.Itoa(pid), &owner) != nil {
		// If /proc hides other users' processes, it hides process 1 too, and a missing process is simply somebody
		// else's. Otherwise its id is from another PID namespace.
		_, described.Foreign = proc.Find(1)
		return described
	}
	described.Name, described.User, described.Ancestors = p.Name, u.name(owner.Uid), p.Ancestors()
	described.Command, described.Since = commandOf(pid), startOf(pid)
	return described
}

// mpsServerName is what the kernel keeps of "nvidia-cuda-mps-server".
const mpsServerName = "nvidia-cuda-mps"

// discountMPSServer removes an MPS server from a device's processes, and reports whether there was one. A card in
// exclusive mode admits only the server, but the server admits any number of clients. Unless root runs the server,
// those must all be of one user.
func discountMPSServer(d *Device, me string) bool {
	at := slices.IndexFunc(d.Processes, func(p Process) bool { return strings.HasPrefix(p.Name, mpsServerName) })
	if at < 0 {
		return false
	}
	owner := d.Processes[at].User
	d.Processes = slices.Delete(d.Processes, at, at+1)
	d.Exclusive = owner != me && owner != "root" && len(d.Processes) > 0
	return true
}
