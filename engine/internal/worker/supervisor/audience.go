package supervisor

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"drover/engine/internal/worker/proc"
)

// An audience is the part of a task's process tree that a request for a checkpoint concerns.
type audience struct {
	// listeners get the signal.
	listeners []listener
	// shells are those above the listeners.
	shells []int
	// blockers are the commands that listening shells are waiting for.
	blockers []proc.Process
}

// A listener is a process that has a handler for the signal. The signal would kill any other.
type listener struct {
	pid   int
	shell bool
}

// killingLaunchers answer SIGTERM and its like by ending their programs within seconds, or by signalling all helpers.
var killingLaunchers = []string{
	"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "prte", "hydra_pmi_proxy",
	"torchrun", "pt_elastic", "accelerate", "deepspeed", "timeout",
}

// findAudience picks the topmost programs that listen, since their helpers, such as a DataLoader's workers, only
// inherit the handler. If no program listens, it picks the innermost shells that do. It leaves out those in told.
func findAudience(signal syscall.Signal, told map[int]bool) (a audience) {
	tree := proc.Descendants(os.Getpid())
	above := map[int][]int{}
	var programs, launchers, shells []int
	for _, p := range tree {
		above[p.PID] = append(slices.Clip(above[p.Parent]), p.Parent)
		signals := proc.SignalsOf(p.PID)
		switch {
		case told[p.PID] || p.State == 'Z':
		case isShell(p.PID):
			if signals.Catches(signal) {
				shells = append(shells, p.PID)
			}
		case !signals.Catches(signal) && !signals.Blocks(signal):
		case isKillingLauncher(p, signal):
			launchers = append(launchers, p.PID)
		case !overlap(above[p.PID], programs):
			programs = append(programs, p.PID)
		}
	}
	innermost := func(among, others []int) []int {
		return slices.DeleteFunc(slices.Clone(among), func(pid int) bool {
			return slices.ContainsFunc(others, func(other int) bool { return slices.Contains(above[other], pid) })
		})
	}
	chosen := withoutReaders(programs)
	if len(chosen) == 0 {
		chosen = innermost(shells, shells)
	}
	if len(chosen) == 0 {
		// With no child on this host, a launcher is the only way to its programs.
		chosen = innermost(launchers, pidsOf(tree))
	}
	for _, pid := range chosen {
		a.listeners = append(a.listeners, listener{pid, slices.Contains(shells, pid)})
		a.shells = append(a.shells, slices.DeleteFunc(slices.Clone(above[pid]), func(up int) bool { return !isShell(up) })...)
	}
	for _, p := range tree {
		// A shell starts its background commands with SIGINT ignored.
		if slices.Contains(a.listeners, listener{p.Parent, true}) && !proc.SignalsOf(p.PID).Ignores(syscall.SIGINT) {
			a.blockers = append(append(a.blockers, p), proc.Descendants(p.PID)...)
		}
	}
	return a
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(pid int) bool { return slices.Contains(b, pid) })
}

func pidsOf(tree []proc.Process) (pids []int) {
	for _, p := range tree {
		pids = append(pids, p.PID)
	}
	return pids
}

func isKillingLauncher(p proc.Process, signal syscall.Signal) bool {
	name, _, _ := strings.Cut(p.Name, ".")
	passesOn := strings.HasPrefix(name, "mpi") || name == "orterun" || name == "prterun"
	if passesOn && (signal == syscall.SIGUSR1 || signal == syscall.SIGUSR2) {
		return false // MPI's launchers take these to their ranks on other hosts too
	}
	return slices.Contains(killingLaunchers, name)
}

// withoutReaders leaves out the programs that read another one's output. They must outlast it.
func withoutReaders(programs []int) []int {
	return slices.DeleteFunc(slices.Clone(programs), func(reader int) bool {
		input := procLink(reader, "fd/0")
		return strings.HasPrefix(input, "pipe:") && slices.ContainsFunc(programs, func(writer int) bool {
			return procLink(writer, "fd/1") == input || procLink(writer, "fd/2") == input
		})
	})
}
