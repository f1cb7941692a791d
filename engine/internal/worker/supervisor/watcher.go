package supervisor

import (
	"io"
	"os"
	"syscall"
	"time"

	"drover/engine/internal/observe/progress"
	"drover/engine/internal/poll"
)

const (
	updateInterval = 100 * time.Millisecond
	fileInterval   = 500 * time.Millisecond
	// floodInterval is the longest pause between updates while output comes faster than it is parsed.
	floodInterval = time.Second
)

// A watcher turns an attempt's output and files into updates.
type watcher struct {
	output  *progress.Parser
	file    *progressFile
	metrics *meter
	poller  *poll.Poller
	// news is set while there is an update to send, which may happen from nextUpdate on.
	news       bool
	nextUpdate time.Time
	reported   poll.Counters
	// fed counts the bytes of output since the last update.
	fed int
}

// newWatcher is called before the task starts. fresh says that its folder has just been made.
func newWatcher(spec *Spec, started time.Time, fresh bool) (*watcher, error) {
	p := spec.Progress
	parser, err := progress.New(p.Format, p.Pattern)
	if err != nil {
		return nil, err
	}
	w := &watcher{output: parser, poller: poll.New(p.Policy), nextUpdate: started.Add(updateInterval)}
	if p.File != "" {
		w.file = &progressFile{Progress: p, pace: w.poller.Pace(fileInterval), parser: parser}
		// What an earlier attempt left says nothing about this one.
		w.file.seen, _ = os.Stat(p.File)
		w.output, _ = progress.New(progress.Own, "") // that format exists
	}
	if w.metrics, err = newMeter(spec.Metrics, w.poller, fresh); err != nil {
		return nil, err
	}
	w.output.Listen(w.metrics.reader)
	return w, nil
}

func (w *watcher) feed(stream progress.Stream, data []byte) {
	w.output.Feed(stream, data)
	w.fed += len(data)
	w.news = true
}

// due returns when tick next has work to do. The zero time means never.
func (w *watcher) due() (next time.Time) {
	next = earliest(w.metrics.pollDue(), w.updateDue())
	if w.file != nil {
		next = earliest(next, w.file.pace.Due())
	}
	return next
}

func (w *watcher) updateDue() time.Time {
	if w.news {
		return w.nextUpdate
	}
	due := w.metrics.curvesDue()
	if !due.IsZero() && due.Before(w.nextUpdate) {
		return w.nextUpdate
	}
	return due
}

func (w *watcher) tick(now time.Time, tell func(Update) bool) {
	if w.file != nil && !now.Before(w.file.pace.Due()) {
		changed := w.file.poll()
		w.file.pace.Record(changed)
		w.news = w.news || changed
	}
	w.news = w.metrics.poll(now) || w.news
	if due := w.updateDue(); due.IsZero() || now.Before(due) {
		return
	}
	u := Update{Status: w.output.Status(), LastLine: w.output.LastLine(), Polls: w.unreportedPolls()}
	if w.file != nil && !u.Known {
		u.Status = w.file.status
	}
	w.metrics.reader.Advance(u.Status)
	u.Measures = w.metrics.news(now)
	if tell(u) {
		w.news = false
		w.reported = w.reported.Plus(u.Polls)
		w.metrics.sent(u.Measures, now)
	}
	pause := updateInterval
	if w.fed > progress.Budget {
		// The task waits for its pipe while its output is parsed, which must stay a small part of its time.
		pause = min(max(pause, restPerWork*time.Since(now)), floodInterval)
	}
	w.fed, w.nextUpdate = 0, time.Now().Add(pause)
}

// finish reads the last values, once the task has exited.
func (w *watcher) finish(succeeded bool) Measures {
	w.output.Flush()
	reader := w.metrics.reader
	reader.Finish(succeeded)
	return Measures{reader.Metrics(), reader.Curves()}
}

func (w *watcher) unreportedPolls() poll.Counters { return w.poller.Counters().Minus(w.reported) }

// A progressFile follows a file that a program appends to or writes anew.
type progressFile struct {
	Progress
	pace   *poll.Pace
	parser *progress.Parser
	status progress.Status
	// seen is the file as last found, and offset how much of it has been read.
	seen   os.FileInfo
	offset int64
}

func (f *progressFile) poll() (changed bool) {
	// Opening a file makes NFS ask the server, while stat may answer from a cache.
	file, err := os.OpenFile(f.File, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	same := f.seen != nil && os.SameFile(info, f.seen)
	if same && info.Size() == f.seen.Size() && info.ModTime().Equal(f.seen.ModTime()) {
		return false
	}
	// A large file that has grown is assumed to have been appended to. Any other file is read again from its start.
	if !same || info.Size() <= max(f.offset, progress.Budget) {
		f.parser, _ = progress.New(f.Format, f.Pattern) // the same arguments were accepted before
		f.offset = 0
	}
	f.seen = info
	if f.offset == 0 {
		f.read(file)
	}
	if newest := info.Size() - progress.Budget; newest > f.offset {
		f.parser.Skip(progress.Stdout)
		f.offset = newest
	}
	f.read(file)
	if info.Size() <= progress.Budget {
		// A file with one number in it often has no line end.
		f.parser.Finish()
	}
	if status := f.parser.Status(); status != (progress.Status{}) {
		f.status = status
	}
	return true
}

func (f *progressFile) read(file *os.File) {
	data, _ := io.ReadAll(io.NewSectionReader(file, f.offset, progress.Budget))
	f.offset += int64(len(data))
	f.parser.Feed(progress.Stdout, data)
	f.parser.Status()
}
