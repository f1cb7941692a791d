// Package cores gives tasks cores of their own, and tells their libraries how many threads to start. A core here is
// what the kernel calls a CPU: one of the hardware threads of a physical core.
package cores

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Set holds the numbers of cores, in rising order.
type Set []int

// most is how many cores an affinity mask can name.
const most = 1024

// Parse reads a list like "0-3,8". It leaves out what it cannot read.
func Parse(list string) (set Set) {
	var mask unix.CPUSet
	for part := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for core := first; err == nil && core <= min(last, most-1); core++ {
			mask.Set(core)
		}
	}
	return setOf(&mask)
}

func setOf(mask *unix.CPUSet) (set Set) {
	for core := range most {
		if mask.IsSet(core) {
			set = append(set, core)
		}
	}
	return set
}

// Of returns the cores on which a thread may run. Zero is the caller's thread.
func Of(thread int) Set {
	var mask unix.CPUSet
	_ = unix.SchedGetaffinity(thread, &mask) // the set stays empty
	return setOf(&mask)
}

// Bind keeps a thread, and all that it starts, on the set's cores.
func (s Set) Bind(thread int) error {
	var mask unix.CPUSet
	for _, core := range s {
		mask.Set(core)
	}
	return unix.SchedSetaffinity(thread, &mask)
}

// Without returns the cores that are not in the other set.
func (s Set) Without(other Set) Set {
	return slices.DeleteFunc(slices.Clone(s), func(core int) bool { return slices.Contains(other, core) })
}

// Move takes running processes from one set of cores to another. A thread that has chosen its own cores keeps those of
// them that are in the new set, if there are any.
func Move(pids []int, from, to Set) {
	for _, pid := range pids {
		threads, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
		for _, entry := range threads {
			thread, _ := strconv.Atoi(entry.Name())
			had := Of(thread)
			kept := had.Without(had.Without(to))
			if len(kept) == 0 || slices.Equal(had, from) {
				kept = to
			}
			if !slices.Equal(kept, had) {
				_ = kept.Bind(thread) // the thread may have ended
			}
		}
	}
}
