package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"drover/engine/internal/worker/proc"
)

// A writeWatch knows which files of a checkpoint a task is writing. It tells them from logs, which are open all the
// time and are no worse for a missing end.
type writeWatch struct {
	*Checkpoint
	// since holds when each open file was first seen. logs holds the names of those that turned out to be logs.
	since map[write]time.Time
	logs  map[string]bool
	// due is when to look again, or zero for never.
	due time.Time
}

// A write is a file of the checkpoint that a process has open for writing.
type write struct {
	pid, descriptor int
	name            string
}

func newWriteWatch(c *Checkpoint) *writeWatch {
	w := &writeWatch{Checkpoint: c, logs: map[string]bool{}}
	if !c.Atomic {
		w.due = time.Now().Add(time.Second)
	}
	return w
}

// look returns the writes that may be a save in progress. A log is a file that is open for appending, or is written by
// tee. Unless the run names its checkpoint's files, so is one that has been open for longer than a save may take.
func (w *writeWatch) look(now time.Time) (saves []write) {
	if w.Atomic {
		return nil
	}
	const shortestPause, longestPause = time.Second, 15 * time.Second
	w.due = now.Add(min(max(w.Wait/4, shortestPause), longestPause))
	folder, _ := filepath.EvalSymlinks(w.Folder)
	before := w.since
	w.since = map[write]time.Time{}
	for _, p := range proc.Descendants(os.Getpid()) {
		for _, f := range proc.Writing(p.PID, folder+"/") {
			name := strings.TrimPrefix(f.Path, folder+"/")
			if !w.Patterns.Cover(name) {
				continue
			}
			open := write{p.PID, f.Descriptor, name}
			w.since[open] = earliest(before[open], now)
			lasting := len(w.Patterns) == 0 && w.since[open].Add(w.Wait).Before(now)
			if f.Appending || p.Name == "tee" || lasting {
				w.logs[name] = true
			} else {
				saves = append(saves, open)
			}
		}
	}
	return saves
}

// changedSince names a file other than a log that has been written since some time, if there is one.
func (w *writeWatch) changedSince(since time.Time) (latest string) {
	files, _ := w.Patterns.List(w.Folder)
	// File systems round their times down.
	newest := since.Add(-time.Second).UnixNano()
	for name, f := range files {
		if f.Modified > newest && !w.logs[name] {
			latest, newest = name, f.Modified
		}
	}
	return latest
}
