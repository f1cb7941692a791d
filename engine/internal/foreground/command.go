package foreground

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Command is ready to run with all that this process has inherited.
type Command struct {
	cmd *exec.Cmd
}

// Prepare looks a program up. It must be called before anything keeps this process's descriptors from its children.
func Prepare(argv []string) (*Command, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user has put the working folder on the PATH
	}
	if _, err := exec.LookPath(cmd.Path); err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, err
	}
	// Such as the pipes of make's job server, or a shell's <(…).
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			cmd.ExtraFiles = append(cmd.ExtraFiles, make([]*os.File, max(fd-2-len(cmd.ExtraFiles), 0))...)
			cmd.ExtraFiles[fd-3] = os.NewFile(uintptr(fd), entry.Name())
		}
	}
	cmd.Stdin, cmd.SysProcAttr = os.Stdin, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return &Command{cmd}, nil
}

// Run waits for the turn, and then runs the command to its end. The context ends only the wait.
func (c *Caller) Run(ctx context.Context, command *Command) (syscall.WaitStatus, error) {
	var p *proxy
	select {
	case p = <-c.proxies:
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	relay := relaySignals()
	defer relay.stop()
	cmd := command.cmd
	cmd.Env = append(os.Environ(), p.Env...)
	out, err := tapOutput(cmd)
	if err != nil {
		return 0, err
	}
	exited, err := start(cmd)
	out.started()
	if err != nil {
		return 0, err
	}
	stops, tick := make(chan syscall.Signal, 2), time.NewTicker(200*time.Millisecond)
	defer tick.Stop()
	go p.stops(stops)
	for {
		select {
		case s := <-relay.signals:
			if s == syscall.SIGWINCH {
				out.resize()
			}
			if !relay.reachedGroup(s) {
				_ = cmd.Process.Signal(s)
			}
		case s := <-stops:
			_ = cmd.Process.Signal(s)
		case p = <-c.proxies: // its worker was replaced
			stops = make(chan syscall.Signal, 2)
			go p.stops(stops)
		case <-tick.C:
			if text := out.news(); text != "" {
				p.send(report{Text: text})
			}
		case status := <-exited:
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			p.send(report{Text: out.finish(), Code: &code})
			return status, nil
		}
	}
}

// start keeps the thread that started the command, since the command is killed when that thread ends.
func start(cmd *exec.Cmd) (<-chan syscall.WaitStatus, error) {
	started, exited := make(chan error), make(chan syscall.WaitStatus, 1)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if errors.Is(err, syscall.ENOEXEC) { // a script without #!, which a shell would run itself
			*cmd = exec.Cmd{
				Path: "/bin/sh", Args: append([]string{"sh", cmd.Path}, cmd.Args[1:]...), Env: cmd.Env,
				Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, ExtraFiles: cmd.ExtraFiles, SysProcAttr: cmd.SysProcAttr,
			}
			err = cmd.Start()
		}
		started <- err
		if err == nil {
			_ = cmd.Wait() // the status says it all
			exited <- cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
	}()
	return exited, <-started
}
