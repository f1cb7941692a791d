// Package watch turns files into tasks while they arrive. It polls, because a
// network file system sends no events for what another host writes, and it
// reports a file only once it has stopped growing.
package watch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"drover/engine/internal/glob"
	"drover/engine/internal/throttle"
	"drover/engine/runfile"
)

// Glob calls found with each batch of finished files that the job's watched
// glob does not hold yet. It returns nil when the job's idle time has passed
// with no file new or growing, and ctx's error when that ends first. Files
// under the excluded folders, such as the run's own output, are passed over.
func Glob(ctx context.Context, job *runfile.Job, poller *throttle.Poller, found func(paths []string), exclude ...string) error {
	w := newWatcher(job, exclude, time.Now())
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	done := false
	poller.Run(ctx, min(max(job.Watch.Settle/4, 50*time.Millisecond), 500*time.Millisecond), func() bool {
		var ready []string
		if ready, failure = w.scan(time.Now()); len(ready) > 0 {
			found(ready)
		}
		if done = failure != nil || w.idle(time.Now()); done {
			stop()
		}
		return len(ready) > 0 || len(w.growing) > 0
	})
	if done {
		return failure
	}
	return ctx.Err()
}

// A state is what tells that a file has changed.
type state struct{ size, modified int64 }

type sighting struct {
	state
	since time.Time
}

type watcher struct {
	runfile.Watch
	pattern string
	exclude []string
	// limit is how many files make the most tasks that a run may have.
	limit   int
	taken   map[string]bool
	growing map[string]sighting
	// active is when a file last appeared or changed.
	active time.Time
}

func newWatcher(job *runfile.Job, exclude []string, now time.Time) *watcher {
	w := &watcher{Watch: *job.Watch, pattern: job.Axes[0].Glob, taken: map[string]bool{}, active: now}
	for _, path := range job.Axes[0].Values {
		w.taken[path] = true
	}
	if job.Collect != nil && job.Collect.Dir != "" {
		exclude = slices.Concat(exclude, []string{job.Collect.Dir})
	}
	for _, dir := range exclude {
		if !inside(glob.Base(w.pattern), dir) {
			w.exclude = append(w.exclude, dir)
		}
	}
	w.limit = runfile.MaxTasks / max(1, job.Grow([]string{""}).Count()/(len(w.taken)+1))
	return w
}

func inside(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// scan returns the files that have not changed for the settling time, by this
// host's clock alone: a file server's may be minutes off.
func (w *watcher) scan(now time.Time) ([]string, error) {
	paths, err := glob.List(w.pattern, w.limit)
	if err != nil {
		return nil, err
	}
	var ready []string
	growing := map[string]sighting{}
	for _, path := range paths {
		if w.taken[path] || slices.ContainsFunc(w.exclude, func(dir string) bool { return inside(path, dir) }) {
			continue
		}
		current, exists := measure(path)
		switch last, seen := w.growing[path]; {
		case !exists:
		case !seen || last.state != current:
			growing[path], w.active = sighting{current, now}, now
		case now.Sub(last.since) < w.Settle:
			growing[path] = last
		default:
			ready, w.taken[path] = append(ready, path), true
		}
	}
	w.growing = growing
	return ready, nil
}

func (w *watcher) idle(now time.Time) bool {
	return w.Idle > 0 && len(w.growing) == 0 && now.Sub(w.active) >= w.Idle
}

// measure opens the file, which makes NFS ask the server where a plain stat
// may answer from a cache a minute old. A folder counts all that it holds.
func measure(path string) (s state, exists bool) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s, false
	}
	info, err := f.Stat()
	if _ = f.Close(); err != nil {
		return s, false
	}
	s = state{info.Size(), info.ModTime().UnixNano()}
	if info.IsDir() {
		_ = filepath.WalkDir(path, func(inner string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				part, _ := measure(inner)
				s = state{s.size + part.size, max(s.modified, part.modified)}
			}
			return nil
		})
	}
	return s, true
}
