package proc

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Trees lists the descendants of this process again and again, at a cost that hardly grows with the number of other
// processes on the host. It relies on its children being subreapers, so that no process ever changes trees.
// The zero value is ready for use.
type Trees struct {
	// roots holds, for each process on the host, the child of this process that it is or descends from, or zero.
	roots map[int]int
	// newest is the id that the kernel had last given out when roots was brought up to date.
	newest string
	at     time.Time
}

// forgetAfter is the time within which a process id is not expected to be given out twice.
const forgetAfter = 10 * time.Second

// Below returns, for each child of this process, the processes below that child.
func (t *Trees) Below() map[int][]int {
	if time.Since(t.at) > forgetAfter {
		t.roots, t.newest = nil, ""
	}
	t.at = time.Now()
	load, _ := os.ReadFile("/proc/loadavg")
	newest := string(load[strings.LastIndexByte(string(load), ' ')+1:])
	// Sandboxes give a constant zero.
	if newest != t.newest || len(newest) <= len("0\n") {
		t.newest = newest
		t.list()
	}
	below := map[int][]int{}
	for pid, root := range t.roots {
		if root != 0 && root != pid {
			below[root] = append(below[root], pid)
		}
	}
	return below
}

func (t *Trees) list() {
	dir, err := os.Open("/proc")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	roots, parents := make(map[int]int, len(names)), map[int]int{}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// Our own are looked up each time, so that an id that has been reused is never taken for one of them.
		if root, known := t.roots[pid]; known && root == 0 {
			roots[pid] = 0
		} else if p, alive := Find(pid); alive {
			parents[pid] = p.Parent
		}
	}
	self := os.Getpid()
	roots[0], roots[self] = 0, 0
	// A process whose parent has just ended stays unknown until the next time.
	for before := -1; len(roots) > before; {
		before = len(roots)
		for _, pid := range slices.Sorted(maps.Keys(parents)) {
			root, known := roots[parents[pid]]
			if parents[pid] == self {
				root = pid
			}
			if known {
				roots[pid] = root
				delete(parents, pid)
			}
		}
	}
	t.roots = roots
}
