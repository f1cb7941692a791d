package hostmemory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A dialect names the files and statistics of one version of cgroups.
type dialect struct {
	limits []string
	usage  string
	// reclaimable is the part of the usage that the kernel gives up before it kills.
	reclaimable []string
	// kernel, if set, is a file with the kernel's own part of the usage, which is mostly caches too.
	kernel string
	events string
}

func version1() dialect {
	return dialect{
		limits: []string{"memory.limit_in_bytes"}, usage: "memory.usage_in_bytes", events: "memory.oom_control",
		reclaimable: []string{"total_inactive_file", "total_active_file"}, kernel: "memory.kmem.usage_in_bytes",
	}
}

// Above memory.high the kernel kills nothing, but all but stops the cgroup's processes.
func version2() dialect {
	return dialect{
		limits: []string{"memory.max", "memory.high"}, usage: "memory.current", events: "memory.events",
		reclaimable: []string{"inactive_file", "active_file", "slab_reclaimable"},
	}
}

// A cgroup is a folder of the memory controller.
type cgroup struct {
	dialect
	dir string
}

func (c cgroup) read(name string) numbers { return readNumbers(filepath.Join(c.dir, name)) }

func (c cgroup) limit() int64 {
	least := int64(unlimited)
	for _, name := range c.limits {
		if limit, set := c.read(name).alone(); set {
			least = min(least, limit)
		}
	}
	return least
}

func (c cgroup) used() int64 {
	usage, _ := c.read(c.usage).alone()
	if c.kernel != "" {
		kernel, _ := c.read(c.kernel).alone()
		usage -= kernel
	}
	return max(usage-c.read("memory.stat").sum(c.reclaimable...), 0)
}

// findCgroups lists the memory cgroup of this process, and then those above it as far as they are mounted.
func findCgroups(root string) (chain []cgroup) {
	memberships, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	mounts, _ := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
	mount, below, d := locateCgroup(string(memberships), string(mounts))
	for ; mount != ""; below = filepath.Dir(below) {
		chain = append(chain, cgroup{d, filepath.Join(root, mount, below)})
		if below == "." {
			break
		}
	}
	return chain
}

// locateCgroup returns where the memory controller is mounted, or "", and the process's folder relative to that.
func locateCgroup(memberships, mounts string) (mount, below string, d dialect) {
	hasMemory := func(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }
	var path, system string
	for line := range strings.Lines(memberships) {
		switch fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(fields) < 3:
		case hasMemory(fields[1]):
			path, system, d = fields[2], "cgroup", version1()
		case fields[1] == "" && system == "":
			path, system, d = fields[2], "cgroup2", version2()
		}
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 || kind[0] != system || system == "cgroup" && !hasMemory(kind[2]) {
			continue
		}
		// A container may see only a part of the hierarchy. The fourth field says which.
		if below, err := filepath.Rel(place[3], path); err == nil && filepath.IsLocal(below) {
			return place[4], below, d
		}
	}
	return "", "", d
}
