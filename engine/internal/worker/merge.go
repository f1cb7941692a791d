package worker

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/merge/fold"
	"drover/engine/internal/merge/node"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A merger is the worker's part in merging. Its lock is taken before the table's.
type merger struct {
	table *table
	node  *node.Node
	// dir holds the pieces. It is made when first needed, and dirLock keeps other workers from deleting it.
	dir     string
	dirLock *os.File

	mu sync.Mutex
	// unshared holds, by run and task, the folders of the tasks that succeeded on this worker's own disk.
	unshared map[api.RunID]map[int]string
}

const (
	piecesPrefix = "drover-merge-"
	// maxTimes bounds the timings that wait for a master.
	maxTimes = 1000
)

func newMerger(w *worker) *merger {
	m := &merger{table: w.table, unshared: map[api.RunID]map[int]string{}}
	parent := cmp.Or(os.Getenv(staging.ScratchVariable), os.TempDir())
	m.dir, _ = filepath.Abs(filepath.Join(parent, piecesPrefix+rand.Text()[:12]))
	m.node = node.New(node.Config{
		Mesh: w.mesh, LowPriority: true, Prepare: sync.OnceFunc(m.makeDir), Folder: m.folder,
		Scratch: func(messages.MergeJob) string { return m.dir },
		Stall:   func(int) time.Duration { return w.timeout(timeouts.Result) },
		Report: func(r messages.MergeAnswer) {
			w.outbox.addMergeNews(w.outbox.urgent, func(up *messages.MergeUp) { up.Reports = append(up.Reports, r) })
		},
		Timed: func(run int, phase string, took time.Duration) {
			w.outbox.addMergeNews(nil, func(up *messages.MergeUp) {
				if len(up.Times) < maxTimes {
					up.Times = append(up.Times, messages.MergeTime{Run: api.RunID(run), Phase: phase, Took: took})
				}
			})
		},
	})
	return m
}

func (m *merger) folder(job messages.MergeJob, task int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return cmp.Or(m.unshared[api.RunID(job.Run)][task], outdir.Task(job.Output, task))
}

// makeDir also deletes the pieces of workers that were killed. It ignores errors, because the fold will report them.
func (m *merger) makeDir() {
	_ = os.MkdirAll(m.dir, 0o700)
	m.dirLock, _ = os.Open(m.dir)
	if m.dirLock != nil {
		_ = syscall.Flock(int(m.dirLock.Fd()), syscall.LOCK_SH)
	}
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(m.dir), piecesPrefix+"????????????"))
	for _, dir := range others {
		f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		info, err := f.Stat()
		ours := err == nil && info.Sys().(*syscall.Stat_t).Uid == uint32(os.Getuid())
		// A new folder may not be locked yet.
		old := ours && time.Since(info.ModTime()) > time.Minute
		if old && syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.RemoveAll(dir)
		}
		_ = f.Close()
	}
}

func (m *merger) close() {
	m.node.Close()
	if m.dirLock != nil {
		_ = os.RemoveAll(m.dir)
		_ = m.dirLock.Close()
	}
}

// inspect checks the merge inputs of an attempt that has succeeded, and fails it if they are unusable.
func (m *merger) inspect(a *attempt, at site, end *messages.End) {
	var err error
	if end.Shape, err = fold.Inspect(at.out, a.run.Recipe.Merges); err != nil {
		end.Outcome, end.Reason = messages.Failed, err.Error()
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	latest := m.table.run(a.ID.Run)
	if at.workspace != nil && latest != nil && latest.runState == a.run.runState {
		if m.unshared[a.ID.Run] == nil {
			m.unshared[a.ID.Run] = map[int]string{}
		}
		m.unshared[a.ID.Run][a.ID.Index] = at.out
	}
}

func (m *merger) obey(down *messages.MergeDown) {
	for _, d := range down.Drops {
		m.node.Drop(messages.MergeJob{Run: int(d.Run)}, d.ID)
	}
	for _, order := range down.Orders {
		m.node.Do(order)
	}
}

func (m *merger) forget(id api.RunID) {
	m.node.Forget(int(id))
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.unshared, id)
}

func (m *merger) holdsResults() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.unshared)+len(m.node.Held()) > 0
}
