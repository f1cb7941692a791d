package supervisor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"drover/transport"
)

// workerSocket is the supervisor's standard input, and carries both directions.
const workerSocket descriptor = 0

// A server is the supervisor process. It does all its work on one thread, in blocking system calls, because waking
// other threads would be the largest cost of a short task.
type server struct {
	requests   *bufio.Reader
	workerGone bool
	children   *childWatch
	null       descriptor
	stdbuf     string
	failure    failureNote
	buffer     []byte
	// ownPeak is no less than the resident size that this process had when it last asked.
	ownPeak int64
}

// Main is the supervisor process. It returns its exit status once the worker has gone and no process of a task is left.
func Main([]string) int {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "drover keeper:", err)
		return 1
	}
	return 0
}

func serve() error {
	// A task's parent-death signal is tied to the thread that started it.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	// Batch systems signal every process of a job, but only the worker should react. These signals are caught and not
	// ignored, because tasks would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)

	null, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	children, err := newChildWatch()
	if err != nil {
		return err
	}
	failure, err := newFailureNote()
	if err != nil {
		return err
	}
	s := &server{
		requests: bufio.NewReaderSize(workerSocket, 64<<10), children: children,
		null: descriptor(null), stdbuf: findStdbuf(), failure: failure, buffer: make([]byte, floodPipeSize/4),
	}
	for {
		if s.requests.Buffered() == 0 && !s.children.on {
			awaitBriefly([]unix.PollFd{workerSocket.readable()})
		}
		r, err := transport.Read[request](s.requests)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the worker (only a worker may start this command): %w", err)
		}
		if r.Spec == nil {
			continue
		}
		exit, clean := s.run(r.Spec)
		// Processes that would not die must not count as the next task's.
		_ = transport.Write(workerSocket, report{Exit: &exit, Retiring: !clean})
		if s.workerGone || !clean {
			return nil
		}
	}
}
