package cores

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Pins says which cores are pinned, by any of this user's workers on the host.
//
// A pin is a lock on one byte of a folder that every host has. So there is no file to make or clean up, and the kernel
// releases the pins of a worker that dies. A folder can only be locked for reading, which excludes nobody: a worker
// takes the lock, and gives it up again if it then finds that another worker has it too.
type Pins struct {
	topology Topology
	folder   *os.File
	// All holds the cores that the worker may use.
	All Set

	mu  sync.Mutex
	own Set
}

// OpenPins locks bytes of the topology's sys/devices/system/cpu, or of its proc if there is no such folder.
func OpenPins(t Topology, all Set) (*Pins, error) {
	folder, err := os.Open(string(t) + "/sys/devices/system/cpu")
	if err != nil {
		folder, err = os.Open(string(t) + "/proc")
	}
	return &Pins{topology: t, folder: folder, All: all}, err
}

// Close releases all pins.
func (p *Pins) Close() error { return p.folder.Close() }

// lock applies a command to the bytes of n cores from the first on, and returns the kind of lock that it reports.
func (p *Pins) lock(command int, kind int16, first, n int) (int16, error) {
	lock := unix.Flock_t{Type: kind, Start: int64(os.Getuid())*most + int64(first), Len: int64(n)}
	err := unix.FcntlFlock(p.folder.Fd(), command, &lock)
	return lock.Type, err
}

func (p *Pins) othersHave(first, n int) bool {
	kind, err := p.lock(unix.F_OFD_GETLK, unix.F_WRLCK, first, n)
	return err == nil && kind != unix.F_UNLCK
}

// Others returns those of the worker's cores that other workers have pinned.
func (p *Pins) Others() (pinned Set) {
	if !p.othersHave(0, most) {
		return nil
	}
	for _, core := range p.All {
		if p.othersHave(core, 1) {
			pinned = append(pinned, core)
		}
	}
	return pinned
}

// Unpinned returns the cores that nobody has pinned, given those of other workers.
func (p *Pins) Unpinned(others Set) Set {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.All.Without(p.own).Without(others)
}

// Take pins n cores, near the given GPUs if it can. An error means that too few are free now.
func (p *Pins) Take(n int, uuids []string) (Set, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	near := p.topology.Near(uuids)
	for free := p.All.Without(p.own).Without(p.Others()); ; {
		chosen := p.topology.Choose(n, free, near)
		if chosen == nil {
			return nil, fmt.Errorf("only %d of %d cores were not pinned just before the start", len(free), len(p.All))
		}
		var contested Set
		for _, core := range chosen {
			// Before Linux 3.15 there are no such locks, and each worker knows only its own pins.
			_, _ = p.lock(unix.F_OFD_SETLK, unix.F_RDLCK, core, 1)
			if p.othersHave(core, 1) {
				contested = append(contested, core)
			}
		}
		if contested == nil {
			p.own = append(p.own, chosen...)
			return chosen, nil
		}
		p.unlock(chosen)
		free = free.Without(contested)
	}
}

// Release gives back what Take has returned.
func (p *Pins) Release(set Set) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.own = p.own.Without(set)
	p.unlock(set)
}

func (p *Pins) unlock(set Set) {
	for _, core := range set {
		_, _ = p.lock(unix.F_OFD_SETLK, unix.F_UNLCK, core, 1)
	}
}
