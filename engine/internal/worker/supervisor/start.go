package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"drover/engine/internal/worker/cores"
	"drover/engine/internal/worker/hostmemory"
)

// The exit codes that a shell gives a command that does not start.
const (
	cannotRun = 126
	notFound  = 127
)

var errNotFound = errors.New("not found")

// start starts the task's first process, in a group of its own.
func (a *attempt) start() error {
	if len(a.spec.Argv) == 0 {
		return errors.New("the command is empty")
	}
	env := newEnvironment(a.spec, a.stdbuf)
	env.set(a.failure.variable)
	program, err := lookPath(a.spec.Argv[0], a.spec.Dir, env)
	if err != nil {
		return err
	}

	theirs := [3]descriptor{closed, closed, closed}
	defer closeAll(&theirs[0], &theirs[1], &theirs[2])
	if err := a.connect(&theirs); err != nil {
		return fmt.Errorf("connecting the task's input and output: %w", err)
	}
	pidfd := -1
	attr := &syscall.ProcAttr{
		Dir: a.spec.Dir, Env: env.list,
		Files: []uintptr{uintptr(a.null), uintptr(theirs[1]), uintptr(theirs[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, PidFD: &pidfd},
	}
	if theirs[0] != closed {
		attr.Files[0] = uintptr(theirs[0])
	}
	if a.spec.Terminal {
		// The terminal belongs to the supervisor's session. If the task had its own session, the end of its first
		// process would send SIGHUP to all the others.
		a.terminals = [2]descriptor(theirs[1:])
		theirs[1], theirs[2] = closed, closed
		if err := unix.IoctlSetInt(int(a.terminals[0]), unix.TIOCSCTTY, 0); err != nil {
			return fmt.Errorf("giving the task a terminal: %w", err)
		}
		attr.Sys.Foreground, attr.Sys.Ctty = true, int(a.terminals[0])
	}

	if a.spec.Offered {
		defer hostmemory.OfferSelf()()
	}
	if a.spec.Cores != nil {
		// The task inherits this thread's cores.
		own := cores.Of(0)
		if err := a.spec.Cores.Bind(0); err != nil {
			return fmt.Errorf("keeping the task on cores %v: %w", a.spec.Cores, err)
		}
		defer func() { _ = own.Bind(0) }()
	}
	a.pid, err = syscall.ForkExec(program, a.spec.Argv, attr)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOSYS) {
		// Some sandboxes refuse a pidfd where an old kernel just gives none.
		attr.Sys.PidFD = nil
		a.pid, err = syscall.ForkExec(program, a.spec.Argv, attr)
	}
	if errors.Is(err, syscall.ENOEXEC) && isText(program) {
		a.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, a.spec.Argv[1:]...), attr)
	}
	if err != nil {
		return explainStart(a.spec, program, err)
	}
	a.pidfd = descriptor(pidfd)
	return nil
}

// connect makes the task's three standard streams. It puts the task's ends in theirs, and keeps the other ends.
func (a *attempt) connect(theirs *[3]descriptor) (err error) {
	open := pipe
	if a.spec.Terminal {
		open = terminal
	}
	for i := range a.logs {
		if a.logs[i].source, theirs[i+1], err = open(); err != nil {
			return err
		}
	}
	if a.spec.Stdin == "" {
		return nil
	}
	if theirs[0], a.input, err = pipe(); err != nil {
		return err
	}
	a.unsent = []byte(a.spec.Stdin)
	return syscall.SetNonblock(int(a.input), true)
}

// terminal opens a pseudo-terminal that passes bytes unchanged.
func terminal() (ours, theirs descriptor, err error) {
	const flags = syscall.O_RDWR | syscall.O_NOCTTY | syscall.O_CLOEXEC
	master, err := syscall.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return closed, closed, err
	}
	ours = descriptor(master)
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	err = errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	if err != nil {
		return ours, closed, err
	}
	slave, err := syscall.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	if err != nil {
		return ours, closed, err
	}
	modes, err := unix.IoctlGetTermios(slave, unix.TCGETS)
	if err == nil {
		modes.Oflag &^= unix.OPOST
		err = errors.Join(unix.IoctlSetTermios(slave, unix.TCSETS, modes),
			unix.IoctlSetWinsize(slave, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120}))
	}
	return ours, descriptor(slave), err
}

// lookPath finds a program as the task's shell would.
func lookPath(name, dir string, env *environment) (string, error) {
	within := func(path string) string {
		if filepath.IsAbs(path) || dir == "" {
			return path
		}
		return dir + "/" + path
	}
	if strings.Contains(name, "/") {
		return within(name), nil
	}
	path, set := env.get("PATH")
	if !set {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	for folder := range strings.SplitSeq(path, ":") {
		var info syscall.Stat_t
		program := within(filepath.Join(folder, name))
		isFile := syscall.Stat(program, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFREG
		if isFile && syscall.Access(program, unix.X_OK) == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("the program %q was %w in PATH; give its full path, or load it in setup", name, errNotFound)
}

// isText tells a script without a "#!" line from another machine's binary.
func isText(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, 80)
	n, _ := f.Read(head)
	return !strings.Contains(string(head[:n]), "\x00")
}

// explainStart turns the error number of a failed exec into a message that names the cause.
func explainStart(spec *Spec, program string, err error) error {
	if spec.Dir != "" {
		if dirErr := syscall.Access(spec.Dir+"/.", unix.X_OK); dirErr != nil {
			return fmt.Errorf("cannot work in the folder %s: %w", spec.Dir, dirErr)
		}
	}
	_, missing := os.Stat(program)
	switch {
	case errors.Is(missing, os.ErrNotExist):
		return fmt.Errorf("the program %s was %w", program, errNotFound)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf(`the interpreter of %s was %w; check its "#!" line, and that it has no Windows line ends`,
			program, errNotFound)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("cannot run %s: %w; make it executable with chmod +x", program, err)
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("cannot run %s: %w; pass long lists in a file", program, err)
	}
	return fmt.Errorf("cannot run %s: %w", program, err)
}
