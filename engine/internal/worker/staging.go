package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A stager gives each attempt its folder. Where the worker does not share the run's output folder, the stager also
// fetches the inputs and sends the outputs to the master.
type stager struct {
	config    *Config
	table     *table
	gangs     *gangs
	transfers *staging.Worker
}

// A site is where an attempt's files are.
type site struct {
	// out is the attempt's folder. root is a folder above it that must exist and, if marker is set, hold that file.
	out, root, marker string
	// workspace is nil if out is in the run's output folder.
	workspace *staging.Workspace
}

// A diskError is trouble with the run's output folder, which is not the task's fault.
type diskError struct{ error }

// runFiles says where a run's files go: in a workspace, until the worker has seen the marker in the output folder.
type runFiles struct {
	mu        sync.Mutex
	shared    bool
	workspace *staging.Workspace
}

func (f *runFiles) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.workspace != nil {
		f.workspace.Close()
		f.workspace = nil
	}
}

func newStager(w *worker) *stager {
	s := &stager{config: &w.config, table: w.table, gangs: w.gangs}
	s.transfers = staging.NewWorker(staging.WorkerConfig{
		Node: w.mesh, Scratch: scratchDir(w.config.Host), Folder: s.folderOf,
		Stall: func() time.Duration { return w.timeout(timeouts.Result) },
	})
	return s
}

// scratchDir returns the folder that the workers with one host id share.
func scratchDir(host string) string {
	cache, _ := os.UserCacheDir()
	base := cmp.Or(os.Getenv("DROVER_HOME"), filepath.Join(cmp.Or(cache, os.TempDir()), "drover"))
	dir := cmp.Or(os.Getenv(staging.ScratchVariable), filepath.Join(base, "scratch"))
	dir, _ = filepath.Abs(filepath.Join(dir, "host-"+url.PathEscape(host)))
	return dir
}

// workspaceFor returns nil if the worker shares the run's output folder.
func (s *stager) workspaceFor(r *run) (_ *staging.Workspace, err error) {
	f := &r.files
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shared = f.shared || s.config.Local != nil || outdir.Marked(r.Output, r.Marker)
	if f.shared {
		return nil, nil
	}
	if f.workspace == nil {
		marker := r.Marker
		if r.Recipe.GangSize > 0 {
			// Another worker on this host must not send and delete files that a member here is still writing.
			marker += fmt.Sprint(" ", os.Getpid())
		}
		f.workspace, err = s.transfers.Workspace(r.ID, marker, r.Recipe)
	}
	return f.workspace, err
}

// folderOf returns the folder of an attempt that the worker holds.
func (s *stager) folderOf(id messages.AttemptID) (string, bool) {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	switch a := s.table.attempts[id]; {
	case a == nil:
	case a.unshared != "" && a.ctx.Err() == nil:
		return a.unshared, true
	case a.hasStarted():
		return outdir.Task(a.run.Output, a.task()), true
	}
	return "", false
}

// prepare gets an attempt's folder and inputs ready. The inputs stay until the attempt's context ends.
func (s *stager) prepare(a *attempt) (site, error) {
	workspace, err := s.workspaceFor(a.run)
	if err != nil {
		return site{}, err
	} else if workspace == nil {
		return s.sharedSite(a)
	}
	out, err := outdir.Attempt(workspace.Output, a.task(), a.Folder)
	if err != nil {
		return site{}, fmt.Errorf("cannot make the task's folder on %s: %w", s.config.Name, err)
	}
	release, err := workspace.Stage(a.ctx, a.ID, a.run.Recipe)
	if err != nil {
		return site{}, err
	}
	context.AfterFunc(a.ctx, release)
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	a.unshared = out
	return site{out: out, root: workspace.Output, workspace: workspace}, nil
}

// sharedSite returns an attempt's place in the run's output folder. An attempt that could be lost while it runs gets
// there through a link, which can be taken away. The local worker's attempts cannot be lost, and get the plain path.
func (s *stager) sharedSite(a *attempt) (at site, err error) {
	at = site{out: outdir.Task(a.run.Output, a.task()), root: a.run.Output, marker: outdir.MarkerFile}
	if s.config.Local != nil && a.Folder == 0 {
		return at, nil
	}
	if at.out, err = outdir.Attempt(a.run.Output, a.task(), a.Folder); err != nil {
		return site{}, diskError{err}
	}
	return at, nil
}

// deliver sends the master the files of an attempt that ran in a workspace, and corrects the end if that fails.
func (s *stager) deliver(a *attempt, at site, end *messages.End) {
	err := context.Cause(a.ctx)
	last, succeeded := s.gangs.doneWithFolder(a, end.Outcome == messages.Succeeded)
	if err == nil && last {
		err = at.workspace.Deliver(a.ctx, a.ID, at.out, succeeded)
	}
	end.Saved = end.Saved && err == nil
	switch {
	case end.Outcome == messages.DiskTrouble:
		// The trouble is with this worker's own disk, which is no reason to pause the whole run.
		end.Outcome, end.Reason = messages.Failed, "on worker "+s.config.Name+": "+end.Reason
	case errors.Is(err, staging.ErrMasterDisk):
		end.Outcome, end.Reason = messages.DiskTrouble, err.Error()
	case end.Outcome == messages.Failed && len(a.run.Recipe.Stage) == 0:
		end.Reason += " (worker " + s.config.Name + " does not share the run's folder; list any inputs under stage)"
	case err == nil || end.Outcome != messages.Succeeded:
	case a.ctx.Err() != nil || errors.Is(err, staging.ErrNotAccepted):
		end.Outcome, end.Reason = messages.Interrupted, "its files did not reach the master"
	default:
		end.Outcome, end.Reason = messages.Failed, "its files cannot be brought back: "+err.Error()
	}
}
