// Package proc reads the host's process tree from /proc. Every answer is a snapshot, and may be out of date.
package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A Process is one entry of the process table.
type Process struct {
	PID, Parent, Group, Session int
	// Name is the kernel's short name for the program.
	Name string
	// State is the letter that ps shows: T for stopped, Z for ended.
	State byte
	// Status says how it has ended, in state Z.
	Status syscall.WaitStatus
}

// Find describes a process, if there is one with that id.
func Find(pid int) (Process, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name stands in brackets and may itself hold any character.
	start, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if err != nil || start < 0 || end < start {
		return Process{}, false
	}
	fields := strings.SplitN(string(stat[end+1:]), " ", 6)
	if len(fields) < 6 || fields[1] == "" {
		return Process{}, false
	}
	p := Process{PID: pid, Name: string(stat[start+1 : end]), State: fields[1][0]}
	p.Parent, _ = strconv.Atoi(fields[2])
	p.Group, _ = strconv.Atoi(fields[3])
	p.Session, _ = strconv.Atoi(fields[4])
	if p.State == 'Z' {
		const statusField = 45 // of those after the session's
		if rest := strings.Fields(fields[5]); len(rest) > statusField {
			status, _ := strconv.Atoi(rest[statusField])
			p.Status = syscall.WaitStatus(status)
		}
	}
	return p, true
}

// All lists the processes that the caller may see.
func All() []Process {
	entries, _ := os.ReadDir("/proc")
	var all []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := Find(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// Descendants lists all processes below the given one, parents first.
func Descendants(pid int) []Process {
	children := map[int][]Process{}
	for _, p := range All() {
		children[p.Parent] = append(children[p.Parent], p)
	}
	found := children[pid]
	delete(children, pid)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

// Ancestors lists the ids of the processes above p, its parent first.
func (p Process) Ancestors() []int {
	// Process ids can be reused while the chain is read, which could make it a loop.
	const deepest = 256
	var ids []int
	for ok := true; ok && p.Parent > 1 && len(ids) < deepest; p, ok = Find(p.Parent) {
		ids = append(ids, p.Parent)
	}
	return ids
}
