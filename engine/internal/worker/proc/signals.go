package proc

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Signals says what a process does about each signal.
type Signals struct{ caught, blocked, ignored uint64 }

// SignalsOf describes a process. Where the kernel does not say, every signal counts as caught.
func SignalsOf(pid int) Signals {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	if err != nil {
		return Signals{}
	}
	s := Signals{caught: ^uint64(0)}
	masks := map[string]*uint64{"SigCgt": &s.caught, "SigBlk": &s.blocked, "SigIgn": &s.ignored}
	for line := range strings.Lines(string(status)) {
		if key, value, _ := strings.Cut(line, ":"); masks[key] != nil {
			*masks[key], _ = strconv.ParseUint(strings.TrimSpace(value), 16, 64)
		}
	}
	return s
}

// Catches reports whether the process has a handler.
func (s Signals) Catches(signal syscall.Signal) bool { return s.caught>>(signal-1)&1 != 0 }

// Blocks reports whether the signal would wait, as it does for a program that reads its signals in a thread.
func (s Signals) Blocks(signal syscall.Signal) bool { return s.blocked>>(signal-1)&1 != 0 }

// Ignores reports whether the signal would be dropped.
func (s Signals) Ignores(signal syscall.Signal) bool { return s.ignored>>(signal-1)&1 != 0 }
