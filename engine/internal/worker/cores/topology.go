package cores

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Topology is the folder that holds the host's proc and sys.
type Topology string

func (t Topology) list(path string) Set {
	text, _ := os.ReadFile(filepath.Join(string(t), path))
	return Parse(string(text))
}

// Near returns the cores that share a socket or NUMA node with any of the GPUs. It is empty where that is unknown.
func (t Topology) Near(uuids []string) (near Set) {
	// The driver has a folder for each card, named by its PCI address.
	cards, _ := filepath.Glob(filepath.Join(string(t), "proc/driver/nvidia/gpus/*/information"))
	for _, card := range cards {
		text, _ := os.ReadFile(card)
		if slices.ContainsFunc(strings.Fields(string(text)), func(word string) bool { return slices.Contains(uuids, word) }) {
			address := strings.ToLower(filepath.Base(filepath.Dir(card)))
			near = append(near, t.list("sys/bus/pci/devices/"+address+"/local_cpulist")...)
		}
	}
	slices.Sort(near)
	return slices.Compact(near)
}

// Choose picks n of the free cores, or returns nil if there are too few. It takes near cores first. Among those it
// takes whole physical cores, so that two tasks share one only when they must.
func (t Topology) Choose(n int, free, near Set) (chosen Set) {
	if len(free) < n {
		return nil
	}
	type physical struct {
		free Set
		// far and broken are 0 or 1. A core is broken if some of its threads are not free.
		far, broken int
	}
	var all []physical
	for left := free; len(left) > 0; left = left.Without(all[len(all)-1].free) {
		siblings := t.list(fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", left[0]))
		if !slices.Contains(siblings, left[0]) {
			siblings = left[:1]
		}
		taken := siblings.Without(left)
		all = append(all, physical{siblings.Without(taken), len(left[:1].Without(near)), min(len(taken), 1)})
	}
	slices.SortStableFunc(all, func(a, b physical) int { return cmp.Or(a.far-b.far, a.broken-b.broken) })
	for _, p := range all {
		chosen = append(chosen, p.free...)
	}
	return slices.Sorted(slices.Values(chosen[:n]))
}
