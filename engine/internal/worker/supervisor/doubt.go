package supervisor

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"drover/engine/internal/config/shell"
	"drover/engine/units"
)

// A failureNote is an in-memory file in which a task's shell records its first failing command. The shell opens the
// file by name, so no program inherits it.
type failureNote struct {
	file descriptor
	// variable is the entry of the environment that names it.
	variable string
}

func newFailureNote() (failureNote, error) {
	fd, err := unix.MemfdCreate("failure", unix.MFD_CLOEXEC)
	if err != nil {
		return failureNote{}, fmt.Errorf("making a file in memory: %w", err)
	}
	return failureNote{descriptor(fd), fmt.Sprintf("%s=/proc/%d/fd/%d", shell.FailureVariable, os.Getpid(), fd)}, nil
}

// take returns what has been noted, and empties the note for the next task.
func (n failureNote) take(buffer []byte) (shell.Failure, bool) {
	size, _ := syscall.Pread(int(n.file), buffer, 0)
	if size <= 0 {
		return shell.Failure{}, false
	}
	_ = syscall.Ftruncate(int(n.file), 0)
	return shell.ReadFailure(string(buffer[:size]))
}

// findDoubts looks for what is wrong with an attempt beyond its exit status.
func (a *attempt) findDoubts(exit *Exit) {
	const hint = " (if that is intended, add `|| true`)"
	failure, failed := a.failure.take(a.buffer)
	if failed && failure.Stopped && exit.Signal == 0 {
		exit.Code, exit.Fault = failure.Status, failure.String()+hint
	}
	if exit.Code != 0 {
		return
	}
	if failed {
		exit.Doubts = append(exit.Doubts, failure.String()+hint)
	}
	if len(a.killed) > 0 {
		exit.Doubts = append(exit.Doubts, fmt.Sprintf(
			"it left %s running, which had not finished after %s (kill_grace) and was ended",
			strings.Join(a.killed, ", "), units.FormatDuration(a.grace())))
	}
	if line := a.watcher.output.MemoryMessage(); line != "" {
		exit.Doubts = append(exit.Doubts, "it ran out of GPU memory, and may have left out work: "+line)
	}
	exit.Warnings = a.watcher.output.Warnings()
	found := a.outputs.Check()
	exit.MissingOutput = found.Missing
	exit.Empty, exit.Filled = found.Empty, found.Filled
	if found.Damaged != "" {
		exit.Fault = "exited with code 0, but cut short " + found.Damaged
	}
	for _, path := range found.Stale {
		if !a.spec.Checkpoint.holds(path) {
			exit.Doubts = append(exit.Doubts, path+" was there before this attempt, which did not write it")
		}
	}
}
