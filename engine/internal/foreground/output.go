package foreground

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"drover/engine/internal/observe/progress"
)

// An output passes the command's output on, byte for byte, and reads its progress on the way.
type output struct {
	taps []*tap

	mu     sync.Mutex
	parser *progress.Parser
	// The bar and the line that the proxy has last been told, and when.
	bar, line string
	told      time.Time
}

// A tap stands between the command and one of this process's streams. For a terminal it is a terminal too.
type tap struct {
	from, commands, to *os.File
	done               chan struct{}
}

func tapOutput(cmd *exec.Cmd) (*output, error) {
	o := &output{}
	o.parser, _ = progress.New("", "") // detecting the format cannot fail
	streams := []*os.File{os.Stdout, os.Stderr}
	// Two streams that lead to one place keep their order only in one tap.
	if out, err := os.Stdout.Stat(); err == nil {
		if other, err := os.Stderr.Stat(); err == nil && os.SameFile(out, other) {
			streams = streams[:1]
		}
	}
	for _, to := range streams {
		t, err := newTap(to)
		if err != nil {
			return nil, fmt.Errorf("passing the output on: %w", err)
		}
		o.taps = append(o.taps, t)
	}
	cmd.Stdout, cmd.Stderr = o.taps[0].commands, o.taps[len(o.taps)-1].commands
	o.resize()
	return o, nil
}

func newTap(to *os.File) (t *tap, err error) {
	t = &tap{to: to, done: make(chan struct{})}
	modes, notTerminal := unix.IoctlGetTermios(int(to.Fd()), unix.TCGETS)
	if notTerminal != nil {
		t.from, t.commands, err = os.Pipe()
		return t, err
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer master.Close()
	modes.Oflag &^= unix.OPOST // the real terminal turns line ends into what it needs
	// A descriptor that does not block can have a deadline.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	err = errors.Join(err, unix.SetNonblock(fd, true), unix.IoctlSetTermios(int(slave.Fd()), unix.TCSETS, modes))
	t.from, t.commands = os.NewFile(uintptr(fd), "terminal"), slave
	return t, err
}

func (o *output) resize() {
	for _, t := range o.taps {
		size, err := unix.IoctlGetWinsize(int(t.to.Fd()), unix.TIOCGWINSZ)
		if raw, rawErr := t.from.SyscallConn(); err == nil && rawErr == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
		}
	}
}

// started is called once the command has its ends of the taps.
func (o *output) started() {
	for i, t := range o.taps {
		_ = t.commands.Close()
		go t.copy(func(data []byte) {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.parser.Feed(progress.Stream(i), data)
		})
	}
}

// copy goes on until the output ends, or until the deadline that [output.finish] sets.
func (t *tap) copy(see func([]byte)) {
	defer close(t.done)
	defer t.from.Close() // if nobody reads on, the command then gets SIGPIPE as it would have
	buffer := make([]byte, 64<<10)
	pass := func(n int) bool {
		see(buffer[:n])
		_, err := t.to.Write(buffer[:n])
		return err == nil
	}
	n, err := t.from.Read(buffer)
	for err == nil && pass(n) {
		n, err = t.from.Read(buffer)
	}
	raw, rawErr := t.from.SyscallConn()
	if !errors.Is(err, os.ErrDeadlineExceeded) || rawErr != nil {
		return
	}
	// All that the command itself has written is there by now, and is no more than a pipe holds.
	for range 32 {
		_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buffer) })
		if n <= 0 || !pass(n) {
			break
		}
	}
	if n > 0 || errors.Is(err, syscall.EAGAIN) {
		t.leave(raw)
	}
}

// leave hands the tap to a process of its own, for the programs that the command has left in the background.
func (t *tap) leave(raw syscall.RawConn) {
	_ = raw.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), false) })
	cat := exec.Command("cat")
	cat.Stdin, cat.Stdout = t.from, t.to
	if cat.Start() == nil {
		_ = cat.Process.Release()
	}
}

// news returns what the proxy should print. That goes into a log, so a last line alone is told only now and then.
func (o *output) news() (text string) {
	const steps, quiet = 1000, 5 * time.Second
	o.mu.Lock()
	defer o.mu.Unlock()
	bar, status, line := "", o.parser.Status(), o.parser.LastLine()
	if status.Known {
		bar = fmt.Sprintf("drover: progress %d/%d %s\n", int(status.Fraction*steps), steps, status.Phase)
	}
	if bar == o.bar && (line == o.line || time.Since(o.told) < quiet) {
		return ""
	}
	o.bar, o.line, o.told = bar, line, time.Now()
	if strings.HasPrefix(line, "drover:") {
		return bar
	}
	return line + "\n" + bar
}

// finish passes on the rest of an ended command's output, and returns its last lines.
func (o *output) finish() string {
	for _, t := range o.taps {
		_ = t.from.SetReadDeadline(time.Now())
		<-t.done
	}
	return o.parser.Finish().LastLines + "\n"
}
