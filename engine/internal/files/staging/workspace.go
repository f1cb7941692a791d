package staging

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"drover/engine/api"
	"drover/engine/runfile"
)

// A Workspace replaces the folders of one run on a worker that does not share them.
type Workspace struct {
	// Output takes the place of the output folder. The workers of a host share it.
	Output string
	// Root belongs to this worker alone. A staged file is at Root + its absolute path.
	Root string

	worker *Worker
	run    api.RunID
	// job may be any revision of the run, so only the keys that no revision changes are read from it.
	job *runfile.Job
	// Each worker that uses Output holds a shared lock on presence.
	presence *os.File
	// resuming locks the folders into which a checkpoint is being fetched.
	resuming keyLocks[string]

	mu sync.Mutex
	// resumed holds the latest attempt with a checkpoint in each folder.
	resumed map[string]*resumption
	// placed holds the staged files that attempts are using, by path.
	placed map[string]*placedFile
}

type placedFile struct {
	sum   string
	users int
}

const presenceFile = ".workers"

// Workspace makes the folders for a run. marker must be unique among the runs of all masters.
func (w *Worker) Workspace(run api.RunID, marker string, job *runfile.Job) (*Workspace, error) {
	runs := filepath.Join(w.Scratch, "runs")
	sweep(runs)
	b := &Workspace{worker: w, run: run, job: job, placed: map[string]*placedFile{}, resumed: map[string]*resumption{}}
	sum := sha256.Sum256([]byte(marker))
	b.Output = filepath.Join(runs, fmt.Sprintf("%d-%x", run, sum[:6]))
	err := b.enter()
	if err == nil {
		b.Root, err = os.MkdirTemp(b.Output, "root")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set scratch in the profile, or %s, to a folder with room", err, ScratchVariable)
	}
	return b, nil
}

func (b *Workspace) enter() error {
	path := filepath.Join(b.Output, presenceFile)
	// The last worker to leave may be removing the folder right now.
	for tries := 0; ; tries++ {
		err := os.MkdirAll(b.Output, 0o700)
		if err == nil {
			b.presence, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		}
		if err == nil {
			_ = syscall.Flock(int(b.presence.Fd()), syscall.LOCK_SH) // without locks, nobody removes it
			if stillAt(b.presence, path) {
				return nil
			}
			err = errors.Join(b.presence.Close(), fmt.Errorf("%s keeps being removed", b.Output))
		}
		if tries == 3 {
			return err
		}
	}
}

// Close deletes this worker's files, and all of the run's if no other worker on the host is using them. Cached inputs
// stay.
func (b *Workspace) Close() {
	_ = os.RemoveAll(b.Root)
	_ = b.presence.Close()
	removeUnused(b.Output)
	b.worker.cache.trim(cacheSize)
}

func removeUnused(output string) {
	presence, err := os.OpenFile(filepath.Join(output, presenceFile), os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer presence.Close()
	// The folder is renamed first, so that a worker that enters now makes a new one.
	doomed := output + ".removed"
	if syscall.Flock(int(presence.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && os.Rename(output, doomed) == nil {
		_ = os.RemoveAll(doomed)
	}
}

// sweep deletes what workers that were killed have left.
func sweep(runs string) {
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			removeUnused(filepath.Join(runs, entry.Name()))
		}
	}
}
