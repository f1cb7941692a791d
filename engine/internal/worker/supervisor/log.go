package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/observe/progress"
)

const (
	// A pipe that is found to hold floodMark bytes is enlarged, so that a task that prints fast and the supervisor wake
	// each other less often.
	floodMark     = 32 << 10
	floodPipeSize = 1 << 20
)

// A log copies one of a task's streams to a file, which is created with the first byte. The task gets a pipe and not
// the file itself, because "echo >/dev/stderr" would truncate the file.
type log struct {
	stream       progress.Stream
	dir, name    string
	source, file descriptor
	widened      bool
	// err is the first failure to write. Later output is still read, and writing it is still tried.
	err error
}

func newLogs(spec *Spec) [2]log {
	return [2]log{
		{stream: progress.Stdout, dir: spec.Out, name: api.StdoutLog, source: closed, file: closed},
		{stream: progress.Stderr, dir: spec.Out, name: api.StderrLog, source: closed, file: closed},
	}
}

// serve acts on what poll found.
func (l *log) serve(events int16, buffer []byte, w *watcher) {
	if events&unix.POLLIN != 0 {
		l.copy(buffer, w)
	} else if events != 0 {
		_ = l.source.close()
	}
}

// copy moves one read's worth, and reports whether there may be more.
func (l *log) copy(buffer []byte, w *watcher) bool {
	n, err := l.source.Read(buffer)
	if err != nil {
		_ = l.source.close()
		return false
	}
	if n >= floodMark && !l.widened {
		l.widened = true
		_, _ = unix.FcntlInt(uintptr(l.source), unix.F_SETPIPE_SZ, floodPipeSize)
	}
	w.feed(l.stream, buffer[:n])
	l.note(l.write(buffer[:n]))
	return true
}

func (l *log) write(data []byte) error {
	if l.file == closed {
		const flags = syscall.O_WRONLY | syscall.O_CREAT | syscall.O_APPEND | syscall.O_CLOEXEC
		fd, err := syscall.Open(l.dir+"/"+l.name, flags, 0o666)
		// Some scripts empty their folder by removing it.
		if errors.Is(err, fs.ErrNotExist) && syscall.Mkdir(l.dir, 0o777) == nil {
			fd, err = syscall.Open(l.dir+"/"+l.name, flags, 0o666)
		}
		if err != nil {
			return err
		}
		l.file = descriptor(fd)
	}
	_, err := l.file.Write(data)
	return err
}

func (l *log) note(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("cannot write %s/%s: %w", l.dir, l.name, err)
	}
}

// finish copies what is left in the pipe and closes the file, which is when a network file system reports a full disk.
func (l *log) finish(buffer []byte, w *watcher) error {
	// The task may have passed its end of the pipe to a process outside its tree, such as a shared ssh connection, so
	// the end of file may never come.
	if l.source != closed && syscall.SetNonblock(int(l.source), true) == nil {
		for reads := 0; reads < 256 && l.copy(buffer, w); {
			reads++
		}
	}
	l.note(l.file.close())
	return l.err
}

// prepareFolder makes the attempt's folder, or moves earlier logs out of the way. fresh says that it was made.
func prepareFolder(spec *Spec) (fresh bool, err error) {
	err = os.Mkdir(spec.Out, 0o777)
	fresh = !errors.Is(err, fs.ErrExist)
	switch {
	case !fresh:
		err = errors.Join(outdir.RotateLog(os.Lstat, os.Rename, spec.Out+"/"+api.StdoutLog, spec.Attempt-1),
			outdir.RotateLog(os.Lstat, os.Rename, spec.Out+"/"+api.StderrLog, spec.Attempt-1))
	case errors.Is(err, fs.ErrNotExist):
		if err := checkFolder(spec, false); err != nil {
			return false, err
		}
		err = os.MkdirAll(spec.Out, 0o777)
	}
	if err != nil {
		return false, fmt.Errorf("cannot prepare the task's folder: %w", err)
	}
	return fresh, nil
}

// checkFolder returns an error if the run's folder is gone or, for a task that failed, if the disk is full.
func checkFolder(spec *Spec, failed bool) error {
	if spec.Root != "" {
		if err := syscall.Access(spec.Root+"/"+spec.Marker, unix.F_OK); err != nil {
			return fmt.Errorf("the output folder %s is gone: %w", spec.Root, err)
		}
	}
	const nearlyNothing = 64 << 10
	if failed && !outdir.HasRoom(spec.Out, nearlyNothing) {
		return fmt.Errorf("cannot write in %s: %w", spec.Out, syscall.ENOSPC)
	}
	return nil
}
