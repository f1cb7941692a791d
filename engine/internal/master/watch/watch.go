// Package watch turns files into tasks while they arrive. It polls, because a
// network file system sends no events for what another host writes. It reports a
// file once it has stopped growing, and again if it changes after all.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"drover/engine/internal/files/glob"
	"drover/engine/internal/files/outputs"
	"drover/engine/internal/master/record"
	"drover/engine/internal/poll"
	"drover/engine/runfile"
)

// Config says what to watch.
type Config struct {
	// Order has the glob, and the files that were taken before.
	Order  *record.Order
	Poller *poll.Poller
	// Exclude lists folders to pass over, such as the run's own output.
	Exclude []string
	// Stop ends when the user wants no more files.
	Stop context.Context
	// Incomplete, if set, hears which files have stopped growing short of their end, whenever that changes.
	Incomplete func(note string)
}

// Glob calls found with each batch of finished files, which has no weights yet.
// After Stop, or the job's idle time with no file new or growing, it looks once
// more, waits for what it saw to settle, and returns nil.
func Glob(ctx context.Context, c Config, found func(record.Growth)) error {
	w := newWatcher(c, time.Now())
	interval := min(max(w.Settle/4, 50*time.Millisecond), 500*time.Millisecond)
	told := ""
	report := func() bool {
		batch := w.takeSettled(time.Now())
		if note := w.incomplete(); note != told && c.Incomplete != nil {
			told = note
			c.Incomplete(note)
		}
		news := len(batch.Paths)+len(batch.Changed) > 0
		if news {
			found(batch)
		}
		return news
	}

	open, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.Stop, stop)()
	var failure error
	c.Poller.Run(open, interval, func() bool {
		failure = w.scan(time.Now(), false)
		news := report()
		if failure != nil || w.idle(time.Now()) {
			stop()
		}
		return news || len(w.growing) > 0
	})

	if failure == nil && ctx.Err() == nil {
		failure = w.scan(time.Now(), true)
	}
	for len(w.growing) > 0 && poll.Sleep(ctx, interval) {
		report()
	}
	return cmp.Or(ctx.Err(), failure, w.leftUnfinished())
}

// A sighting is how a file has been since some time.
type sighting struct {
	record.Stamp
	since time.Time
}

// A takenFile has become tasks.
type takenFile struct {
	sighting
	position int
	// due is when to look at it again.
	due time.Time
}

// A file that has become tasks is checked for changes less often the longer it has
// been unchanged, but at least once in longestTrust.
const longestTrust = time.Minute

type watcher struct {
	runfile.Watch
	pattern string
	exclude []string
	// limit is how many files make the most tasks that a run may have.
	limit   int
	taken   map[string]*takenFile
	growing map[string]sighting
	// unfinished holds the arrays that have settled short of what their headers say.
	unfinished map[string]record.Stamp
	// active is when a file last appeared or changed.
	active time.Time
}

func newWatcher(c Config, now time.Time) *watcher {
	job := c.Order.Job
	w := &watcher{
		Watch: *job.Watch, pattern: job.Axes[0].Glob, active: now,
		taken: map[string]*takenFile{}, growing: map[string]sighting{}, unfinished: map[string]record.Stamp{},
	}
	for position, path := range job.Axes[0].Values {
		w.taken[path] = &takenFile{sighting: sighting{c.Order.Stamp(position), now}, position: position}
	}
	for _, dir := range c.Exclude {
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

// scan notes the files that are new or have changed. With all, it checks even those that are not due.
func (w *watcher) scan(now time.Time, all bool) error {
	return glob.Walk(w.pattern, func(path string) error {
		if _, known := w.growing[path]; known {
			return nil
		}
		taken := w.taken[path]
		switch {
		case taken != nil && !all && now.Before(taken.due):
			return nil
		case taken == nil && slices.ContainsFunc(w.exclude, func(dir string) bool { return inside(path, dir) }):
			return nil
		case taken == nil && len(w.taken)+len(w.growing) >= w.limit:
			return glob.TooMany(w.limit)
		}
		current, _, exists := measure(path)
		if stamp, is := w.unfinished[path]; is && stamp == current {
			return nil
		}
		delete(w.unfinished, path)
		if taken != nil && taken.Stamp == (record.Stamp{}) {
			taken.Stamp = current // it was stored without one
		}
		if taken != nil && taken.Stamp == current {
			taken.due = now.Add(min(now.Sub(taken.since)/4, longestTrust))
		} else if exists {
			w.growing[path], w.active = sighting{current, now}, now
		}
		return nil
	})
}

// takeSettled returns the files that have not changed for the settling time, by
// this host's clock alone: a file server's may be minutes off.
func (w *watcher) takeSettled(now time.Time) (batch record.Growth) {
	var fresh []string
	for path, last := range w.growing {
		current, isFolder, exists := measure(path)
		taken := w.taken[path]
		switch {
		case !exists:
			delete(w.growing, path)
		case current != last.Stamp:
			w.growing[path], w.active = sighting{current, now}, now
		case now.Sub(last.since) < w.Settle:
		case outputs.CutShort(path) != "":
			w.unfinished[path] = current
			delete(w.growing, path)
		case taken == nil:
			fresh = append(fresh, path)
		default:
			change := record.FileChange{Position: taken.position, Stamp: current}
			change.Resized = !isFolder && current.Size != taken.Size
			batch.Changed = append(batch.Changed, change)
			taken.sighting = last
			delete(w.growing, path)
		}
	}
	slices.SortFunc(fresh, glob.Compare)
	for _, path := range fresh {
		w.taken[path] = &takenFile{sighting: w.growing[path], position: len(w.taken)}
		batch.Paths, batch.Stamps = append(batch.Paths, path), append(batch.Stamps, w.growing[path].Stamp)
		delete(w.growing, path)
	}
	return batch
}

func (w *watcher) incomplete() string {
	if len(w.unfinished) == 0 {
		return ""
	}
	first := filepath.Base(slices.Min(slices.Collect(maps.Keys(w.unfinished))))
	if more := len(w.unfinished) - 1; more > 0 {
		return fmt.Sprintf("%s and %d more, which are cut short", first, more)
	}
	return first + ", which is cut short"
}

// leftUnfinished names the files whose rest never came.
func (w *watcher) leftUnfinished() error {
	whole := func(path string) bool { return outputs.CutShort(path) == "" }
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(w.unfinished)), whole)
	if len(paths) == 0 {
		return nil
	}
	const text = "%d stayed incomplete and went unprocessed, such as %s; mend or remove it before you retry"
	return fmt.Errorf(text, len(paths), outputs.CutShort(paths[0]))
}

func (w *watcher) idle(now time.Time) bool {
	return w.Idle > 0 && len(w.growing) == 0 && now.Sub(w.active) >= w.Idle
}

// measure opens the file, which makes NFS ask the server where a plain stat
// may answer from a cache a minute old. A folder counts all that it holds.
func measure(path string) (s record.Stamp, isFolder, exists bool) {
	if f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		_ = f.Close()
	}
	// An unreadable file becomes a task all the same, and that task reports the error.
	info, err := os.Stat(path)
	if err != nil {
		return s, false, false
	}
	s = record.Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if info.IsDir() {
		_ = filepath.WalkDir(path, func(inner string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				part, _, _ := measure(inner)
				s = record.Stamp{Size: s.Size + part.Size, Modified: max(s.Modified, part.Modified)}
			}
			return nil
		})
	}
	return s, info.IsDir(), true
}
