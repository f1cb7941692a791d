package supervisor

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drover/engine/internal/worker/proc"
)

// A termination sends SIGTERM to a task's processes in an order that lets a program write a checkpoint. The programs
// and the shells around them come first. A program's children, and the readers of its output, are signalled only after
// it has exited.
type termination struct {
	// waitsFor holds, for each process that has not been signalled, the processes that must exit first.
	waitsFor map[int][]int
	// known holds the processes that existed when the termination began.
	known map[int]bool
	// free lists the processes that the next step signals. The delay of one step lets a reader drain its pipe.
	free []int
	done bool
}

// terminate begins the task's end. With save, a task that has a checkpoint is first asked for it.
func (a *attempt) terminate(save bool) {
	now := time.Now()
	switch {
	case a.termination != nil || a.nextSignal == syscall.SIGKILL:
		return
	case !save || a.saver == nil:
		a.saver.terminating(now)
		a.termination = beginTermination()
	case !a.saver.asking:
		a.saver.ask(now)
	}
	a.nextSignal, a.nextSignalAt = syscall.SIGTERM, now.Add(termStep)
}

func beginTermination() *termination {
	t := &termination{waitsFor: map[int][]int{}, known: map[int]bool{}}
	tree := proc.Descendants(os.Getpid())
	writers := map[string][]int{}
	for _, p := range tree {
		t.known[p.PID] = true
		for _, stream := range []string{"fd/1", "fd/2"} {
			if pipe := procLink(p.PID, stream); strings.HasPrefix(pipe, "pipe:") {
				writers[pipe] = append(writers[pipe], p.PID)
			}
		}
	}
	// programsAbove holds a process's ancestors that are not shells. Parents come first.
	programsAbove := map[int][]int{}
	for _, p := range tree {
		above := programsAbove[p.Parent]
		if t.known[p.Parent] && !isShell(p.Parent) {
			above = append(slices.Clip(above), p.Parent)
		}
		programsAbove[p.PID] = above
	}
	for _, p := range tree {
		upstream := slices.DeleteFunc(slices.Clone(writers[procLink(p.PID, "fd/0")]), func(writer int) bool {
			return writer == p.PID || writer == p.Parent || slices.Contains(programsAbove[writer], p.PID)
		})
		t.waitsFor[p.PID] = slices.Concat(programsAbove[p.PID], upstream)
		if len(t.waitsFor[p.PID]) == 0 {
			t.free = append(t.free, p.PID)
		}
	}
	t.signalFree()
	signalTree(syscall.SIGCONT)
	return t
}

func (t *termination) signalFree() {
	for _, pid := range t.free {
		_ = syscall.Kill(pid, syscall.SIGTERM)
		delete(t.waitsFor, pid)
	}
	t.free = nil
}

// step signals the processes whose turn has come. Processes that started after the first signal may be cleaning up, so
// they are signalled last.
func (t *termination) step() {
	alive := map[int]bool{}
	anyKnown := false
	for _, p := range proc.Descendants(os.Getpid()) {
		if p.State != 'Z' {
			alive[p.PID] = true
			anyKnown = anyKnown || t.known[p.PID]
		}
	}
	if !anyKnown {
		t.done = true
		terminateTree()
		return
	}
	t.free = slices.DeleteFunc(t.free, func(pid int) bool { return !alive[pid] })
	t.signalFree()
	for pid, first := range t.waitsFor {
		if !slices.ContainsFunc(first, func(other int) bool { return alive[other] }) {
			t.free = append(t.free, pid)
		}
	}
}

func procLink(pid int, name string) string {
	target, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/" + name)
	return target
}

// isShell goes by the binary, since a script's process has the script's name.
func isShell(pid int) bool {
	shells := []string{"sh", "bash", "dash", "zsh", "ksh", "ksh93", "mksh", "csh", "bsd-csh", "tcsh", "fish"}
	return slices.Contains(shells, filepath.Base(procLink(pid, "exe")))
}

// leftRunning names the task's processes that are still there.
func leftRunning() (names []string) {
	const most = 5
	for _, p := range proc.Descendants(os.Getpid()) {
		if p.State != 'Z' && !slices.Contains(names, p.Name) && len(names) < most {
			names = append(names, p.Name)
		}
	}
	return names
}

// signalTree sends a signal once to each process below the supervisor, in whatever group or session it is.
func signalTree(sig syscall.Signal) {
	// A process can fork between being listed and being signalled, so SIGSTOP and SIGKILL take several rounds. SIGTERM
	// takes one, because a process may start a child on purpose, to clean up.
	rounds := 1
	if sig == syscall.SIGSTOP || sig == syscall.SIGKILL {
		rounds = 10
	}
	self := os.Getpid()
	signalled := map[int]bool{}
	for before := -1; rounds > 0 && len(signalled) > before; rounds-- {
		before = len(signalled)
		// A signal to a process group is atomic, so no fork escapes it.
		groups := map[int]bool{}
		for _, p := range proc.Descendants(self) {
			switch {
			case signalled[p.PID] || groups[p.Group]:
			case p.Group == self:
				_ = syscall.Kill(p.PID, sig)
			default:
				groups[p.Group] = true
				_ = syscall.Kill(-p.Group, sig)
			}
			signalled[p.PID] = true
		}
	}
}

// A childWatch turns SIGCHLD into a descriptor that poll can wait for. That wakes two more threads, so it is on only
// while a pidfd is not enough.
type childWatch struct {
	event   descriptor
	signals chan os.Signal
	on      bool
}

func newChildWatch() (*childWatch, error) {
	event, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("making an eventfd: %w", err)
	}
	w := &childWatch{event: descriptor(event), signals: make(chan os.Signal, 1)}
	go func() { // lives as long as the process
		for range w.signals {
			w.raise()
		}
	}()
	return w, nil
}

func (w *childWatch) raise() { _, _ = w.event.Write([]byte{1, 0, 0, 0, 0, 0, 0, 0}) }

func (w *childWatch) clear() { _, _ = w.event.Read(make([]byte, 8)) }

func (w *childWatch) start() {
	if !w.on {
		w.on = true
		signal.Notify(w.signals, syscall.SIGCHLD)
		// A child may have ended before now.
		w.raise()
	}
}

func (w *childWatch) stop() {
	if w.on {
		w.on = false
		signal.Stop(w.signals)
	}
}
