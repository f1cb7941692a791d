// Package hostmemory measures host memory: the limits that a worker lives under, what each of its tasks uses, and the
// kills by the kernel's OOM killer. It also holds the rule for which task gives way when memory runs short.
//
// Only memory that the kernel cannot simply drop counts as used, so cached and mapped files do not.
package hostmemory

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"drover/engine/internal/protocol/messages"
	"drover/engine/units"
)

// A Host knows the limits on this process and its descendants.
type Host struct {
	root    string
	cgroups []cgroup
	// allowances are limits that the kernel may not enforce. Only the worker's own tasks count against them.
	allowances []Limit
	// off is set if the user wants no limit to be heeded.
	off bool
}

// A Limit is one limit, with its present state. Free is without the Reserve.
type Limit struct {
	messages.MemoryLimit
	// Reserve is the memory that tasks must leave free, so that there is time to act.
	Reserve int64
	// Allowance is set if Free is worked out from the tasks' use, and not read from the kernel.
	Allowance bool
}

// Open finds the limits. root is the folder that holds proc and sys.
func Open(root string, getenv func(string) string) (*Host, error) {
	h := &Host{root: root, cgroups: findCgroups(root)}
	if total := slurmMemory(getenv); total > 0 {
		slurm := newLimit("Slurm's limit", "job "+getenv("SLURM_JOB_ID"), total, total)
		slurm.Allowance = true
		h.allowances = append(h.allowances, slurm)
	}
	if text := getenv("DROVER_MEMORY"); text == "off" {
		h.off = true
	} else if text != "" {
		total, err := units.ParseSize(text)
		if err != nil || total == 0 {
			return nil, fmt.Errorf("DROVER_MEMORY is %q; give a size like 48 GiB, or off", text)
		}
		own := messages.MemoryLimit{Name: "DROVER_MEMORY", Total: total, Free: total}
		h.allowances = append(h.allowances, Limit{MemoryLimit: own, Allowance: true})
	}
	return h, nil
}

func newLimit(name, key string, total, free int64) Limit {
	const mib = 1 << 20
	reserve := min(max(total/20, min(total/8, 128*mib)), 2048*mib)
	limit := messages.MemoryLimit{Name: name, Key: key, Total: total, Free: free - reserve}
	return Limit{MemoryLimit: limit, Reserve: reserve}
}

// slurmMemory is what the Slurm job around this process has on this node, or zero.
func slurmMemory(getenv func(string) string) int64 {
	number := func(name string) int64 {
		n, _ := strconv.ParseUint(strings.TrimSpace(getenv(name)), 10, 32)
		return int64(n)
	}
	mib := number("SLURM_MEM_PER_NODE")
	if mib == 0 {
		mib = max(number("SLURM_MEM_PER_CPU")*number("SLURM_CPUS_ON_NODE"),
			number("SLURM_MEM_PER_GPU")*number("SLURM_GPUS_ON_NODE"))
	}
	// On a cluster that does not count memory, a node has a nominal 1 MiB.
	const least = 64
	if mib < least {
		return 0
	}
	return min(mib, unlimited>>20) << 20
}

// Limits reads all limits. The caller must take its tasks' use off what an allowance has free.
func (h *Host) Limits() (limits []Limit) {
	if h.off {
		return nil
	}
	least := int64(unlimited)
	info := readNumbers(filepath.Join(h.root, "proc/meminfo"))
	if total, known := info.find("MemTotal"); known {
		free, estimated := info.find("MemAvailable")
		if !estimated { // before Linux 3.14
			free = info.sum("MemFree", "Active(file)", "Inactive(file)")
		}
		limits, least = append(limits, newLimit("the host's memory", "host", total, free+h.zfsCache())), total
	}
	hostTotal := least
	for _, c := range h.cgroups {
		if total := c.limit(); total < hostTotal {
			limits = append(limits, newLimit("its cgroup's limit", c.dir, total, total-c.used()))
			least = min(least, total)
		}
	}
	for _, l := range h.allowances {
		// Where the kernel enforces as much, its figures are better and cheaper.
		if l.Total < least {
			limits = append(limits, l)
		}
	}
	return limits
}

// zfsCache is what ZFS would give up of its cache, which the kernel does not count as available.
func (h *Host) zfsCache() int64 {
	// Each line has a type between its name and its number.
	text := string(readNumbers(filepath.Join(h.root, "proc/spl/kstat/zfs/arcstats")))
	stats := numbers(strings.ReplaceAll(text, " 4 ", " "))
	return max(stats.sum("size")-stats.sum("c_min"), 0)
}

// Kills counts the processes that the OOM killer has ended: in this process's cgroup, or else on the whole host.
func (h *Host) Kills() int64 {
	for _, c := range h.cgroups {
		if kills, counted := c.read(c.events).find("oom_kill"); counted {
			return kills
		}
	}
	return readNumbers(filepath.Join(h.root, "proc/vmstat")).sum("oom_kill")
}
