package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/worker/proc"
)

// A Checkpoint says how a task is asked to save its state.
type Checkpoint struct {
	Signal syscall.Signal
	Wait   time.Duration
	// Folder is the task's folder, in which the patterns start.
	Folder   string
	Patterns checkpoint.Patterns
	// Atomic says that the files are whole at every moment, so nobody needs to watch them.
	Atomic bool
}

// holds reports whether a path is part of the checkpoint, and so may be an earlier attempt's work.
func (c *Checkpoint) holds(path string) bool {
	if c == nil {
		return false
	}
	name, err := filepath.Rel(c.Folder, path)
	return err == nil && c.Patterns.Cover(name)
}

// trapDelay is how long a command may keep a shell from running its trap.
const trapDelay = time.Second

// A saver follows a task that has a checkpoint: it asks the task to save, and judges whether the files are whole.
type saver struct {
	*Checkpoint
	writes *writeWatch
	// asked is zero until the worker asks for a checkpoint. asking holds from then until the termination begins.
	asked  time.Time
	asking bool
	// audience holds the listeners that are still running. heard is when they got the signal.
	audience audience
	heard    time.Time
	// told holds the processes that have had the signal, or must not get it.
	told map[int]bool
	// exits holds the statuses of the processes that the supervisor has collected since it asked.
	exits map[int]syscall.WaitStatus

	// saved is set if listeners have ended by themselves, and killed if a program was given no say in its end.
	saved, killed bool
	terminated    bool
	// cut names a file that was being written when the termination began.
	cut string
}

// newSaver returns nil for a task without a checkpoint. The methods that every attempt calls allow for that.
func newSaver(c *Checkpoint) *saver {
	if c == nil {
		return nil
	}
	return &saver{Checkpoint: c, writes: newWriteWatch(c), told: map[int]bool{}, exits: map[int]syscall.WaitStatus{}}
}

func (s *saver) isAsking() bool { return s != nil && s.asking }

func (s *saver) due() time.Time {
	if s == nil {
		return time.Time{}
	}
	return s.writes.due
}

func (s *saver) tick(now time.Time) {
	if s != nil && !s.writes.due.IsZero() && !now.Before(s.writes.due) {
		s.writes.look(now)
	}
}

func (s *saver) collected(pid int, status syscall.WaitStatus) {
	if s.isAsking() && pid > 0 {
		s.exits[pid] = status
	}
}

// ask sends the signal to the task's listeners, also if the task is suspended.
func (s *saver) ask(now time.Time) {
	s.asked, s.asking = now, true
	signalTree(syscall.SIGSTOP)
	s.tell(now)
	for _, p := range proc.Descendants(os.Getpid()) {
		if !slices.Contains(s.audience.shells, p.PID) {
			_ = syscall.Kill(p.PID, syscall.SIGCONT)
		}
	}
}

// tell signals the listeners whose turn it is. The shells above them are stopped: a shell that went on would take the
// program's exit for the end of its work, and one that died would run its EXIT trap under a program that still saves.
func (s *saver) tell(now time.Time) {
	s.audience, s.heard = findAudience(s.Signal, s.told), now
	for _, pid := range s.audience.shells {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	for _, l := range s.audience.listeners {
		s.told[l.pid] = true
		_ = syscall.Kill(l.pid, s.Signal)
		_ = syscall.Kill(l.pid, syscall.SIGCONT)
	}
}

// step reports whether the task has done all that it will do about the signal.
func (s *saver) step(now time.Time) (done bool) {
	if len(s.audience.listeners) > 0 {
		s.audience.listeners = slices.DeleteFunc(s.audience.listeners, s.hasEnded)
		if len(s.audience.listeners) > 0 {
			s.unblockTraps(now)
			return false
		}
		// Now the shells that were held get their turn, and nobody else. Bash catches SIGINT with or without a trap,
		// and would go on to its next command.
		for _, p := range proc.Descendants(os.Getpid()) {
			s.told[p.PID] = s.told[p.PID] || !slices.Contains(s.audience.shells, p.PID) || s.Signal == syscall.SIGINT
		}
		s.tell(now)
		return false
	}
	// A program that cannot be asked may be in the middle of a save of its own.
	s.asking = !s.saved && len(s.writes.look(now)) > 0
	return !s.asking
}

// hasEnded also notes how a listener has ended.
func (s *saver) hasEnded(l listener) bool {
	status, known := s.exits[l.pid]
	if p, there := proc.Find(l.pid); !known && there {
		if p.State != 'Z' {
			return false
		}
		status = p.Status
	}
	switch {
	case !status.Signaled():
		s.saved = true
	case status.Signal() != s.Signal:
		s.killed = true
	case !l.shell:
		s.saved = true // a handler may end by raising its signal again, while any shell with an EXIT trap dies so
	}
	return true
}

// unblockTraps ends the commands that shells wait for. A shell runs a trap only between commands.
func (s *saver) unblockTraps(now time.Time) {
	if len(s.audience.blockers) == 0 || now.Sub(s.heard) < trapDelay || len(s.writes.look(now)) > 0 {
		return
	}
	for _, was := range s.audience.blockers {
		if p, there := proc.Find(was.PID); there && p.Parent == was.Parent {
			_ = syscall.Kill(p.PID, s.Signal)
		}
	}
	s.audience.blockers = nil
}

// terminating is called just before a termination, which continues the processes that are stopped here.
func (s *saver) terminating(now time.Time) {
	if s == nil {
		return
	}
	overdue := s.asking
	s.asking, s.terminated = false, true
	s.saved = s.saved && !slices.ContainsFunc(s.audience.listeners, func(l listener) bool { return !l.shell })
	if s.saved || s.Atomic {
		return
	}
	signalTree(syscall.SIGSTOP)
	for _, w := range s.writes.look(now) {
		if overdue || !proc.SignalsOf(w.pid).Catches(syscall.SIGTERM) {
			s.cut = w.name
		}
	}
}

// killing is called when the worker has the task killed.
func (s *saver) killing() {
	if s != nil {
		s.killed = s.killed || !s.saved || len(s.audience.listeners) > 0
		s.asking = false
	}
}

// unfinished names a file of the checkpoint that may be half written, after an exit with this code.
func (s *saver) unfinished(code int) string {
	const firstSignalCode = 129
	if s == nil || s.Atomic {
		return ""
	}
	if s.asking { // the last process has ended since the last step
		s.audience.listeners = slices.DeleteFunc(s.audience.listeners, s.hasEnded)
	}
	unbidden := code >= firstSignalCode && s.asked.IsZero() && !s.terminated
	if s.cut != "" || !s.killed && !unbidden {
		return s.cut
	}
	// Nobody saw the moment of death, and a save may take as long as the wait.
	return s.writes.changedSince(earliest(s.asked, time.Now().Add(-s.Wait)))
}
